package search

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// A scripted experiment is named by the outcomes of its runs, of which the last goes on for ever.
type scripted string

func (e scripted) String() string   { return string(e) }
func (scripted) Promises() []string { return []string{"p"} }

var judgements = map[string]Judgement{
	"ok":       {},
	"bad":      {Violations: []Violation{{Promises: []string{"p"}, Key: "p"}}},
	"other":    {Violations: []Violation{{Promises: []string{"p"}, Key: "other"}}},
	"unwanted": {Violations: []Violation{{Promises: []string{"q"}, Key: "q"}}},
	"late":     {Violations: []Violation{{Promises: []string{"p"}, Key: "p", Timed: true, Theme: "late"}}},
	"asleep":   {Violations: []Violation{{Promises: []string{"p"}, Key: "asleep", Timed: true}}},
	"blurred": {
		Violations: []Violation{{Promises: []string{"p"}, Key: "p", Timed: true, Theme: "late"}},
		Doubt:      "it stalled",
	},
	"missed":  {Missed: true},
	"idle":    {Untested: []string{"p"}},
	"stalled": {Doubt: "it stalled", Doubted: []string{"p"}},
}

var errFatal = errors.New("fatal")

type fixture struct {
	*Search[scripted, string]
	mu    sync.Mutex
	runs  map[scripted]int
	total int
	notes []string
}

func newFixture(interrupt func()) *fixture {
	f := &fixture{runs: map[scripted]int{}}
	play := func(_ context.Context, e scripted, _ int) (string, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		outcomes := strings.Fields(string(e))
		outcome := outcomes[min(f.runs[e], len(outcomes)-1)]
		f.runs[e]++
		f.total++
		if outcome == "interrupt" {
			interrupt()
		}
		return outcome, map[string]error{"fails": Untested("it failed"), "fatal": errFatal}[outcome]
	}
	f.Search = New(Config[scripted, string]{
		Promises: []string{"p"},
		Play:     play,
		Judge:    func(outcome string) Judgement { return judgements[outcome] },
		Tell:     func(f Finding[string]) results.Finding { return results.Finding{Experiment: f.Experiment} },
		Note:     func(text string) { f.notes = append(f.notes, text) },
	})
	return f
}

func (f *fixture) promise(interrupted bool) results.Promise {
	var result results.Result
	f.SumUp(&result, interrupted, func(string) string { return "" })
	return result.Promises[0]
}

func TestWhatRunsShowOfAPromise(t *testing.T) {
	const kept, broken, inconclusive = results.StatusKept, results.StatusBroken, results.StatusInconclusive
	for _, c := range []struct {
		experiments    []scripted
		status         results.Status
		reason         string
		runs, findings int
	}{
		{[]scripted{"ok", "unwanted"}, kept, "", 2, 0},
		{[]scripted{"idle"}, inconclusive, "no experiment", 1, 0},
		{[]scripted{"missed"}, inconclusive, "no experiment", 3, 0},
		{[]scripted{"missed stalled ok"}, kept, "", 3, 0},
		{[]scripted{"ok", "stalled"}, inconclusive, "it stalled", 4, 0},
		{[]scripted{"fails ok"}, kept, "", 2, 0},
		{[]scripted{"fails", "ok"}, inconclusive, "it failed", 3, 0},
		{[]scripted{"ok", "fatal", "bad"}, inconclusive, "interrupted", 2, 0},
		{[]scripted{"bad", "fatal"}, broken, "", 3, 1},
		{[]scripted{"bad ok ok bad"}, broken, "", 4, 1},
		{[]scripted{"bad ok"}, inconclusive, "did not settle", 4, 0},
		{[]scripted{"bad other"}, broken, "", 5, 1},
		{[]scripted{"asleep late"}, broken, "", 6, 1},
		{[]scripted{"asleep late late ok"}, inconclusive, "did not settle", 7, 0},
		{[]scripted{"late ok", "late ok ok", "late ok ok ok", "blurred bad"}, broken, "", 15, 1},
		{[]scripted{"bad ok", "bad"}, broken, "", 6, 1},
		{[]scripted{"bad", "bad bad", "other"}, broken, "", 5, 2},
		{[]scripted{"bad interrupt"}, inconclusive, "before it could repeat", 2, 0},
		{[]scripted{"late"}, broken, "", 3, 1},
		{[]scripted{"late late ok"}, kept, "", 4, 0},
		{[]scripted{"late ok stalled"}, inconclusive, "did not settle", 8, 0},
		{[]scripted{"late ok", "late ok ok", "late ok ok ok", "late ok ok ok ok"}, kept, "", 13, 0},
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		f := newFixture(interrupt)
		err := f.Run(ctx, c.experiments)
		p := f.promise(err != nil)
		interrupt()
		if errors.Is(err, errFatal) != slices.Contains(c.experiments, "fatal") {
			t.Errorf("%q ended with %v", c.experiments, err)
		}
		right := p.Status == c.status && strings.Contains(p.Reason, c.reason) && len(p.Findings) == c.findings
		if !right || f.total != c.runs {
			t.Errorf("%q: got %+v after %d runs, want %+v", c.experiments, p, f.total, c)
		}
	}
}

func TestASkippedExperimentLeavesItsPromisesInDoubt(t *testing.T) {
	f := newFixture(nil)
	f.Skip = func(e scripted) string { return map[scripted]string{"bad": "no time"}[e] }
	if err := f.Run(t.Context(), []scripted{"ok", "bad"}); err != nil {
		t.Fatal(err)
	}
	if p := f.promise(false); p.Status != results.StatusInconclusive || p.Reason != "no time" {
		t.Errorf("got %+v", p)
	}
	if want := []string{"1 of 2 experiments were left out: no time"}; !slices.Equal(f.notes, want) {
		t.Errorf("got the notes %q", f.notes)
	}
}

func TestALaterBatchClearsADoubt(t *testing.T) {
	f := newFixture(nil)
	for _, want := range []results.Status{results.StatusInconclusive, results.StatusKept} {
		err := f.Run(t.Context(), []scripted{"stalled stalled stalled ok"})
		if p := f.promise(false); err != nil || p.Status != want || p.Experiments != 1 {
			t.Errorf("got %+v (%v), want %s", p, err, want)
		}
	}
}

func TestNothingTestedIsNotSafe(t *testing.T) {
	f := newFixture(nil)
	f.Partial = true
	if err := f.Run(t.Context(), []scripted{"idle"}); err != nil {
		t.Fatal(err)
	}
	if p := f.promise(false); p.Status != results.StatusInconclusive {
		t.Errorf("got %+v", p)
	}
}

func TestLanesReportWhatSiftChooses(t *testing.T) {
	f := newFixture(nil)
	f.Spread = func(experiments []scripted, run func(int)) {
		var lanes sync.WaitGroup
		for i := range experiments {
			lanes.Go(func() { run(i) })
		}
		lanes.Wait()
	}
	f.Sift = func(all []Finding[string]) []Finding[string] {
		slices.SortFunc(all, func(a, b Finding[string]) int { return len(a.Experiment) - len(b.Experiment) })
		return all[:min(2, len(all))]
	}
	if err := f.Run(t.Context(), []scripted{"bad bad bad", "ok", "bad bad", "bad"}); err != nil {
		t.Fatal(err)
	}
	p := f.promise(false)
	if len(p.Findings) != 2 || p.Findings[0].Experiment != "bad" || p.Findings[1].Experiment != "bad bad" {
		t.Errorf("got %+v", p)
	}
}
