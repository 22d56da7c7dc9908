package strategies

import (
	"errors"
	"testing"
	"time"
)

func TestPausesDoubleUpToTheMaximumAndAreJittered(t *testing.T) {
	retry := Retry{Min: 2 * time.Millisecond, Max: 250 * time.Millisecond}
	for refusals, step := range map[int]time.Duration{1: retry.Min, 3: 4 * retry.Min, 1000: retry.Max} {
		seen := map[time.Duration]bool{}
		for range 100 {
			pause := retry.Pause(refusals)
			seen[pause] = true
			if pause < step/2 || pause > step {
				t.Fatalf("after %d refusals: %s", refusals, pause)
			}
		}
		if len(seen) < 50 {
			t.Errorf("after %d refusals there are only %d different pauses", refusals, len(seen))
		}
	}
}

func TestNoWaitMeansOneTry(t *testing.T) {
	tries := 0
	err := Retry{Min: time.Hour}.Poll(t.Context(), Request{}, func() (bool, error) { tries++; return false, nil })
	if tries != 1 || !errors.Is(err, ErrNotAcquired) {
		t.Errorf("%d tries, %v", tries, err)
	}
}
