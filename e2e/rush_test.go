package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestLuaSellsExactlyTheStockFromFourProcesses(t *testing.T) {
	t.Parallel()
	r := sell(t, "--strategy lua --clients 500").Results[0]
	expectVerdict(t, r, results.Safe)
	trial := r.Trials[0]
	if trial.Sold != 100 || *trial.StockLeft != 0 || trial.Outcomes != (results.Outcomes{Sold: 100, SoldOut: 400}) ||
		trial.Latency["all"].Count != 500 {
		t.Errorf("sold %d, told %+v", trial.Sold, trial.Outcomes)
	}
	pids := map[int]bool{}
	for _, worker := range trial.Workers {
		pids[worker.PID] = true
	}
	if len(pids) != 4 {
		t.Errorf("workers: %v", trial.Workers)
	}
}

func TestWithOnlyGoTheStandInRunsAndTheRestIsListedAsSkipped(t *testing.T) {
	c := prepare(t, "--strategy none,lua --clients 60 --stock 20").with("PATH=" + t.TempDir()).exits(0)
	expectText(t, c.stdout.String(), "UNSAFE", "safe", "embedded", "No fault was injected")
	if left, _ := os.ReadDir(c.Dir); len(left) > 0 || strings.Contains(c.stdout.String()+c.stderr.String(), "\x1b") {
		t.Errorf("wrote %v, or coloured a pipe", left)
	}
	c = prepare(t, "--strategy rueidis --embedded").exits(3)
	expectText(t, c.stderr.String(), "install redis-server")
}

func TestAProcessMutexHoldsOnlyInOneProcess(t *testing.T) {
	expectVerdict(t, sell(t, "--strategy local --procs 1").Results[0], results.Safe)
	expectVerdict(t, sell(t, "--strategy local --procs 4").Results[0], results.Unsafe)
}

func TestRepeatedClicksBuyTwiceOnlyWithoutADistributedLock(t *testing.T) {
	t.Parallel()
	// A long hold, so that one person's clicks meet however the processes are scheduled.
	all := sell(t,
		"--strategy none,local,lua,handoff,atomic,optimistic --clients 60 --stock 10 --clicks 4 --hold 30ms").Results
	for _, r := range all {
		unprotected := r.Strategy == "none" || r.Strategy == "local"
		if (*r.Summary.Duplicates > 0) != unprotected ||
			!unprotected && (r.Summary.Sold != 10 || r.Verdict != results.Safe) {
			t.Errorf("%s: %s, %d sold, %d duplicates", r.Strategy, r.Verdict, r.Summary.Sold, *r.Summary.Duplicates)
		}
	}
}

func TestBuyersWhoDoNotWaitLeaveUnitsUnsold(t *testing.T) {
	t.Parallel()
	r := sell(t, "--strategy lua --wait 0 --hold 50ms").Results[0]
	trial := r.Trials[0]
	if trial.Unserved != 200-trial.Sold || *trial.Undersold != 100-trial.Sold || trial.Sold == 100 {
		t.Errorf("%d sold, %d unserved, %d undersold", trial.Sold, trial.Unserved, *trial.Undersold)
	}
	expectText(t, strings.Join(r.Warnings, "\n"), "unserved", "unsold")
}

func TestPrecheckSendsWaitersHomeWithoutTheLock(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"flag", "store"} {
		for _, r := range sell(t, "--strategy lua,handoff --clients 200 --stock 5 --precheck "+mode).Results {
			expectVerdict(t, r, results.Safe)
			trial := r.Trials[0]
			if trial.Outcomes != (results.Outcomes{Sold: 5, SoldOut: 195}) || trial.Latency["hold"].Count > 100 {
				t.Errorf("%s, %s: %+v after %d holds", r.Strategy, mode, trial.Outcomes, trial.Latency["hold"].Count)
			}
		}
	}
}

func TestTheSeedDecidesWhichItemsAreWanted(t *testing.T) {
	t.Parallel()
	sold := func(seed string) int64 {
		return sell(t, "--strategy atomic --clients 400 --items 2000 --stock 1 --skew 0.9 --ramp 20ms --seed "+
			seed).Results[0].Summary.Sold
	}
	if first, again, other := sold("1"), sold("1"), sold("2"); first != again || first == other || first >= 400 {
		t.Errorf("sold %d, then %d, and with another seed %d", first, again, other)
	}
}

func TestASweepHasARowForEachSettingAndInterleavesItsRepeats(t *testing.T) {
	t.Parallel()
	c := prepare(t, "--strategy atomic --clients 2,5 --hold 0,1ms --procs 1 --repeat 2 --format json").exits(0)
	if all := c.json().Results; len(all) != 4 || len(all[3].Trials) != 2 || all[3].Clients != 5 || all[3].HoldMs != 1 {
		t.Errorf("got %+v", all)
	}
	var order []string
	for line := range strings.Lines(c.stderr.String()) {
		_, trial, _ := strings.Cut(line, "] ")
		order = append(order, trial)
	}
	if len(slices.Compact(order)) != 8 {
		t.Errorf("repeats ran back to back:\n%s", &c.stderr)
	}
}

func TestAMissedRequirementIsExitOneWithTheMeasuredValue(t *testing.T) {
	t.Parallel()
	c := prepare(t, "--strategy none,atomic --clients 50 --stock 10 --hold 100ms --require safe,oversold=0").exits(1)
	expectText(t, c.stderr.String(), "missed: none:", "unsafe", "oversold")
	if strings.Contains(c.stderr.String(), "missed: atomic") {
		t.Error(&c.stderr)
	}
	prepare(t, "--strategy atomic --require safe,oversold=0").exits(0)
}

func TestAddedRoundTripIsInEveryRequest(t *testing.T) {
	t.Parallel()
	// Acquire, read, write and release.
	if p50 := sell(t, "--strategy lua --clients 1 --hold 0 --add-rtt 20ms").Results[0].Summary.P50Ms; p50 < 80 {
		t.Errorf("four requests took %v ms", p50)
	}
}

func TestADistanceReachesOnlyTheServerThatItNames(t *testing.T) {
	t.Parallel()
	needRedis(t)
	// Read and write; the lock's five servers are near.
	hold := sell(t, "--strategy redlock --clients 1 --hold 0 --add-rtt redis=300ms").Results[0].Trials[0].Latency
	if hold["hold"].P50Ms < 600 || hold["wait"].P50Ms >= hold["hold"].P50Ms/2 {
		t.Errorf("waited %v ms, held for %v", hold["wait"].P50Ms, hold["hold"].P50Ms)
	}
}

func TestBuyersQueueForAThreadAndThatIsInTheirLatency(t *testing.T) {
	all := sell(t, "--strategy atomic --clients 20 --procs 1,2 --threads 2 --hold 20ms").Results
	for i, r := range all {
		expectVerdict(t, r, results.Safe)
		if r.Procs != i+1 || r.Threads != 2 || r.Summary.Sold != 20 ||
			r.Trials[0].Latency["all"].MaxMs < float64(200/r.Procs) {
			t.Errorf("%d processes of %d threads sold %d within %v ms", r.Procs, r.Threads, r.Summary.Sold,
				r.Trials[0].Latency["all"].MaxMs)
		}
	}
	r := sell(t, "--strategy atomic --pipeline --threads 50 --clients 100001 --hold 0").Results[0]
	if len(all) != 2 || r.Trials[0].Outcomes != (results.Outcomes{Sold: 100, SoldOut: 99901}) {
		t.Errorf("%d results; %+v", len(all), r.Trials[0].Outcomes)
	}
}
