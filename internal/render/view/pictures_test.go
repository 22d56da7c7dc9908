package view

import (
	"slices"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

func TestStoriesWithMostlyTheSameStepsShareATimeline(t *testing.T) {
	overlap, lost, later := runtest.PausedHolder(), runtest.PausedHolder(), runtest.PausedHolder()
	overlap.Text, lost.Text, lost.Events = "B came in", "both read 97", lost.Events[1:]
	for i := range later.Events {
		later.Events[i].AtMs += 5000
	}
	got := stories(results.Trial{Violations: []results.Violation{overlap, lost, later}})
	if len(got) != 2 || got[0].Text != "B came in; both read 97" || !slices.Equal(got[0].Events, overlap.Events) {
		t.Errorf("got %+v", got)
	}
	trace := append(slices.Clone(overlap.Events), runtest.Event(1007, "C", results.EventAcquire, ""))
	if got := stories(results.Trial{Violations: []results.Violation{overlap, lost}, Trace: trace}); len(got) != 1 || !slices.Equal(got[0].Events, trace) {
		t.Errorf("with a trace, got %+v", got)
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
