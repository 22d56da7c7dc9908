package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// turn is a hold that sells, and whose release reports so.
func (h *history) turn(buyer int, from, to float64, fence, released int64) {
	h.add(buyer, 0, workload.Arrived, start)
	h.add(buyer, from, workload.Acquired, fence)
	h.add(buyer, to, workload.Releasing, 0)
	h.add(buyer, to, workload.Released, released)
	h.add(buyer, to, workload.Answered, int64(workload.Sold))
}

func TestEachWarningFollowsFromItsOwnEvidence(t *testing.T) {
	turns := func(grants []float64, length float64, fence, released int64) (h history) {
		for buyer, at := range grants {
			h.turn(buyer, at, at+length, fence, released)
		}
		return h
	}
	for name, c := range map[string]struct {
		history history
		want    string
	}{
		"a sound lock": {turns([]float64{1, 5, 9, 13}, 2, noFence, workload.ReleasedOwn), ""},
		"never unlocks": {turns([]float64{1, 1001, 2001, 3001}, 2, noFence, workload.ReleasedOwn),
			"frees nothing"},
		"one lost wake-up": {turns([]float64{1, 5, 9, 1009}, 2, noFence, workload.ReleasedOwn),
			"missed its wake-up"},
		"holds beyond a lease": {turns([]float64{1, 1201, 2401, 3601}, 1199, noFence, workload.ReleasedLost),
			"raise --ttl"},
		"a lock that vanishes": {turns([]float64{1, 5, 9, 13}, 2, noFence, workload.ReleasedLost),
			"well within its lease"},
		"a fence that is not": {turns([]float64{1, 5, 9, 13}, 2, ignoredFence, workload.ReleasedOwn), "set Fenced"},
	} {
		warnings := c.history.audit(lockedSale(), rightCount(4)).Warnings
		if len(warnings) != min(1, len(c.want)) || !strings.Contains(strings.Join(warnings, ""), c.want) {
			t.Errorf("%s: %q", name, warnings)
		}
	}
}

func TestALongerWaitIsAdvisedOnlyToThoseWhoseWaitRanOut(t *testing.T) {
	for wait, advised := range map[time.Duration]bool{time.Second: true, time.Minute: false} {
		setup := lockedSale()
		setup.Duration = time.Second
		setup.Wait = wait
		var h history
		h.hold(0, 1, 900, workload.Sold)
		h.attempt(1, 0, 1000, workload.GaveUp)
		warnings := h.audit(setup, rightCount(1)).Warnings
		if len(warnings) != 1 || strings.Contains(warnings[0], "raise --wait") != advised {
			t.Errorf("--wait %s: %q", wait, warnings)
		}
	}
}

func TestALockThatMostlyFailsIsNotSafe(t *testing.T) {
	for failures, want := range map[int]results.Verdict{1: results.Safe, 19: results.Inconclusive} {
		var h history
		h.hold(0, 1, 2, workload.Sold)
		for buyer := range failures {
			h.attempt(buyer+1, 0, 3, workload.Failed)
		}
		trial := h.audit(lockedSale(), rightCount(1)).Trial
		if trial.Verdict != want {
			t.Errorf("%d failures: %s: %s", failures, trial.Verdict, trial.Evidence)
		}
	}
}

func TestAnUnansweredWriteIsLookedUpAndHidesNoOversell(t *testing.T) {
	for name, c := range map[string]struct {
		stored []bool
		count  workload.ItemCount
		want   results.Verdict
	}{
		"found":                    {[]bool{true}, rightCount(2), results.Safe},
		"not found":                {[]bool{false}, rightCount(1), results.Safe},
		"not found, yet an order":  {[]bool{false}, rightCount(2), results.Unsafe},
		"not looked up":            {nil, rightCount(2), results.Inconclusive},
		"not looked up, but wrong": {nil, workload.ItemCount{Stock: 9, Orders: 2}, results.Unsafe},
	} {
		var h history
		h.hold(0, 1, 2, workload.Sold)
		h.add(1, 0, Numbered, 1)
		h.hold(1, 3, 4, workload.Unknown)
		a := h.observe(lockedSale())
		after := a.Ending(a.now, func(int32, int64) string { return "id" })
		after.Counts = []workload.ItemCount{c.count}
		after.Stored = c.stored
		trial := a.Finish(after).Trial
		if trial.Verdict != c.want || len(after.Unclear) != 1 {
			t.Errorf("%s: %s: %s", name, trial.Verdict, trial.Evidence)
		}
	}
}

func TestACrowdTooBusyToTakeTheLockIsNotCalledStuck(t *testing.T) {
	for cores, want := range map[float64]results.Verdict{0.05: results.Stuck, 1.2: results.Inconclusive} {
		var h history
		h.hold(0, 1, 2, workload.Sold)
		for buyer := range 200 {
			h.attempt(buyer+1, 0, 3000, workload.GaveUp)
		}
		a := h.observe(lockedSale())
		trial := a.Finish(Ending{End: a.now, Counts: []workload.ItemCount{rightCount(1)}, WorkerCores: cores}).Trial
		if trial.Verdict != want {
			t.Errorf("%v cores: %s: %s", cores, trial.Verdict, trial.Evidence)
		}
	}
}

func TestNoBuyerIsCalledI(t *testing.T) {
	names := map[string]bool{}
	for number := range int64(1000) {
		names[(&attempt{number: number}).name()] = true
	}
	if names["I"] || len(names) != 1000 {
		t.Errorf("%d names, with I: %v", len(names), names["I"])
	}
}
