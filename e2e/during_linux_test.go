package e2e

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// busySale keeps the lock held for most of the time.
const busySale = "--rate 150 --hold 4ms --ttl 1s --retry 2ms..20ms "

func expectRightData(t *testing.T, r results.Result) {
	t.Helper()
	if len(r.Trials) == 0 {
		t.Errorf("%s: skipped (%s)", r.Strategy, r.Skipped)
	}
	for _, trial := range r.Trials {
		if trial.Verdict != results.Safe && trial.Verdict != results.Overlap ||
			len(trial.Struck) != 1+strings.Count(trial.During, ",") {
			t.Errorf("%s under %s: %s after %d strikes: %s", r.Strategy, trial.During, trial.Verdict, len(trial.Struck),
				trial.Evidence)
		}
	}
}

func TestAPauseBeyondTheLeaseBreaksLuaAndNotHandoff(t *testing.T) {
	t.Parallel()
	all := sell(t, busySale+"--strategy lua,handoff --duration 3s --during pause@300ms+1600ms --repeat "+runs()).Results
	expectVerdict(t, all[0], results.Unsafe)
	expectRightData(t, all[1])
}

func TestHandoffKeepsTheDataRightUnderWhateverSparesTheStore(t *testing.T) {
	t.Parallel()
	needRedis(t)
	for _, during := range []string{"partition@300ms+1600ms", "crash@300ms+200ms,reset@1500ms", "outage@300ms+1200ms",
		"failover@500ms", "restart@500ms"} {
		t.Run(during, func(t *testing.T) {
			t.Parallel()
			run := sell(t, busySale+"--strategy handoff --duration 3s --repeat "+runs()+" --during "+during)
			expectRightData(t, run.Results[0])
		})
	}
}

func TestAnOutageShowsAsSilenceAndInTheLatency(t *testing.T) {
	t.Parallel()
	c := prepare(t,
		busySale+"--strategy lua --duration 4s --during outage@500ms+2s --out run.json --require no_sales<1s").exits(1)
	expectText(t, c.stdout.String()+c.stderr.String(), "outage", "no_sales is ")
	trial := c.saved("run.json").Results[0].Trials[0]
	if struck := trial.Struck[0]; struck.ForMs != 2000 || struck.NoSalesMs < 1800 || trial.Latency["all"].MaxMs < 1800 {
		t.Errorf("%+v, and at most %v ms", struck, trial.Latency["all"].MaxMs)
	}
}

func TestARedisFailoverLosesOrdersThatAtomicHadConfirmed(t *testing.T) {
	t.Parallel()
	needRedis(t)
	r := sell(t, "--strategy atomic --rate 500 --duration 2s --during store-failover@1s+500ms --repeat "+
		runs()).Results[0]
	expectVerdict(t, r, results.Unsafe)
	expectText(t, r.Trials[0].Evidence, "Redis lost what it had confirmed")
	if *r.Trials[0].LostOrders == 0 {
		t.Error("no order was lost")
	}
}

func TestAStrikeThatFindsNoHolderIsInconclusive(t *testing.T) {
	t.Parallel()
	r := sell(t, "--strategy lua --rate 200 --stock 1 --duration 2s --during crash@1800ms+10ms").Results[0]
	expectVerdict(t, r, results.Inconclusive)
	expectText(t, r.Trials[0].Evidence, "0 of the 1 strikes landed")
}

func TestAUsersServerIsCutOffButNeverKilled(t *testing.T) {
	t.Parallel()
	_, hostPort := usersRedis(t)
	expectRefusal(t, prepare(t, "--strategy lua --duration 1s --during restart@0 --redis "+hostPort), 2, "never kills")
	expectRightData(t,
		sell(t, busySale+"--strategy handoff --duration 2s --during reset@200ms --redis "+hostPort).Results[0])
}

func TestKilledWorkersLeaveNoWriteInDoubt(t *testing.T) {
	t.Parallel()
	r := sell(t, "--strategy atomic --clients 40 --hold 0 --duration 2s --during crash@200ms+50ms,crash@500ms+50ms "+
		"--repeat "+runs()).Results[0]
	expectVerdict(t, r, results.Safe)
	if r.Trials[0].Outcomes.Unknown < 2 {
		t.Errorf("%+v", r.Trials[0].Outcomes)
	}
}

func TestNothingOutlivesARunThatEndsInTheMiddleOfAStrike(t *testing.T) {
	t.Parallel()
	needRedis(t)
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		c := prepare(t, "--strategy lua --rate 50 --duration 1h --during pause@0+30m,failover@40m,crash@50m").start()
		c.endsWhileAWorkerIsStopped(signal, status)
	}
}

func TestTheHistoryIsSavedInOrder(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	sell(t, "--strategy lua --clients 8 --stock 3", "--history", folder)
	file, err := os.Open(filepath.Join(folder, "1-lua.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	steps := map[string]int{}
	for _, row := range rows {
		steps[row[4]]++
	}
	ordered := slices.IsSortedFunc(rows[1:],
		func(x, y []string) int { return cmp.Or(len(x[0])-len(y[0]), strings.Compare(x[0], y[0])) })
	if err != nil || !ordered || steps["arrived"] != 8 || steps["wrote"] != 3 {
		t.Errorf("%v; in order: %v; %v", err, ordered, steps)
	}
}
