package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxLanes = 6
	maxSteps = 40
)

func isIncidental(e results.Event) bool {
	return e.Step == results.EventArrive || e.Step == results.EventWait || e.Step == results.EventAnswer
}

func buyerOf(e results.Event) string { return e.Buyer }

// timeline keeps the buyers and the steps nearest to a violation. Where there are too many, the
// incidental steps go first. It shades overlaps only if asked to: the audit finds them, and a
// picture of some of the steps must not add any.
func timeline(story results.Violation, shade bool) document.Timeline {
	nearest := sortedBy(story.Events, func(e results.Event) float64 { return math.Abs(e.AtMs - story.AtMs) })
	essential := except(nearest, isIncidental)
	buyers := first(maxLanes, distinct(mapped(slices.Concat(essential, nearest), buyerOf)))
	crowded := len(nearest) > maxSteps && len(essential) > 0
	events := where(story.Events, func(e results.Event) bool {
		return (e.Buyer == "" || slices.Contains(buyers, e.Buyer)) && (!crowded || !isIncidental(e))
	})
	events = sortedBy(events, func(e results.Event) float64 { return e.AtMs })

	t := document.Timeline{Caption: story.Text}
	var holding []bool
	for _, own := range grouped(events, buyerOf) {
		if own[0].Buyer != "" {
			t.Lanes = append(t.Lanes, own[0])
			holding = append(holding, heldFromTheStart(own))
		}
	}
	for i, e := range events {
		row := document.Moment{Event: e, Time: decimals(2)(e.AtMs), Text: tell(e), Before: slices.Clone(holding)}
		lane := slices.Index(mapped(t.Lanes, buyerOf), e.Buyer)
		holds, changes := holdsAfter[e.Step]
		if changes && lane >= 0 {
			holding[lane] = holds
		}
		row.After = slices.Clone(holding)
		holders := len(without(holding, false))
		handedOver := i+1 < len(events) && events[i+1].AtMs == e.AtMs
		row.Overlap = shade && holders > 1 && !handedOver
		t.Rows = append(t.Rows, row)
	}
	before := len(where(events, func(e results.Event) bool { return e.AtMs < story.AtMs }))
	t.Rows = first(maxSteps, t.Rows[max(0, min(before-maxSteps/2, len(events)-maxSteps)):])
	_, t.Note = display.FirstOf(story.Events, len(t.Rows), "steps")
	return t
}

// holdsAfter has the steps that begin or end a hold.
var holdsAfter = map[string]bool{results.EventAcquire: true, results.EventRelease: false, results.EventKilled: false}

// heldFromTheStart tells whether a buyer's steps show the end of a hold, but not its beginning.
func heldFromTheStart(own []results.Event) bool {
	for _, e := range own {
		if _, changes := holdsAfter[e.Step]; changes {
			return e.Step == results.EventRelease // a waiter is killed without a hold
		}
	}
	return false
}

var verbs = map[string]string{
	results.EventArrive:   "arrives",
	results.EventWait:     "waits",
	results.EventAcquire:  "takes the lock",
	results.EventRead:     "reads",
	results.EventWrite:    "writes",
	results.EventRefused:  "is refused",
	results.EventReenter:  "tries to re-enter",
	results.EventRelease:  "releases",
	results.EventReleased: "has released",
	results.EventAnswer:   "is told",
	results.EventKilled:   "is killed",
	results.EventFault:    "FAULT",
}

// tell puts a step into words.
func tell(e results.Event) string {
	deed := sentences(display.Clip(e.Buyer, 12), cmp.Or(verbs[e.Step], e.Step))
	separator := either(e.Step == results.EventRead || e.Step == results.EventWrite, " ", ": ")
	return display.Clip(display.Join(separator, deed, e.Result), 160)
}

// traces tell each traced trial step by step, and then what went wrong in it.
func (v *view) traces() block {
	var blocks []block
	for _, r := range v.all {
		for i, t := range r.Trials {
			if len(t.Trace) == 0 || len(t.Exchanges) > 0 {
				continue
			}
			wrong := mapped(t.Violations, func(v results.Violation) document.Item {
				return document.Item{About: eventTime(v.AtMs), Text: v.Text}
			})
			steps := newTable("Step by step: "+v.names.Name(r)+whichTrial(r, i),
				numberColumns("time", "process"), wordColumns("buyer", "step", "result"))
			steps.Rows = mapped(t.Trace, eventRow)
			steps.Keys = 3
			blocks = append(blocks, steps, document.List{Title: "What went wrong", Items: wrong})
		}
	}
	return group(blocks...)
}

func whichTrial(r *result, index int) string {
	return whenf(len(r.Trials) > 1, ", trial %d", index+1)
}

func eventRow(e results.Event) []document.Cell {
	process := either(e.Process > 0, whole(e.Process), document.Absent)
	return document.Cells(eventTime(e.AtMs), process, cmp.Or(e.Buyer, document.Absent), e.Step, e.Result)
}

// eventTime keeps one unit and the digits that put steps in order.
func eventTime(ms float64) string { return decimals(2)(ms) + "ms" }
