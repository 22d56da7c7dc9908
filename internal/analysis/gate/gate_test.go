package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

func parse(t *testing.T, expr string) *gate.Gate {
	t.Helper()
	g, err := gate.Parse(expr)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// plain has a p50 of 500 ms and a p99 of 990 ms; sold.p99 is 248 ms.
var plain = runtest.Trial(400)

var met = []string{
	"safe,unserved=0,p99<1s,sales_per_sec>=400",
	" SAFE , Unserved == 0 , P99 < 1.5S ,",
	"'safe,p99<2s'",
	"verdict=safe",
	"p99<991000µs",
	"p99<991000μs",
	"p99<991000us",
	"p99 < 991 ms",
	"p99<0m1s",
	"p99_ms<991",
	"latency.all.p99_ms<991",
	"p99>0",
	"sold.p99<250ms",
	"p50≤501ms",
	"p75>749ms,p75<752ms",
	"p999>=999ms",
	"p99.9<1002ms",
	"max<1002ms",
	"seconds<=1",
	"seconds<1100ms",
	"sold=100,left=0,stock_left=0,oversold=0,lost=0,lost-updates=0," +
		"duplicates=0,overlaps=0,undersold=0,fence_refusals=0",
	"attempts=5e2,outcomes.sold_out=400,gave_up=0,failed=0,unknown=0,limit=0,backlog=0",
	"sales/s>399/s,answers_per_sec>=500,commands_per_attempt<12,cmds/buyer!=1",
}

func TestRequirementsAreUnderstoodAsPeopleTypeThem(t *testing.T) {
	for _, expr := range met {
		if misses := parse(t, expr).Misses(runtest.Result("lua", plain)); len(misses) > 0 {
			t.Errorf("%s: %v", expr, misses)
		}
	}
}

func TestAMissGivesTheMeasuredValue(t *testing.T) {
	unserved := func(n int64) results.Trial { return runtest.Trial(400, func(t *results.Trial) { t.Unserved = n }) }
	void := runtest.Trial(400, runtest.Judged(results.Inconclusive, "no sale"))
	unsafe := runtest.Trial(400, runtest.Oversell)
	for _, c := range []struct {
		expr   string
		trials []results.Trial
		want   gate.Miss
	}{
		{"p99<50ms", []results.Trial{plain}, gate.Miss{Figure: "p99", Text: "p99 is 990ms, but must be below 50ms"}},
		{"sold.p99<0.1s", []results.Trial{plain},
			gate.Miss{Figure: "sold.p99", Text: "sold.p99 is 248ms, but must be below 100ms"}},
		{"sales_per_sec>=500", runtest.Trials(499.9),
			gate.Miss{Figure: "sales_per_sec", Text: "sales_per_sec is 499.9, but must be at least 500"}},
		{"sales_per_sec>=500", runtest.Trials(9000, 400, 300),
			gate.Miss{Figure: "sales_per_sec",
				Text: "sales_per_sec is 400 in the median of 3 trials, but must be at least 500"}},
		{"unserved=0", []results.Trial{plain, unserved(2), unserved(9), plain, plain},
			gate.Miss{Figure: "unserved", Text: "unserved is 9 in the worst of 5 trials, but must be 0"}},
		{"safe", []results.Trial{plain, unsafe, plain},
			gate.Miss{Figure: "verdict", Text: "the verdict is unsafe, but must be safe: 500 orders for 100 units"}},
		{"safe", []results.Trial{runtest.Trial(400, runtest.Judged(results.Overlap, ""))},
			gate.Miss{Figure: "verdict", Text: "the verdict is overlap, but must be safe"}},
		{"p99<1h", []results.Trial{plain, void},
			gate.Miss{Figure: "verdict", Text: "a trial is inconclusive, and that never passes: no sale"}},
		{"unsafe", []results.Trial{unsafe, void},
			gate.Miss{Figure: "verdict", Text: "a trial is inconclusive, and that never passes: no sale"}},
		{"overlaps=0", []results.Trial{plain, unsafe},
			gate.Miss{Figure: "overlaps", Text: "overlaps was not measured, but must be 0"}},
		{"fairness<2", []results.Trial{plain},
			gate.Miss{Figure: "fairness", Text: "fairness was not measured, but must be below 2"}},
		{"wait.p99<1h", []results.Trial{plain},
			gate.Miss{Figure: "wait.p99", Text: "wait.p99 was not measured, but must be below 3600s"}},
		{"oversold=0", nil, gate.Miss{Figure: "verdict", Text: "no trial finished, so nothing was measured"}},
	} {
		if got := parse(t, c.expr).Misses(runtest.Result("lua", c.trials...)); !slices.Equal(got, []gate.Miss{c.want}) {
			t.Errorf("%s: got %q, want %q", c.expr, got, c.want)
		}
	}
}

func TestASkippedResultNeverPasses(t *testing.T) {
	misses := parse(t, "oversold=0").Misses(runtest.Skipped("etcd", "not installed"))
	if len(misses) != 1 || !strings.Contains(misses[0].Text, "not installed") {
		t.Errorf("got %q", misses)
	}
}

func TestOneSlowTrialDoesNotMissASpeed(t *testing.T) {
	misses := parse(t, "p99<1s,sales_per_sec>=400").Misses(runtest.Result("lua", runtest.Trials(400, 4, 500)...))
	if len(misses) > 0 {
		t.Errorf("got %q", misses)
	}
}

var refused = map[string]string{
	" , ":         "no requirement",
	"safe,p99<50": `column 10 of "safe,p99<50": 50 needs a unit`,
	"safe, oversld=0": `column 7 of "safe, oversld=0": unknown figure "oversld"; use one such as oversold, ` +
		`overlaps`,
	"p99<5µs,p99=<1s":      `column 12 of "p99<5µs,p99=<1s": unknown comparison "=<"`,
	"p99":                  "quote the expression",
	"p99<":                 "a value must follow",
	"<5ms":                 "a figure must stand before",
	"fast":                 "not a requirement",
	"inconclusive":         "not a requirement",
	"safe,unsafe":          "both safe and unsafe",
	"safe and p99<1s":      "put commas between",
	"p99<1s && sold=100":   "put commas between",
	"sales_per_sec>1,000":  "write numbers as 1500",
	"sales_per_sec>NaN":    "plain number",
	"sales_per_sec<1e9999": "plain number",
	"unserved=5ms":         "plain number",
	"unserved>-1":          "plain number",
	"p99<-1s":              "takes a time",
	"p99<1 5ms":            "takes a time",
	"p101<1s":              "unknown figure",
	"paid.p99<1s":          "unknown figure",
}

func TestABadExpressionIsRefusedAtItsPlace(t *testing.T) {
	for expr, want := range refused {
		if _, err := gate.Parse(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expr, err, want)
		}
	}
}

func TestAGateKnowsWhatItNames(t *testing.T) {
	counts := parse(t, "safe,OVERSOLD=0,fairness>0.5")
	if !counts.Names("oversold") || counts.Names("sold") || counts.Names("p99") || counts.NamesSpeed() {
		t.Error("a gate on counts is wrong about its names")
	}
	for _, expr := range []string{"sold.p50<1s", "sales/s>1", "answers_per_sec>1", "seconds<2"} {
		if !parse(t, expr).NamesSpeed() {
			t.Errorf("%s names no speed", expr)
		}
	}
}

func FuzzAnExpressionIsRefusedInOneLineOrFailsWhatShowsNothing(f *testing.F) {
	for _, expr := range met {
		f.Add(expr)
	}
	for expr := range refused {
		f.Add(expr)
	}
	void := runtest.Result("lua", runtest.Trial(400, runtest.Judged(results.Inconclusive, "")))
	f.Fuzz(func(t *testing.T, expr string) {
		g, err := gate.Parse(expr)
		if err != nil && strings.ContainsAny(err.Error(), "\n\r\x1b") {
			t.Fatalf("%q", err)
		}
		if err == nil && len(g.Misses(void)) == 0 {
			t.Fatal("an inconclusive result passed")
		}
	})
}
