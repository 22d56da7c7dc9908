// Package locktest is the conformance suite that every lock runs.
package locktest

import (
	"testing"

	"github.com/lockbench/lockbench/strategies"
)

// Config says where and how a lock is tested.
type Config struct {
	// Servers becomes Env.Servers.
	Servers []string
	// OneProcess is for a lock that excludes only the callers of one Locker.
	OneProcess bool
}

// Run checks a strategy against the lock contract and against its own claims.
func Run(t *testing.T, strategy strategies.Strategy, config Config) {
	t.Helper()
	t.Fatal("the suite has no checks")
}
