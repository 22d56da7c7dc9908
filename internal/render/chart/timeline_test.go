package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

var step = runtest.Event

func TestATimelineShadesExactlyWhereTwoHold(t *testing.T) {
	const acquire, release, killed = results.EventAcquire, results.EventRelease, results.EventKilled
	for _, c := range []struct {
		name   string
		events []results.Event
		want   []stretch
	}{
		{"one hold inside another", runtest.PausedHolder().Events, []stretch{{from: 3, to: 6}}},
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
	v := runtest.PausedHolder()
	for i := range 500 {
		v.Events = append(v.Events, step(1003+float64(i)/200, string(rune('C'+i%20)), results.EventWait, ""))
	}
	drawn := Timeline(v, true)
	for _, want := range []string{"A reads stock 97", "B takes the lock", "B writes stock 96", "A writes stock 96", "FAULT"} {
		if !strings.Contains(string(drawn.SVG), want) {
			t.Errorf("%q is not drawn", want)
		}
	}
	if !strings.Contains(drawn.Note, "of 511 steps") {
		t.Errorf("the note is %q", drawn.Note)
	}
}

func TestThinningKeepsAStallOfOneSecondInTenMinutes(t *testing.T) {
	line := make([]Point, 600)
	for i := range line {
		line[i] = Point{X: float64(i), Y: 100}
	}
	line[317].Y = 0
	if got := thinned(line); len(got) > maxPoints+4 || !slices.Contains(got, line[317]) {
		t.Errorf("got %d points, and the stall: %v", len(got), slices.Contains(got, line[317]))
	}
}
