// Package gate judges results against the expression given to --require.
package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// A Gate is a set of requirements, all of which a result must meet.
type Gate struct {
	verdict results.Verdict
	bounds  []bound
}

type bound struct {
	figure figure.Figure
	op     string
	limit  float64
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
	worst := results.WorstTrial(trials).Verdict
	if len(trials) == 0 { // as under check
		worst = result.Verdict
	}
	var misses []Miss
	void := slices.IndexFunc(trials, func(t results.Trial) bool { return t.Verdict == results.Inconclusive })
	result.Verdict = worst
	switch {
	case worst == "":
		return []Miss{{Verdict, "no trial finished, so nothing was measured"}}
	case g.verdict != "" && worst != g.verdict:
		text := fmt.Sprintf("the verdict is %s, but must be %s", worst, g.verdict)
		misses = append(misses, Miss{Verdict, withEvidence(text, Evidence(&result))})
	case void >= 0:
		misses = append(misses,
			Miss{Verdict, withEvidence("a trial is inconclusive, and that never passes", trials[void].Evidence)})
	}
	for _, b := range g.bounds {
		found := b.miss(trials)
		if found == "" {
			continue
		}
		text := fmt.Sprintf("%s %s, but must be %s%s", b.figure.Name, found, comparisonWords[b.op], b.exact(b.limit))
		if b.figure.IsSpeed() && WasBusy(&result) {
			text += busyMachine
		}
		misses = append(misses, Miss{b.figure.Name, text})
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

// Names tells whether a requirement bounds the figure. A verdict such as "safe"
// counts as a name too.
func (g *Gate) Names(name string) bool {
	f, err := figure.Lookup(name)
	if err != nil {
		return g.verdict != "" && (name == Verdict || name == string(g.verdict))
	}
	return slices.ContainsFunc(g.bounds, func(b bound) bool { return b.figure.Name == f.Name })
}

// NamesSpeed tells whether a requirement bounds a rate or a time.
func (g *Gate) NamesSpeed() bool {
	return slices.ContainsFunc(g.bounds, func(b bound) bool { return b.figure.IsSpeed() })
}

// miss says what was found in place of what the bound asks, or nothing if it holds.
func (b bound) miss(trials []results.Trial) string {
	values := b.figure.Values(trials)
	among := "the worst"
	if len(values) < max(1, len(trials)) {
		return "was not measured"
	}
	if slices.Contains(values, figure.Never) { // in whichever trial: a median would hide it
		return "is never"
	}
	if b.figure.Unit != figure.Count {
		values = []float64{stats.Median(values)}
		among = "the median"
	}
	values = slices.DeleteFunc(values, func(v float64) bool { return comparisons[b.op](v, b.limit) })
	if len(values) == 0 {
		return ""
	}
	furthest := slices.MaxFunc(values, func(x, y float64) int { return int(math.Abs(x-b.limit) - math.Abs(y-b.limit)) })
	spelt := b.figure.Spell(furthest)
	if furthest != b.limit && spelt == b.figure.Spell(b.limit) {
		spelt = b.exact(furthest) // rounded, it would seem to meet the bound
	}
	if len(trials) > 1 {
		return fmt.Sprintf("is %s in %s of %d trials", spelt, among, len(trials))
	}
	return "is " + spelt
}

func (b bound) exact(v float64) string {
	switch b.figure.Unit {
	case figure.Milliseconds:
		return display.ExactMs(v)
	case figure.Seconds:
		return display.Exact(v) + "s"
	}
	return display.Exact(v)
}

func withEvidence(text, evidence string) string {
	return display.Join(": ", text, display.Line(evidence))
}
