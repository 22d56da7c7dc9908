//go:build long

package check

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
)

func TestEachFlawShowsInItsOwnExperiment(t *testing.T) {
	shown := slices.DeleteFunc(slices.Clone(flaws), func(f flaw) bool { return f.shownBy == "" })
	together(t, shown, func(f flaw) string { return f.name }, func(t *testing.T, f flaw) {
		expectBroken(t, f, f.shownBy)
	})
}

func TestTheSearchFindsEveryFlaw(t *testing.T) {
	for _, f := range flaws {
		t.Run(f.name, func(t *testing.T) { expectBroken(t, f, "") })
	}
}

func TestTheSearchPassesTheLockWithoutAFlaw(t *testing.T) {
	for lock, promises := range map[string]int{
		"sound": 8, "local-sound": 7, "semaphore-sound": 5, "rwlock-sound": 5,
		"semaphore-renewed": 6, "rwlock-renewed": 6,
	} {
		t.Run(lock, func(t *testing.T) {
			result := checked(t, catalog.Lock(lockWith(lock)), "")
			kept := slices.DeleteFunc(slices.Clone(result.Promises), func(p results.Promise) bool {
				return p.Status != results.StatusKept || p.Experiments == 0
			})
			if result.Verdict != results.Safe || len(kept) != promises {
				t.Errorf("%s, with %d promises kept: %+v", result.Verdict, len(kept), result.Promises)
			}
		})
	}
}

func TestAnInterruptedCheckKeepsItsFindings(t *testing.T) {
	c := newCheck(t, "")
	lock := catalog.Lock(lockWith("keeps-no-count"))
	server, err := c.fleet.Get(t.Context(), lock.Needs)
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	s := c.newSubject(lock, server)
	go func() {
		defer interrupt()
		for ctx.Err() == nil && !s.search.Found(string(promise.FreedByInner)) {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	var result results.Result
	s.check(ctx).sumUp(&result, true)
	for _, p := range result.Promises {
		if p.Name == promise.Reentry && p.Status != results.StatusBroken ||
			p.Name == promise.Waiting && !strings.Contains(p.Reason, "interrupted") {
			t.Errorf("%s is %s: %s", p.Name, p.Status, p.Reason)
		}
	}
}

func TestAClientWithoutATimeoutLeavesOnlyRecoveryInDoubt(t *testing.T) {
	for _, p := range checked(t, catalog.Lock(lockWith("hangs-after-an-error")),
		"steps/take:X,probe:A,refuse:1:oom,probe:A").Promises {
		if p.Name == promise.Exclusion && p.Status != results.StatusKept ||
			p.Name == promise.Recovery && !strings.Contains(p.Reason, "no timeout") {
			t.Errorf("%s is %s: %s", p.Name, p.Status, p.Reason)
		}
	}
}

func TestAnAdapterThatHangsIsInconclusive(t *testing.T) {
	const serve = `echo '{"ready":true,"protocol":1}'; while read -r line; do id=${line#*:}; id=${id%%,*}
case $line in SILENT) ;; *) echo "{\"id\":$id,\"ok\":true}";; esac; done`
	silences := []string{"*:lock:*", "*release*:lock:*"}
	together(t, silences, func(s string) string { return s }, func(t *testing.T, silent string) {
		expectInconclusive(t, []string{"sh", "-c", strings.Replace(serve, "SILENT", silent, 1)}, "adapter mine")
	})
}
