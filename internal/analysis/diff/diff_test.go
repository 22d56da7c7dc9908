package diff_test

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/diff"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

func lua(speeds ...float64) results.Result {
	return runtest.Result("lua", runtest.Trials(speeds...)...)
}

func baseline(changes ...func(*results.Run)) *results.Run {
	run := runtest.Run(lua(390, 395, 400, 405, 410))
	for _, change := range changes {
		change(run)
	}
	results.Summarize(run)
	return run
}

func search(rate float64) *results.Run {
	r := runtest.Result("lua", runtest.Trial(400, runtest.Step(rate, "", true)))
	r.Capacity = &results.Capacity{Rate: &rate}
	run := runtest.Run(r)
	run.Command = results.CommandCapacity
	return run
}

func judged(verdict results.Verdict) func(*results.Run) {
	return func(r *results.Run) { r.Results[0].Trials[2].Verdict = verdict }
}

func TestTheGatePassesFailsOrSaysWhyItCannotTell(t *testing.T) {
	const usual = "p99=20%, Sales_per_sec = 10 %"
	withPubsub := func(r *results.Run) { r.Results = append(r.Results, runtest.Result("pubsub", runtest.Trial(400))) }
	with := func(r results.Result) *results.Run { return runtest.Run(lua(400), r) }
	absent, meaningless := runtest.Skipped("etcd", "not installed"), runtest.Inapplicable("atomic", "nested")
	checked := func(status results.Status) *results.Run {
		return runtest.Of(results.CommandCheck, "", runtest.Checked("mine", status))
	}
	plan := func(rush *results.Run) *results.Run {
		return runtest.Plan(results.Experiment{Name: "rush", Run: rush},
			results.Experiment{Name: "most", Run: search(100)},
			results.Experiment{Name: "bugs", Run: checked(results.StatusKept)})
	}
	struck := func(recovered *float64) *results.Run {
		return runtest.Run(runtest.Result("lua", runtest.Trial(400, runtest.Struck("pause", recovered))))
	}
	lightStart := search(100)
	light := runtest.Trial(400, runtest.Step(10, "", false), runtest.Judged(results.Inconclusive, "nobody competed"))
	light.Uncontested = true
	lightStart.Results[0].Trials = append(lightStart.Results[0].Trials, light)
	onlyLight := search(10)
	onlyLight.Results[0].Trials = []results.Trial{light}
	results.Summarize(onlyLight)
	for name, c := range map[string]struct {
		before, after        *results.Run
		limits               string
		regression, obstacle string
	}{
		"the same":             {baseline(), runtest.Run(lua(392, 389, 401, 412, 399)), usual, "", ""},
		"faster":               {baseline(), runtest.Run(lua(790, 795, 800, 805)), usual, "", ""},
		"slower within bounds": {baseline(), runtest.Run(lua(370, 371, 372, 373, 374)), usual, "", ""},
		"too noisy to tell":    {baseline(), runtest.Run(lua(200, 250, 300, 500, 600)), usual, "", ""},
		"better verdict":       {baseline(judged(results.Unsafe)), baseline(), usual, "", ""},
		"a new strategy":       {baseline(), baseline(withPubsub), usual, "", ""},
		"another seed": {baseline(),
			baseline(func(r *results.Run) { r.Settings.Seed, r.Settings.Repeat, r.Settings.Rates = 7, 9, []float64{} }),
			usual, "", ""},
		"verdicts alone": {runtest.Run(lua(400)), runtest.Run(lua(4)), "verdict", "", ""},
		"same capacity":  {search(100), search(95), "capacity=10%", "", ""},

		"a search that began too light":  {lightStart, lightStart, "capacity=10%", "", ""},
		"a search that stayed too light": {onlyLight, onlyLight, "capacity=10%", "", "inconclusive trial"},

		"nothing to strike": {with(meaningless), with(meaningless), "verdict", "", ""},
		"a known bug":       {checked(results.StatusBroken), checked(results.StatusBroken), "verdict", "", ""},
		"the same plan":     {plan(baseline()), plan(baseline()), "p99=20%,capacity=5%", "", ""},

		"halved, with ties": {runtest.Run(lua(100, 100, 100, 100)), runtest.Run(lua(50, 50, 50, 50, 50, 50)), usual,
			"went from 100 to 50", ""},
		"a new bug": {checked(results.StatusKept), checked(results.StatusBroken), "verdict",
			"mine (release) was kept and is now broken: release: A's lease", ""},
		"a slower experiment": {plan(baseline()), plan(runtest.Run(lua(260, 263, 266, 270))), usual,
			"rush: lua: p99 went", ""},
		"no recovery": {struck(new(1100.0)), struck(nil), "recovered=50%", "recovered went from 1.1s to never",
			""},
		"half as slow again": {baseline(), runtest.Run(lua(260, 263, 266, 270, 273)), usual,
			"sales_per_sec went from 400 to 266 (-33.5%), past the bound of 10%", ""},
		"longer tail": {baseline(), runtest.Run(lua(260, 263, 266, 270, 273)), "p99=20%",
			"p99 went from 990ms to 1.49s", ""},
		"worse verdict": {baseline(), baseline(judged(results.Overlap)), usual, "lua was safe and is now overlap", ""},
		"less capacity": {search(100), search(80), "capacity=10%", "capacity went from 100 to 80", ""},

		"skipped in both": {with(absent), with(absent), "verdict", "",
			"etcd was skipped in the new run: not installed"},
		"skipped before": {with(absent), with(runtest.Result("etcd", runtest.Trial(4))), "verdict", "",
			"etcd was skipped in the old run"},
		"promise untested": {checked(results.StatusInconclusive), checked(results.StatusInconclusive), "verdict", "",
			"inconclusive"},
		"experiment dropped": {plan(baseline()), runtest.Plan(results.Experiment{Name: "rush", Run: baseline()}),
			"verdict", "", "most: the experiment is missing"},
		"bound on nothing": {plan(baseline()), plan(baseline()), "fairness=5%", "", "no experiment measured fairness"},
		"other segments": {baseline(), baseline(func(r *results.Run) { r.Results[0].Segments = 8 }), usual, "",
			"segments was 1, is 8"},
		"too few trials": {runtest.Run(lua(400, 401, 402)), runtest.Run(lua(4, 5, 6)), usual, "", "too few trials"},
		"other settings": {baseline(),
			baseline(func(r *results.Run) { r.Settings.HoldMs, r.Settings.Pipeline = []float64{1.5}, true }), usual, "",
			"hold_ms was 1, is 1.5; pipeline was false, is true"},
		"a distance to one server": {baseline(),
			baseline(func(r *results.Run) { r.Settings.AddRTTByServerMs = map[string]float64{"redis": 2} }), usual, "",
			"add_rtt_by_server_ms was unset, is redis:2)"},
		"incomplete": {baseline(), baseline(func(r *results.Run) { r.Complete = false }), usual, "",
			"the new run is incomplete"},
		"vanished": {baseline(withPubsub), baseline(), "verdict", "", "pubsub is missing from the new run"},
		"skipped": {baseline(), runtest.Run(runtest.Skipped("lua", "no server")), usual, "",
			"lua was skipped in the new run: no server"},
		"nothing at all": {runtest.Run(), runtest.Run(), usual, "", "no measured result in common"},
		"inconclusive": {baseline(judged(results.Unsafe)), baseline(judged(results.Inconclusive)), usual, "",
			"inconclusive trial"},
		"embedded Redis": {baseline(), baseline(func(r *results.Run) { r.Results[0].Embedded = true }), usual, "",
			"embedded Redis"},
		"unmeasured":        {baseline(), baseline(), "fairness=5%", "", "fairness was not measured"},
		"speed of a search": {search(100), search(100), usual, "", "bound capacity instead"},
	} {
		limits, err := diff.ParseLimits(c.limits)
		if err != nil {
			t.Fatal(err)
		}
		d := diff.Compare(c.before, c.after, limits)
		if !mentions(d.Regressions, c.regression) || !mentions(d.Obstacles, c.obstacle) {
			t.Errorf("%s: regressions %q, obstacles %q", name, d.Regressions, d.Obstacles)
		}
		if text := show(t, d); strings.Contains(text, "Passed") != (c.regression+c.obstacle == "") {
			t.Errorf("%s reads:\n%s", name, text)
		} else if name == "nothing to strike" && !strings.Contains(text, "1 passed, 1 not applicable") {
			t.Errorf("what cannot apply is not counted in:\n%s", text)
		}
	}
}

