package check

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

const asAdapter = "-serve"

// The test binary is also the processes of the locks that it checks.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != asAdapter {
		os.Exit(m.Run())
	}
	redisconn.Quiet()
	if err := Serve(context.Background(), lockWith(os.Args[2]), os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func newCheck(t *testing.T, experiment string) *Check {
	c := New(Config{
		Promises: promise.Names(), Experiment: experiment, Seed: 1,
		Serve: []string{os.Args[0], asAdapter}, Note: func(string) {},
		Again: func(_ catalog.Entry, experiment string) string { return experiment },
	})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func checked(t *testing.T, lock catalog.Entry, experiment string) results.Result {
	t.Helper()
	result, err := newCheck(t, experiment).Lock(t.Context(), lock)
	if err != nil {
		t.Fatal(err)
	}
	if result.Skipped != "" {
		servertest.Missing(t, result.Skipped)
	}
	return result
}

func expectBroken(t *testing.T, f flaw, experiment string) {
	result := checked(t, catalog.Lock(lockWith(f.name)), experiment)
	p := result.Promises[slices.Index(promise.Names(), f.promise)]
	if p.Status != results.StatusBroken || result.Verdict != results.Broken {
		t.Errorf("%s is %s (%s), and the verdict %s", f.promise, p.Status, p.Reason, result.Verdict)
	}
	for _, p := range result.Promises {
		for _, finding := range p.Findings {
			t.Logf("%s, in %s: %s", p.Name, finding.Experiment, finding.Evidence)
			if len(finding.Events) == 0 || ValidateName(finding.Experiment) != nil {
				t.Errorf("the finding in %s has no timeline, or cannot be repeated", finding.Experiment)
			}
		}
	}
}

// together runs several subtests at once, however few the cores: they mostly wait.
func together[T any](t *testing.T, cases []T, name func(T) string, test func(*testing.T, T)) {
	t.Parallel()
	done := make(chan struct{})
	turns := make(chan struct{}, 8) // more would starve each other's processes
	for _, c := range cases {
		go func() {
			turns <- struct{}{}
			defer func() { done <- <-turns }()
			t.Run(name(c), func(t *testing.T) { test(t, c) })
		}()
	}
	for range cases {
		<-done
	}
}

// The long tests try the other flaws too.
func TestEachPromiseIsBrokenByAFlawedLock(t *testing.T) {
	var shown []flaw
	for _, name := range promise.Names() {
		i := slices.IndexFunc(flaws, func(f flaw) bool { return f.promise == name && f.shownBy != "" })
		if i < 0 {
			t.Fatalf("no flaw shows %s", name)
		}
		shown = append(shown, flaws[i])
	}
	together(t, append(shown, flaw{name: "sound"}), func(f flaw) string { return f.name }, func(t *testing.T, f flaw) {
		if f.promise != "" {
			expectBroken(t, f, f.shownBy)
			return
		}
		result := checked(t, catalog.Lock(lockWith(f.name)), "release/request-1/reply-lost")
		if result.Verdict == results.Broken || result.Experiments != 1 {
			t.Errorf("got %+v", result)
		}
	})
}

func TestAnAdapterThatMisbehavesIsInconclusive(t *testing.T) {
	const serve = `echo '{"ready":true,"protocol":1}'; while read -r line; do id=${line#*:}; id=${id%%,*}
case $line in *warmup*) ;; *) MISBEHAVE;; esac; echo "{\"id\":$id,\"ok\":true}"; done`
	cases := [][2]string{{"exit 7", "exit status 7"}, {"echo connecting", "other than the protocol"}}
	together(t, cases, func(c [2]string) string { return c[0] }, func(t *testing.T, c [2]string) {
		command := []string{"sh", "-c", strings.Replace(serve, "MISBEHAVE", c[0], 1)}
		expectInconclusive(t, command, c[1])
	})
}

func TestAnAdapterThatDiesOnceCostsOnlyAnAttempt(t *testing.T) {
	t.Parallel()
	// The first process to be asked for owner C, whom only the experiment has, exits.
	const once = `while read -r line; do case $line in *-C\"*) mkdir "$1/died" && kill 0;; esac; echo "$line"; done ` +
		`| "$0" -serve sound lockbench_once 1s`
	dir := t.TempDir()
	lock := execlock.Definition{
		Name:    "mine",
		Server:  strategies.Redis,
		Command: []string{"sh", "-c", once, os.Args[0], dir},
	}
	p := checked(t, catalog.Adapter(lock, nil), "steps/take:C,probe:X").Promises[0]
	_, err := os.Stat(dir + "/died")
	if err != nil || p.Status != results.StatusKept && !strings.Contains(p.Reason, "stalled") {
		t.Errorf("%s is %s (%s); died: %v", p.Name, p.Status, p.Reason, err)
	}
}

func TestAnExperimentThatRanTooSlowlyIsInDoubt(t *testing.T) {
	t.Parallel()
	// From its first experiment on, a process is as slow as on an overloaded machine.
	const slow = `while read -r line; do case $line in *-Y\"*) pause=0.1;; esac; sleep ${pause:-0}; echo "$line"; ` +
		`done | "$0" -serve sound lockbench_slow 1s`
	s := subjectOf(t, slow)
	s.quickestPing(time.Millisecond)
	o := s.run(t.Context(), newExperiment("slow", loneWaiter, "take:Y sleep:0.6 free:Y"))
	if o.err != nil || !o.doubtful() {
		t.Errorf("got %+v (%v)", o.Judgement, o.err)
	}
}

func TestARaceThatASlowRivalMissedIsTriedAgain(t *testing.T) {
	t.Parallel()
	// X's release comes after the request that it was to overtake has gone on.
	const slow = `while read -r line; do case $line in *release*-X\"*|*-X\"*release*) (sleep 0.3; echo "$line") & ;; ` +
		`*) echo "$line";; esac; done | "$0" -serve repairs-a-released-lock lockbench_late 1s`
	s := subjectOf(t, slow)
	o := s.run(t.Context(), newExperiment("late", loneWaiter, "take:X snare:2:held ask:A:100ms await:A vacant:X"))
	if o.err != nil || !o.unforced || s.judge(o).Doubt == "" {
		t.Errorf("got %+v (%v)", s.judge(o), o.err)
	}
}

// subjectOf has a shell script for its adapter, in which $0 is this program.
func subjectOf(t *testing.T, script string) *subject {
	command := []string{"sh", "-c", script, os.Args[0]}
	lock := catalog.Adapter(execlock.Definition{Name: "mine", Server: strategies.Redis, Command: command}, nil)
	s := newCheck(t, "").newSubject(lock, servertest.Start(t, strategies.Redis))
	t.Cleanup(s.closeRigs)
	if err := s.readClaims(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func expectInconclusive(t *testing.T, command []string, cause string) {
	result := checked(t,
		catalog.Adapter(execlock.Definition{Name: "mine", Server: strategies.Redis, Command: command}, nil), "")
	for _, p := range result.Promises {
		if p.Status != results.StatusInconclusive || !strings.Contains(p.Reason, cause) ||
			result.Verdict != results.Inconclusive {
			t.Errorf("%s is %s (%s), want inconclusive with %q", p.Name, p.Status, p.Reason, cause)
		}
	}
}

func TestEveryExperimentIsFoundByItsName(t *testing.T) {
	seen := map[string]bool{}
	for _, e := range everyExperiment() {
		if seen[e.name] {
			t.Errorf("two experiments are named %s", e.name)
		}
		seen[e.name] = true
		for _, step := range e.allSteps() {
			if err := validateSteps(step.String()); err != nil {
				t.Errorf("%s: %v", e, err)
			}
		}
	}
	for name, known := range map[string]bool{
		plainest: true, "release/request-2/reply-lost": true,
		sequence([]string{"take:A", "snare:1:held free:A"}).name: true,
		"release": false, "steps/": false, "steps/take:Q": false, "steps/snare:1:eaten,take:A": false,
		"steps/refuse:1:held": false, "steps/sleep:1h": false,
		"steps/lease:3,if:renewed,take:A": true, "steps/lease:0": false, "steps/lease:1s": false, "steps/if:red": false,
	} {
		if err := ValidateName(name); (err == nil) != known {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzExperimentNames(f *testing.F) {
	f.Add("steps/take:A,snare:2:held,ask:X:0.5,refuse:1:oom")
	f.Add("steps/snare,refuse:1,sleep:NaN")
	f.Fuzz(func(t *testing.T, name string) {
		if e, err := experimentNamed(name); err == nil && len(e.steps) == 0 {
			t.Errorf("%q was accepted, and has no steps", name)
		}
	})
}
