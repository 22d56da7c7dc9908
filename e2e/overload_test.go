package e2e

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
)

func TestRetriesTurnASurgeIntoAnOutage(t *testing.T) {
	t.Parallel()
	// The design serves 200 buyers a second, and gets 80. With three retries each, it gets 320.
	const storm = "--strategy atomic --procs 1 --threads 10 --hold 50ms --rate 80 --arrivals even --duration 6s " +
		"--during surge@1s+1s --surge 5 --patience 500ms --out run.json --out run.html --retries "
	var both sync.WaitGroup // they mostly wait
	both.Go(func() {
		t.Run("without retries", func(t *testing.T) {
			trial := prepare(t, storm+"0").exits(0).saved("run.json").Results[0].Trials[0]
			if trial.Attempts != 80*5+400 || trial.Retries != 0 || trial.Abandoned == 0 ||
				*trial.GoodputPerSec >= trial.AnswersPerSec {
				t.Errorf("%d attempts, %d retries, %d abandoned, goodput %v", trial.Attempts, trial.Retries,
					trial.Abandoned, *trial.GoodputPerSec)
			}
			if surge := trial.Struck[0]; surge.RecoveredMs == nil || *surge.RecoveredMs < 1000 {
				t.Errorf("got %+v", surge)
			}
		})
	})
	both.Go(func() {
		t.Run("with retries", func(t *testing.T) {
			c := prepare(t, storm+"3 --require recovered<1m").exits(1)
			trial := c.saved("run.json").Results[0].Trials[0]
			if trial.Verdict != results.Safe || trial.Attempts-trial.Retries != 80*5+400 || *trial.Duplicates != 0 ||
				trial.Outcomes.Limit == 0 {
				t.Errorf("%s: %d attempts, %d retries, %+v", trial.Verdict, trial.Attempts, trial.Retries,
					trial.Outcomes)
			}
			expectText(t, c.stdout.String(), "retries kept it overloaded", "goodput")
			page, _ := os.ReadFile(filepath.Join(c.Dir, "run.html"))
			expectText(t, string(page), "Goodput, and the offered load")
		})
	})
	both.Wait()
}

func TestARetryIsASecondOrderUnlessThePersonIsChecked(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"--clients 20 --ramp 100ms --arrivals spike", "--rate 100 --duration 300ms",
		"--clients 4 --duration 300ms"} {
		for _, checks := range []bool{false, true} {
			// Every answer comes too late, though the purchase was made at once.
			shop := (&testShop{units: 15, twice: !checks, work: 60 * time.Millisecond}).open(t)
			trial := sell(t, load+" --patience 20ms --retries 1",
				shop.flags("list-orders", "count-stock", "count-pending")...).Results[0].Trials[0]
			if (*trial.Duplicates == 0) != checks || (trial.Verdict == results.Safe) != checks || trial.Retries == 0 ||
				*trial.GoodputPerSec != 0 {
				t.Errorf("%s, checks %v: %s (%s), %d duplicates, %d retries", load, checks, trial.Verdict,
					trial.Evidence, *trial.Duplicates, trial.Retries)
			}
		}
	}
}

func TestABuyerRetriesAfterAnError(t *testing.T) {
	t.Parallel()
	shop := (&testShop{units: 10, hangsUpOn: "1", idempotent: true}).open(t)
	trial := sell(t, "--clients 20 --retries 3",
		shop.flags("list-orders", "count-stock", "count-pending")...).Results[0].Trials[0]
	if trial.Attempts != 23 || trial.Retries != 3 || trial.Outcomes.Unknown != 4 || *trial.Duplicates != 0 {
		t.Errorf("%d attempts, %d retries, %+v", trial.Attempts, trial.Retries, trial.Outcomes)
	}
}
