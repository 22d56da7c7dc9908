package htmlpage

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/plotter"

	"github.com/lockbench/lockbench/results"
)

func TestATimelineShadesExactlyWhereTwoHold(t *testing.T) {
	const acquire, release, killed = results.EventAcquire, results.EventRelease, results.EventKilled
	for _, c := range []struct {
		name   string
		events []results.Event
		want   []stretch
	}{
		{"one hold inside another", pausedHolder().Events, []stretch{{from: 3, to: 6}}},
		{"one after another", []results.Event{step(1, "A", acquire, ""), step(2, "A", release, ""), step(3, "B", acquire, "")}, nil},
		{"handed over in one instant", []results.Event{step(1, "A", acquire, ""), step(2, "B", acquire, ""), step(2, "A", release, "")}, nil},
		{"a killed holder", []results.Event{step(1, "A", acquire, ""), step(2, "A", killed, ""), step(3, "B", acquire, "")}, nil},
		{"a killed waiter", []results.Event{step(1, "A", acquire, ""), step(2, "B", killed, "")}, nil},
		{"a hold from before the first step", []results.Event{step(1, "B", acquire, ""), step(2, "A", release, "")}, []stretch{{from: 0, to: 1}}},
	} {
		line := newTimeline(c.events, 0)
		if line.findOverlaps(); !slices.Equal(line.overlaps, c.want) {
			t.Errorf("%s: shaded %v, want %v", c.name, line.overlaps, c.want)
		}
	}
}

func TestALongTimelineKeepsTheViolationAndSaysWhatItLeftOut(t *testing.T) {
	v := pausedHolder()
	for i := range 500 {
		v.Events = append(v.Events, step(1003+float64(i)/200, string(rune('C'+i%20)), results.EventWait, ""))
	}
	drawn := drawTimeline(v, true)
	wantAll(t, string(drawn.SVG), "A reads stock 97", "B takes the lock", "B writes stock 96", "A writes stock 96", "FAULT")
	if !strings.Contains(drawn.Note, "of 511 steps") {
		t.Errorf("the note is %q", drawn.Note)
	}
}

func TestViolationsWithTheSameStepsShareATimeline(t *testing.T) {
	overlap, lost, other := pausedHolder(), pausedHolder(), pausedHolder()
	overlap.Text, lost.Text, other.Events = "B came in", "both read 97", other.Events[1:]
	got := stories(results.Trial{Violations: []results.Violation{overlap, lost, other}})
	if len(got) != 2 || got[0].Text != "B came in; both read 97" {
		t.Errorf("got %+v", got)
	}
}

func TestThinningKeepsAStallOfOneSecondInTenMinutes(t *testing.T) {
	line := make(plotter.XYs, 600)
	for i := range line {
		line[i] = plotter.XY{X: float64(i), Y: 100}
	}
	line[317].Y = 0
	if got := thinned(line); len(got) > maxPoints+4 || !slices.Contains(got, line[317]) {
		t.Errorf("got %d points, and the stall: %v", len(got), slices.Contains(got, line[317]))
	}
}

func TestTheLatencyCurvePassesThroughTheTablesFigures(t *testing.T) {
	h := histogram(40, 100)
	line := percentileCurve(h).line
	if !slices.Contains(line, plotter.XY{X: 2, Y: h.P99Ms}) || line[len(line)-1].Y != h.MaxMs {
		t.Errorf("p99 %v or the maximum %v is not on %v", h.P99Ms, h.MaxMs, line)
	}
	if !slices.IsSortedFunc(line, func(a, b plotter.XY) int { return int(1000 * (a.Y - b.Y)) }) {
		t.Errorf("the curve falls: %v", line)
	}
}
