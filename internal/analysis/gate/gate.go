// Package gate judges results against the expression given to --require.
package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// A Gate is a set of requirements, all of which a result must meet.
type Gate struct {
	verdict results.Verdict
	bounds  []Bound
}

// A Bound is a requirement on one figure.
type Bound struct {
	figure.Figure
	op string
	// Value is in the figure's unit.
	Value float64
}

// Floor tells whether the figure must lie above the value.
func (b Bound) Floor() bool { return b.op[0] == '>' }

// String is such as "p99 < 50ms".
func (b Bound) String() string { return b.Name + " " + b.op + " " + b.exact(b.Value) }

// SpeedBounds are the requirements of an expression that a chart can draw as a line: those that bound a rate or a
// time from one side. A faulty expression has none, and Judge tells of it.
func SpeedBounds(expr string) []Bound {
	g, err := Parse(expr)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(g.bounds, func(b Bound) bool { return !b.IsSpeed() || b.op == "=" || b.op == "!=" })
}

// A Miss is one requirement that a result did not meet.
type Miss struct {
	// Figure is the figure's name, such as "p99", or Verdict.
	Figure string
	// Text is one line with the measured value. It does not name the result.
	Text string
}

// Verdict is the Figure of a miss that concerns the result as a whole: it has
// another verdict, is inconclusive or was not run.
const Verdict = "verdict"

// Misses judges verdicts and counts in the worst of the result's trials and the
// rest in their median. What is inconclusive or unmeasured is a miss.
func (g *Gate) Misses(result results.Result) []Miss {
	trials := result.Trials
	if result.Skipped != "" {
		return []Miss{{Verdict, "it was skipped, and so not tested: " + display.Line(result.Skipped)}}
	}
	if len(trials) > 0 { // under check there are none
		result.Verdict = results.WorstTrial(trials).Verdict
	}
	var misses []Miss
	void := slices.IndexFunc(trials, func(t results.Trial) bool { return t.Verdict == results.Inconclusive })
	switch {
	case result.Verdict == "":
		return []Miss{{Verdict, "no trial finished, so nothing was measured"}}
	case g.verdict != "" && result.Verdict != g.verdict:
		text := fmt.Sprintf("the verdict is %s, but must be %s", result.Verdict, g.verdict)
		misses = []Miss{{Verdict, withEvidence(text, Evidence(&result))}}
	case void >= 0:
		const text = "a trial is inconclusive, and that never passes"
		misses = []Miss{{Verdict, withEvidence(text, trials[void].Evidence)}}
	}
	for _, b := range g.bounds {
		found := b.miss(trials)
		if found == "" {
			continue
		}
		text := fmt.Sprintf("%s %s, but must be %s%s", b.Name, found, comparisonWords[b.op], b.exact(b.Value))
		if b.IsSpeed() && WasBusy(&result) {
			text += busyMachine
		}
		misses = append(misses, Miss{b.Name, text})
	}
	return misses
}

const busyMachine = ". That is inconclusive, because other programs kept this machine busy"

// WasBusy tells whether other programs slowed one of a result's trials.
func WasBusy(r *results.Result) bool {
	return slices.ContainsFunc(r.Trials, func(t results.Trial) bool { return t.MachineBusy })
}

var comparisonWords = map[string]string{
	"<":  "below ",
	"<=": "at most ",
	">":  "above ",
	">=": "at least ",
	"=":  "",
	"!=": "other than ",
}

// Names tells whether a requirement bounds the figure of that name.
func (g *Gate) Names(name string) bool {
	return slices.ContainsFunc(g.bounds, func(b Bound) bool { return b.Name == name })
}

// NamesSpeed tells whether a requirement bounds a rate or a time.
func (g *Gate) NamesSpeed() bool {
	return slices.ContainsFunc(g.bounds, Bound.IsSpeed)
}

// miss says what was found in place of what the bound asks, or nothing if it holds.
func (b Bound) miss(trials []results.Trial) string {
	values := b.Values(trials)
	among := "the worst"
	if len(values) < max(1, len(trials)) {
		return "was not measured"
	}
	if slices.Contains(values, figure.Never) { // in whichever trial: a median would hide it
		return "is never"
	}
	if b.Unit != described.Count {
		values = []float64{stats.Median(values)}
		among = "the median"
	}
	values = slices.DeleteFunc(values, func(v float64) bool { return comparisons[b.op](v, b.Value) })
	if len(values) == 0 {
		return ""
	}
	furthest := slices.MaxFunc(values, func(x, y float64) int { return int(math.Abs(x-b.Value) - math.Abs(y-b.Value)) })
	spelt := b.Spell(furthest)
	if furthest != b.Value && spelt == b.Spell(b.Value) {
		spelt = b.exact(furthest) // rounded, it would seem to meet the bound
	}
	if len(trials) > 1 {
		return fmt.Sprintf("is %s in %s of %d trials", spelt, among, len(trials))
	}
	return "is " + spelt
}

func (b Bound) exact(v float64) string {
	switch b.Unit {
	case described.Milliseconds:
		return display.ExactMs(v)
	case described.Seconds:
		return display.Exact(v) + "s"
	}
	return display.Exact(v)
}

func withEvidence(text, evidence string) string {
	return display.Join(": ", text, display.Line(evidence))
}
