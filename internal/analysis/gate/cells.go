package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// A Decision is what a gate made of a cell.
type Decision int

// The outcomes. Only Missed fails a gate.
const (
	Ungated       Decision = iota // nothing was asked of it
	NotApplicable                 // the strategy has no part that the fault could strike
	Passed
	Missed
)

// A Cell is one thing that a gate judges.
type Cell struct {
	// Experiment is empty outside a plan, and Under is a fault or a promise.
	Experiment, Strategy, Under string
	// Name tells it from the experiment's other cells.
	Name     string
	Decision Decision
	// Reasons say why it was missed or does not apply, a line each.
	Reasons []string
	// Expected is a plan's verdict or status, if any. Found is the run's, or one of
	// "skipped", "not_applicable" and "not run".
	Expected, Found string
	// Evidence says what led to a verdict or status that is not the best.
	Evidence string
	// Unfinished marks what an error or an interrupt kept from running.
	Unfinished bool
	// Result is nil where there is none to judge.
	Result *results.Result
}

// Untested tells whether the cell could have had a verdict, and has none.
func (c Cell) Untested() bool { return c.Found == foundSkipped || c.Found == foundNotRun }

const foundSkipped, foundNotRun = "skipped", "not run"

// DoesNotApply tells whether a result was skipped because the strategy has no part that
// the fault could strike. Any other skip means "not tested", which is never a pass.
func DoesNotApply(r *results.Result) bool {
	return r.Skipped != "" && r.Inapplicable
}

// Found is a result's verdict, or else why it has none.
func Found(r *results.Result) string {
	switch {
	case DoesNotApply(r):
		return string(results.StatusNotApplicable)
	case r.Skipped != "":
		return foundSkipped
	}
	return cmp.Or(string(r.Verdict), foundNotRun)
}

// Cells are a gate's whole judgement.
type Cells []Cell

// Misses has a line for each way in which the gate was missed.
func (cells Cells) Misses() (lines []string) {
	for _, c := range cells {
		if c.Decision == Missed {
			for _, reason := range c.Reasons {
				lines = append(lines, display.Join(": ", display.Line(c.Experiment), c.Name, reason))
			}
		}
	}
	return lines
}

// Count is the number of cells with the decision.
func (cells Cells) Count(decision Decision) (n int) {
	for _, c := range cells {
		if c.Decision == decision {
			n++
		}
	}
	return n
}

// Tally is such as "9 passed, 1 missed, 2 not applicable", and empty without a gate.
func (cells Cells) Tally() string {
	if cells.Count(Ungated) == len(cells) {
		return ""
	}
	tally := fmt.Sprintf("%d passed", cells.Count(Passed))
	add := func(format string, n int) {
		if n > 0 {
			tally += fmt.Sprintf(format, n)
		}
	}
	untested := slices.DeleteFunc(slices.Clone(cells), func(c Cell) bool { return !c.Untested() })
	add(", %d missed", cells.Count(Missed))
	add(" (%d not tested)", untested.Count(Missed))
	add(", %d not applicable", cells.Count(NotApplicable))
	return tally
}
