package cli

import (
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
)

func TestSavingASweepTakesItsShareOfTheTimeAndKeepsUp(t *testing.T) {
	const trial, savingOneResult = 50 * time.Millisecond, 100 * time.Microsecond
	for _, trials := range []int{50, 990, 10_000} {
		s := newSaver([]outFile{{}}, &results.Run{}) // a run without trials is not really written
		now, saved := s.began, 0
		s.now = func() time.Time { return now }
		for done := 1; done <= trials; done++ {
			now = now.Add(trial)
			s.checkpoint(func() { now, saved = now.Add(time.Duration(done)*savingOneResult), done })
			if saved < done*96/100 {
				t.Fatalf("after %d trials, %d are saved", done, saved)
			}
		}
		if took, bare := now.Sub(s.began), time.Duration(trials)*trial; took > bare*115/100 {
			t.Errorf("%d trials took %v with saving, and %v without", trials, took, bare)
		}
	}
}
