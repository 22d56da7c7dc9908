//go:build long

package e2e

import "testing"

// etcd's mutex is left out: it really breaks reentry.
func TestAWholeCheckPassesASoundLockOnEachServer(t *testing.T) {
	for _, lock := range []string{"handoff", "redlock", "mysql-row", "mysql-getlock", "pg-advisory", "zookeeper"} {
		t.Run(lock, func(t *testing.T) { expectPromisesKept(t, "--strategy "+lock) })
	}
}
