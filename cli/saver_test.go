package cli

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockbench/lockbench/results"
)

func TestSavingASweepTakesItsShareOfTheTimeAndKeepsUp(t *testing.T) {
	const trial, savingOneResult = 50 * time.Millisecond, 100 * time.Microsecond
	for _, trials := range []int{50, 990, 10_000} {
		synctest.Test(t, func(t *testing.T) {
			s := newSaver([]outFile{{}}, &results.Run{}) // a run without trials is not really written
			saved := 0
			for done := 1; done <= trials; done++ {
				time.Sleep(trial)
				s.checkpoint(func() {
					time.Sleep(time.Duration(done) * savingOneResult)
					saved = done
				})
				if saved < done*96/100 {
					t.Fatalf("after %d trials, %d are saved", done, saved)
				}
			}
			if took, bare := time.Since(s.began), time.Duration(trials)*trial; took > bare*115/100 {
				t.Errorf("%d trials took %v with saving, and %v without", trials, took, bare)
			}
		})
	}
}
