package lockcheck_test

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/lockcheck"
	"github.com/lockbench/lockbench/strategies/redislock"
)

// failures keeps what would have failed a test.
type failures struct {
	*testing.T
	text string
}

func (f *failures) Errorf(format string, arguments ...any) {
	f.text += fmt.Sprintf(format, arguments...)
}

func TestOnlyAFlawedLockFailsTheTest(t *testing.T) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		servertest.Missing(t, "redis-server is not installed")
	}
	t.Run("two locks (in one subtest)", func(t *testing.T) {
		config := lockcheck.Config{Experiment: "stale-release/same-process", Promises: []string{"release"}}
		sound, flawed := &failures{T: t}, &failures{T: t}
		// The checks mostly wait, so they run together. A lock's process still comes to them in turn.
		var checks sync.WaitGroup
		checks.Go(func() { lockcheck.Run(sound, redislock.Lua(), config) })
		if flag.NArg() > 0 {
			checks.Wait()
		}
		lockcheck.Run(flawed, redislock.SetNX(), config)
		checks.Wait()
		if strings.Contains(sound.text, "is broken") {
			t.Errorf("lua: %s", sound.text)
		}
		if !strings.HasPrefix(flawed.text, "release is broken") ||
			!strings.Contains(flawed.text, `Config{Experiment: "stale-release/same-process"}`) {
			t.Errorf("setnx: %s", flawed.text)
		}
	})
}