// mentions wants no lines at all for an empty text.
func mentions(lines []string, text string) bool {
	return (len(lines) == 0) == (text == "") && strings.Contains(strings.Join(lines, "\n"), text)
}

func show(t *testing.T, d *diff.Diff) string {
	t.Helper()
	var b strings.Builder
	if err := document.WriteTerminal(&b, view.Diff(d), document.Terminal{}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestRunsWithDifferentSettingsAreStillShownSideBySide(t *testing.T) {
	after := runtest.Run(lua(190, 195, 200, 205, 210))
	after.Settings.HoldMs, after.Results[0].HoldMs = []float64{2}, 2
	text := strings.Join(strings.Fields(show(t, diff.Compare(baseline(), after, nil))), " ")
	for _, want := range []string{"lua 400 200 -50.0% 0.008 5+5", "hold_ms was 1, is 2"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}

var refused = map[string]string{
	"":                  "no bound",
	"p99":               "not FIGURE=PERCENT",
	"p99<=20%":          "not FIGURE=PERCENT",
	"p99=20":            `column 5 of "p99=20"`,
	"p99=-5%":           "not a percentage",
	"p99=20ms":          "not a percentage",
	"speed=5%":          "unknown figure",
	"p99=1%,all.p99=2%": "two bounds",
}

func TestBadLimitsAreRefusedAtTheirPlace(t *testing.T) {
	for expr, want := range refused {
		if _, err := diff.ParseLimits(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", expr, err, want)
		}
	}
}

func FuzzLimitsAreRefusedInOneLineOrFindNoRegressionInTheSameRun(f *testing.F) {
	f.Add("p99=20%,sold.p75=0.5%,verdict,capacity=0%")
	for expr := range refused {
		f.Add(expr)
	}
	run := baseline()
	f.Fuzz(func(t *testing.T, expr string) {
		limits, err := diff.ParseLimits(expr)
		if err != nil && strings.ContainsAny(err.Error(), "\n\r\x1b") {
			t.Fatalf("%q", err)
		}
		if found := diff.Compare(run, run, limits).Regressions; len(found) > 0 {
			t.Fatal(found)
		}
	})
}
