package view

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

var step = runtest.Event

func TestATimelineShadesExactlyWhereTwoHold(t *testing.T) {
	const acquire, release, killed = results.EventAcquire, results.EventRelease, results.EventKilled
	// Each step is 1 ms after the one before, unless it is simultaneous.
	steps := func(simultaneous int, words ...string) (events []results.Event) {
		for pair := range slices.Chunk(words, 2) {
			events = append(events, step(float64(min(len(events), simultaneous)), pair[0], pair[1], ""))
		}
		return events
	}
	for name, c := range map[string]struct {
		events []results.Event
		want   []int
	}{
		"one hold inside another":    {runtest.PausedHolder().Events, []int{3, 4, 5}},
		"one after another":          {steps(9, "A", acquire, "A", release, "B", acquire), nil},
		"handed over in one instant": {steps(1, "A", acquire, "B", acquire, "A", release), nil},
		"a killed holder":            {steps(9, "A", acquire, "A", killed, "B", acquire), nil},
		"a killed waiter":            {steps(9, "A", acquire, "B", killed), nil},
		"a hold from before":         {steps(9, "B", acquire, "A", release), []int{0}},
	} {
		var shaded []int
		for i, row := range timeline(results.Violation{Events: c.events}, true).Rows {
			if row.Overlap {
				shaded = append(shaded, i)
			}
		}
		if !slices.Equal(shaded, c.want) {
			t.Errorf("%s: shaded %v, want %v", name, shaded, c.want)
		}
	}
}

func TestALongTimelineKeepsTheViolationAndSaysWhatItLeftOut(t *testing.T) {
	v := runtest.PausedHolder()
	for i := range 500 {
		v.Events = append(v.Events, step(1003+float64(i)/200, string(rune('C'+i%20)), results.EventWait, ""))
	}
	drawn := timeline(v, true)
	told := strings.Join(mapped(drawn.Rows, func(row document.Moment) string { return row.Text }), "\n")
	for _, want := range []string{"A reads stock 97", "B takes the lock", "B writes stock 96", "A writes stock 96",
		"FAULT"} {
		if !strings.Contains(told, want) {
			t.Errorf("%q is not drawn", want)
		}
	}
	if !strings.Contains(drawn.Note, "of 511 steps") {
		t.Errorf("the note is %q", drawn.Note)
	}
}

func TestTheLatencyCurvePassesThroughTheTablesFigures(t *testing.T) {
	h := runtest.Histogram(100, 40*time.Millisecond)
	line := percentileCurve(h).Line
	if !slices.Contains(line, chart.Point{X: 2, Y: h.P99Ms}) || line[len(line)-1].Y != h.MaxMs {
		t.Errorf("p99 %v or the maximum %v is not on %v", h.P99Ms, h.MaxMs, line)
	}
	if !slices.IsSortedFunc(line, func(a, b chart.Point) int { return int(1000 * (a.Y - b.Y)) }) {
		t.Errorf("the curve falls: %v", line)
	}
}
