package audit

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"pgregory.net/rapid"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	os.Exit(m.Run())
}

type lockCall struct {
	owner   int
	acquire bool
}

// mutex is a lock's specification. Its state is the holder, or -1.
var mutex = porcupine.Model{
	Init: func() any { return -1 },
	Step: func(holder, input, _ any) (bool, any) {
		call := input.(lockCall)
		if call.acquire {
			return holder == -1, call.owner
		}
		return holder == call.owner, -1
	},
}

func TestOverlapsAgreeWithPorcupine(t *testing.T) {
	seen := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		var h history
		var operations []porcupine.Operation
		var begins, ends []int
		// Few distinct times, so that holds often touch.
		for buyer := range rapid.IntRange(1, 5).Draw(t, "holds") {
			from := rapid.IntRange(1, 30).Draw(t, "from")
			to := from + rapid.IntRange(1, 6).Draw(t, "length")
			h.hold(buyer, float64(from), float64(to), workload.SoldOut)
			begins = append(begins, from)
			ends = append(ends, to)
			// Both calls take time outside the hold; a release may take as long as it likes.
			operations = append(operations,
				porcupine.Operation{Input: lockCall{buyer, true}, Call: 0, Return: int64(from)},
				porcupine.Operation{Input: lockCall{buyer, false}, Call: int64(to), Return: 100})
		}
		got := h.observe(lockedSale()).overlaps

		exclusive := porcupine.CheckOperations(mutex, operations)
		seen[exclusive]++
		if exclusive != (got == 0) {
			t.Fatalf("the audit counts %d overlaps, and porcupine says exclusive=%v", got, exclusive)
		}
		var want int64
		for later := range begins {
			for other := range begins {
				began := begins[other] < begins[later] || begins[other] == begins[later] && other < later
				if began && ends[other] > begins[later] {
					want++
					break
				}
			}
		}
		if got != want {
			t.Fatalf("overlaps = %d, want %d", got, want)
		}
	})
	if seen[true] < 20 || seen[false] < 20 {
		t.Errorf("the histories are one-sided: %v", seen)
	}
}

func TestAcrossHostsOnlyAnOverlapBeyondTheClockErrorCounts(t *testing.T) {
	setup := lockedSale()
	setup.ClockErrors = []time.Duration{time.Millisecond, time.Millisecond}
	for name, c := range map[string]struct {
		from, to float64
		want     int64
	}{
		"a hand-over that looks early":    {18.5, 30, 0},
		"a hold that may have been first": {10.5, 11.5, 0},
		"beyond both errors":              {17.5, 30, 1},
		"short, and deep inside":          {15, 15.1, 1},
	} {
		var h history
		h.hold(0, 10, 20, workload.Sold)
		h.hold(1, c.from, c.to, workload.SoldOut)
		got := *h.audit(setup, rightCount(1)).Overlaps
		if got != c.want {
			t.Errorf("%s: %d overlaps, want %d", name, got, c.want)
		}
	}
}

func TestAKilledHoldersHoldEndsAtItsLastSignOfLife(t *testing.T) {
	var h history
	h.add(0, 0, Numbered, 1)
	h.add(0, 0, workload.Arrived, start)
	h.add(0, 1, workload.Acquired, -1)
	h.add(0, 5, Died, 0)
	h.hold(1, 900, 901, workload.Sold)
	trial := h.observe(lockedSale()).Finish(Ending{Counts: []workload.ItemCount{rightCount(1)},
		Stored: []bool{false}}).Trial
	if trial.Verdict != results.Safe || trial.Outcomes.Unknown != 1 || trial.Attempts != 2 {
		t.Errorf("got %s (%s) with %+v", trial.Verdict, trial.Evidence, trial.Outcomes)
	}
}

func TestTheMergerOrdersStreamsHoweverTheyAreBatched(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const streams = 3
		var m Merger
		all := [streams]*Stream{m.Grow(), m.Grow(), m.Grow()}
		var clocks [streams]int64
		var got []Event
		observe := func(e Event) { got = append(got, e) }
		sent := 0
		for range rapid.IntRange(0, 30).Draw(t, "batches") {
			stream := rapid.IntRange(0, streams-1).Draw(t, "stream")
			var batch []Event
			for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, 5), 0, 4).Draw(t, "gaps") {
				clocks[stream] += gap
				batch = append(batch, Event{At: clocks[stream]})
			}
			sent += len(batch)
			all[stream].Add(batch, clocks[stream])
			m.Drain(observe)
		}
		for stream := range streams {
			all[stream].Add(nil, Ended)
		}
		m.Drain(observe)
		if len(got) != sent || !slices.IsSortedFunc(got, func(x, y Event) int { return cmp.Compare(x.At, y.At) }) {
			t.Fatalf("sent %d, got %v", sent, got)
		}
	})
}

func TestAWorkerThatIsKilledBetweenAnyTwoEventsLeavesNoAttemptThatCannotBeLookedUp(t *testing.T) {
	for recorded := range 3 {
		var h history
		for _, step := range []workload.Step{Numbered, workload.Arrived}[:recorded] {
			h.add(0, 0, step, start)
		}
		h.add(0, 5, Died, 0)
		a := h.observe(lockedSale())
		unclear := a.Ending(a.now, func(int32, int64) string { return "id" }).Unclear
		if want := recorded / 2; len(unclear) != want || a.told().Unknown != int64(want) {
			t.Errorf("after %d events, %d are unknown and %v looked up", recorded, a.told().Unknown, unclear)
		}
	}
}
