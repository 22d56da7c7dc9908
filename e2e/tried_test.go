package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
)

func TestAShopThatNeverChecksThePersonIsNeverSafe(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"--clicks 2", "--patience 20ms --retries 1"} {
		shop := (&testShop{units: 10, twice: true, work: 60 * time.Millisecond}).open(t)
		flags := shop.flags("list-orders", "count-stock", "count-pending")
		trial := sell(t, "--clients 100 "+load, flags...).Results[0].Trials[0]
		if trial.Verdict != results.Unsafe {
			expectText(t, string(trial.Verdict)+": "+trial.Evidence, "inconclusive",
				"asked again while units were left")
		}
	}
}

func TestTheSmallestShareCancelsAnOrder(t *testing.T) {
	t.Parallel()
	shop := (&checkoutShop{keepsUnit: true}).open(t)
	r := sell(t, "--clients 8 --stock 2 --cancel 1%", shop.flags(t)...).Results[0]
	expectVerdict(t, r, results.Unsafe)
	if cancels := shop.count("/cancel"); cancels != 1 {
		t.Errorf("%d cancels", cancels)
	}
}

func TestASteadySaleAsksOnlyForTheStockThatItNeeds(t *testing.T) {
	t.Parallel()
	shop := (&testShop{units: 1000}).open(t)
	folder := t.TempDir()
	flags := append(shop.flags("count-stock", "count-pending"), "--before", "mkdir '"+folder+"/{stock}'")
	trial := sell(t, "--rate 100 --duration 250ms --warmup 0", flags...).Results[0].Trials[0]
	if _, err := os.Stat(filepath.Join(folder, "150")); err != nil {
		t.Error(err)
	}
	if trial.Verdict == results.Safe {
		expectText(t, trial.Evidence, "the orders were not looked at")
	}
	share := trial.OtherCPUShare
	if runtime.GOOS == "linux" && (share == nil || *share < 0 || *share > 1) {
		t.Errorf("other_cpu_share is %v", share)
	}
}
