// Package lockcheck runs the whole of `lockbench check` on a Go lock, from a test:
//
//	func TestMyLockKeepsItsPromises(t *testing.T) {
//		lockcheck.Run(t, mylock.Strategy(), lockcheck.Config{})
//	}
//
// It starts private servers, so the lock's server must be installed. The lock runs in
// processes that can be paused and killed. Each is the test binary, which runs the same test
// again as far as the call of Run. So that test must be quick to get there, and must print
// nothing to standard output before it.
package lockcheck

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/check"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// Config narrows or lengthens the check. The zero Config is the whole search.
type Config struct {
	// Promises, if set, are the only ones that can fail the test, such as "exclusion".
	Promises []string
	// Experiment, if set, is the only one to run. A failure names the one that showed it.
	Experiment string
	// Duration is how long the search goes on with more random sequences, and Seed decides them.
	Duration time.Duration
	Seed     int64
}

// asLock is the first argument of a test binary that is one of the lock's processes.
const asLock = "lockcheck-serve"

// Run fails the test for each promise that the lock breaks, and for each that could not be
// tested. For a lock on Redis it takes about half a minute.
func Run(t testing.TB, strategy strategies.Strategy, config Config) {
	t.Helper()
	if flag.Arg(0) == asLock {
		if flag.Arg(1) == strategy.Name {
			fmt.Fprintln(os.Stderr, check.Serve(t.Context(), strategy, flag.Arg(2), flag.Arg(3)))
			os.Exit(1) // the check kills its processes, so any other end is a failure
		}
		return // a later call in this test has the lock that is wanted
	}
	result, err := checked(t, strategy, config)
	if err != nil {
		t.Fatalf("cannot check %s: %v", strategy.Name, err)
	}
	if result.Skipped != "" {
		t.Fatalf("cannot check %s: %s", strategy.Name, result.Skipped)
	}
	for _, warning := range result.Warnings {
		t.Log(warning)
	}
	for _, p := range result.Promises {
		for _, f := range p.Findings {
			t.Errorf("%s is broken. %s\nTo repeat it, use %s.", p.Name, f.Evidence, f.Again)
		}
		if p.Status == results.StatusInconclusive {
			t.Errorf("%s is inconclusive: %s", p.Name, p.Reason)
		}
	}
}

func checked(t testing.TB, strategy strategies.Strategy, config Config) (results.Result, error) {
	binary, err := os.Executable()
	if config.Experiment != "" && err == nil {
		err = check.ValidateName(config.Experiment)
	}
	for _, name := range config.Promises {
		if !slices.Contains(promise.Names(), name) {
			err = fmt.Errorf("%q is not a promise; they are %s", name, strings.Join(promise.Names(), ", "))
		}
	}
	if err != nil {
		return results.Result{}, err
	}
	if len(config.Promises) == 0 {
		config.Promises = promise.Names()
	}
	thisTest := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	c := check.New(check.Config{
		Promises: config.Promises, Experiment: config.Experiment, Duration: config.Duration, Seed: config.Seed,
		Serve: []string{binary, "-test.run=" + thisTest, asLock},
		Note:  func(text string) { t.Log(text) },
		Again: func(_ catalog.Entry, experiment string) string {
			return fmt.Sprintf("lockcheck.Config{Experiment: %q}", experiment)
		},
	})
	defer func() { _ = c.Close() }() // private servers are only stopped
	return c.Lock(t.Context(), catalog.Lock(strategy))
}
