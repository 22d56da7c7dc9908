//go:build long

package e2e

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
)

func TestNothingOutlivesARunThatEndsWhileReplicasComeAndGo(t *testing.T) {
	for _, store := range []string{"mysql", "postgres"} {
		for folders := 2; folders <= 4; folders++ {
			for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
				t.Run(fmt.Sprint(store, "/", folders, "/", signal), func(t *testing.T) {
					t.Parallel()
					endsDuringFailover(t, store, folders, signal, status)
				})
			}
		}
	}
}

// endsDuringFailover signals a sale once so many servers have a folder: the shared one, the
// primary, its replica, and then the next replica in the dead primary's place.
func endsDuringFailover(t *testing.T, store string, folders int, signal syscall.Signal, status int) {
	t.Helper()
	c := prepare(t, "--strategy atomic --rate 100 --procs 2 --duration 1m --store "+store+" --during store-failover@1s,store-failover@50s+0s").start()
	seen := map[string]bool{}
	eventually(t, "the servers have started", func() bool {
		found, _ := filepath.Glob(filepath.Join(c.temp, "*", "data"))
		for _, folder := range found {
			seen[folder] = true
		}
		return len(seen) >= folders
	})
	started := descendants(c.Process.Pid)
	_ = c.Process.Signal(signal)
	c.exits(status).leavesNothing(started)
}
