package gate

import (
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// An Outcome is what a gate made of a cell.
type Outcome int

// The outcomes. Only Missed fails a gate.
const (
	Ungated       Outcome = iota // nothing was asked of it
	NotApplicable                // no server or flag would let it run
	Passed
	Missed
)

// A Cell is one thing that a gate judges.
type Cell struct {
	// Experiment is empty outside a plan, and Under is a fault or a promise.
	Experiment, Strategy, Under string
	// Name tells it from the experiment's other cells.
	Name    string
	Outcome Outcome
	// Reasons say why it was missed or does not apply, a line each.
	Reasons []string
	// Expected is a plan's verdict or status, if any. Found is the run's, or one of
	// "skipped", "not_applicable" and "not run".
	Expected, Found string
	// Result is nil where there is none to judge.
	Result *results.Result
}

// Title names the cell within a whole plan.
func (c Cell) Title() string {
	if c.Experiment == "" {
		return c.Name
	}
	return display.Line(c.Experiment) + ": " + c.Name
}

// Cells are a gate's whole judgement.
type Cells []Cell

// Misses has a line for each way in which the gate was missed.
func (cells Cells) Misses() (lines []string) {
	for _, c := range cells {
		if c.Outcome == Missed {
			for _, reason := range c.Reasons {
				lines = append(lines, c.Title()+": "+reason)
			}
		}
	}
	return lines
}

// Count is the number of cells with the outcome.
func (cells Cells) Count(outcome Outcome) (n int) {
	for _, c := range cells {
		if c.Outcome == outcome {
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
	parts := []string{fmt.Sprintf("%d passed", cells.Count(Passed))}
	if n := cells.Count(Missed); n > 0 {
		parts = append(parts, fmt.Sprintf("%d missed", n))
	}
	if n := cells.Count(NotApplicable); n > 0 {
		parts = append(parts, fmt.Sprintf("%d not applicable", n))
	}
	return strings.Join(parts, ", ")
}
