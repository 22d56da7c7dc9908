package htmlpage

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

// words is what a reader sees of a page.
func words(page string) string {
	_, body, _ := strings.Cut(page, "<body>")
	body = regexp.MustCompile(`</?(code|b)>`).ReplaceAllString(body, "")
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, " "))),
		" ")
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from %.900q", want, text)
		}
	}
}

func TestEachKindOfRunHasItsSections(t *testing.T) {
	t.Parallel()
	wantAll(t, words(render(t, comparison())), "etcd is not installed", "Latency by percentile", "(log scale)",
		"Stock left", "B reads stock 97", "lockbench --seed 7",
		"Server: Redis 7.0.15 (started by lockbench")
	wantAll(t, words(render(t, clientSweep())), "Load against latency", "required: p99 < 1s",
		"required: sales_per_sec >= 300", "Showing 3 of 4 conditions")
	wantAll(t, words(render(t, search())), "Throughput", "arrivals a second", "required: p99 < 200ms",
		"a load that did not pass", "400/s 870/s")
	wantAll(t, words(render(t, faultMatrix())), "UNSAFE 753ms", "A could not enter its own lock", "FAULT: A's process",
		"there is no lock to strike", "--during store-failover@")
	wantAll(t, words(render(t, runtest.CheckRun())), "mine broke the promise of release.", "C takes the lock",
		"--experiment stale-release/same-process", "the adapter died")
	wantAll(t, words(render(t, runtest.StruckRun())), "The sale under strikes", "Errors", "p99 latency of the answers",
		"is a strike, in", "--during pause@2s+1s was UNSAFE in 4 of 5 reruns")
	wantAll(t, words(render(t, runtest.CapacitySweep())), "Load against latency", " processes")
}

func TestAPageOpensWithItsScenario(t *testing.T) {
	t.Parallel()
	for want, run := range map[string]*results.Run{"200 buyers in 4 processes arrive": comparison(),
		"lockbench checked": runtest.CheckRun(), "This plan puts": runtest.PlanRun()} {
		if page := words(render(t, run)); !strings.HasPrefix(page, "lockbench "+want) {
			t.Errorf("the page begins %.200q", page)
		}
	}
}

func TestAPlansPageStartsWithTheAnswerAndTheGridAndGivesEachNoteOnce(t *testing.T) {
	t.Parallel()
	text := words(render(t, runtest.WholeSale()))
	rest := text
	for _, part := range []string{
		"The design to choose is atomic.", `atomic was clearly ahead in "no failure"`,
		"the peak ✓ safe 3 instances", "UNSAFE 12 lost orders",
		"Experiment: no failure", "arrive over 6s", "the machine was busy", "none is ahead", "atomic needs 3 instances",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in %s", part, text)
		}
	}
	for _, note := range []string{
		"do their work in parallel", "evidence, not proof",
		"orders in the store afterwards", "Lower is better",
	} {
		if n := strings.Count(text, note); n != 1 {
			t.Errorf("%q is said %d times", note, n)
		}
	}
}

func TestMarkupInAnyTextStaysText(t *testing.T) {
	t.Parallel()
	page := render(t, awkward())
	if strings.Count(page, "<script") != 1 || strings.Contains(page, "<img") ||
		strings.Count(page, "<svg") != strings.Count(page, "</svg>") {
		t.Error("text became markup")
	}
	if strings.ContainsAny(page, "\u202e\x00") {
		t.Error("a control character reached the page")
	}
	wantAll(t, words(page), markup)
}

func wantSmall(t *testing.T, page string) {
	t.Helper()
	t.Logf("the page has %d bytes", len(page))
	if len(page) > 5_000_000 {
		t.Error("that is over 5 MB")
	}
}

func TestATenMinuteRunOfTwentyStrategiesStaysUnderFiveMB(t *testing.T) {
	t.Parallel()
	var all []results.Result
	for i, strategy := range twentyNames() {
		trial := steady(600, float64(300+40*i), histogram(float64(5+i), 2000))
		all = append(all, result(strategy, trial, trial, broken(trial, 1)))
	}
	run := runOf(results.CommandRun, all...)
	run.Settings.DurationMs, run.Settings.Stock = 600_000, 0
	wantSmall(t, render(t, run))
}

func TestTenThousandResultsStayUnderFiveMBAndHideNoUnsafeOne(t *testing.T) {
	t.Parallel()
	run, safe, bad := runOf(results.CommandRun), result("", rush(100)), result("", broken(rush(100), 7))
	for i := range 10_000 {
		r := safe
		if i >= 9_700 {
			r = bad
		}
		r.Strategy, r.Clients, r.Verdict = fmt.Sprint("s", i%40), 1+i/40, r.Trials[0].Verdict
		r.Warnings = []string{fmt.Sprint(strings.Repeat("<", 600), i)}
		run.Results = append(run.Results, r)
	}
	page := render(t, run)
	wantSmall(t, page)
	_, table, _ := strings.Cut(page, `id="results"`)
	if got := strings.Count(table, `data-sort="5"><span class="badge unsafe">`); got != 300 {
		t.Errorf("the table has %d of the 300 unsafe results", got)
	}
	wantAll(t, page, "Showing 1000 of 10000 results", "Showing 30 of 40 strategies", "Showing 200 of 300 entries")
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsReported(t *testing.T) {
	if err := report.Write(fullDisk{}, report.HTML, &results.Run{}, report.Options{}); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
}
