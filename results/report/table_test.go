package report_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

var update = flag.Bool("update", false, "rewrite the expected reports in testdata")

func expect(t *testing.T, file, got string) {
	t.Helper()
	path := filepath.Join("testdata", file)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("not as in %s (go test -update rewrites it):\n%s", path, got)
	}
}

func TestEachKindOfRunReadsAsExpectedAndFitsTheTerminal(t *testing.T) {
	for name, sample := range samples {
		table := write(t, report.Table, sample())
		expect(t, name+".txt", table)
		for line := range strings.SplitSeq(table, "\n") {
			if utf8.RuneCountInString(line) > 110 && !strings.Contains(line, "came in beside") ||
				strings.HasSuffix(line, " ") {
				t.Errorf("%s has a line that is too long or ends in a space: %q", name, line)
			}
		}
	}
	expect(t, "plan.md", write(t, report.Markdown, runtest.PlanRun()))
	expect(t, "plan.xml", write(t, report.JUnit, runtest.PlanRun()))
	expect(t, "comparison.md", write(t, report.Markdown, comparisonRun()))
}

func TestEvidenceStaysOnOneLine(t *testing.T) {
	long := strings.Repeat("A and B both read 97; ", 8) + "1 update lost"
	table := write(t, report.Table,
		runtest.Run(runtest.Result("lua", runtest.Trial(400, runtest.Judged(results.Unsafe, long)))))
	if !strings.Contains(table, "lua: UNSAFE, "+long+"\n") {
		t.Error(table)
	}
}

func TestDuplicatesAreShownUnderClicksOrWhenThereAreAny(t *testing.T) {
	run := runtest.Run(runtest.Result("local", runtest.Trial(400)))
	if strings.Contains(write(t, report.Table, run), "duplicates") {
		t.Error("a run with one click each has a duplicates column")
	}
	run.Settings.Clicks = 4
	if !strings.Contains(write(t, report.Table, run), "duplicates") {
		t.Error("a run with several clicks each has no duplicates column")
	}
	twice := func(t *results.Trial) { t.Duplicates = new(int64(77)) }
	run = runtest.Run(runtest.Result("local", runtest.Trial(400, twice)))
	if table := write(t, report.Table, run); !regexp.MustCompile(`duplicates.*\n.* 77 `).MatchString(table) {
		t.Errorf("no duplicates in:\n%s", table)
	}
}

func TestColourChangesNothingButTheColour(t *testing.T) {
	for name, sample := range samples {
		var colored strings.Builder
		if err := report.Write(&colored, report.Table, sample(), report.Options{Color: true}); err != nil {
			t.Fatal(err)
		}
		stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(colored.String(), "")
		if stripped == colored.String() || stripped != write(t, report.Table, sample()) {
			t.Errorf("%s in colour:\n%s", name, colored.String())
		}
	}
}

func TestTheDrawnHistogramHoldsEveryAttempt(t *testing.T) {
	lastBar := regexp.MustCompile(`<= +\S+ +\d+ 100\.0%.*\n\n`)
	for _, latencies := range [][]time.Duration{
		{0}, {0, 0, time.Second}, {time.Millisecond}, {time.Second, time.Second + time.Millisecond},
		{100, 200, 300}, {1, time.Microsecond, 200 * time.Hour},
		{time.Millisecond, 2 * time.Millisecond, 3 * time.Second},
	} {
		recorder := results.NewRecorder()
		for _, latency := range latencies {
			recorder.Record(latency)
		}
		table := write(t, report.Table, runtest.Run(runtest.Result("lua", results.Trial{
			Verdict: results.Safe, Latency: map[string]results.Histogram{results.LatencyAll: recorder.Histogram()},
		})))
		if bars := strings.Count(table, "<="); bars > 40 || !lastBar.MatchString(table) {
			t.Errorf("%v:\n%s", latencies, table)
		}
	}
}
