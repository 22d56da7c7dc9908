package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// alpha is benchstat's. It takes four trials on each side.
const alpha = 0.05

// A Pair is one result, or under check one promise, in both runs.
type Pair struct {
	Name          string
	Before, After Side
}

// A Side has an empty Result where its run has none. A promise is a result with
// only that promise.
type Side struct {
	*results.Result
	// Found is the verdict, the promise's status, or why there is neither.
	Found   string
	promise results.Promise
}

// BothRan tells whether both sides have a verdict.
func (p *Pair) BothRan() bool { return p.Before.Verdict != "" && p.After.Verdict != "" }

// isInconclusive passes over the steps that a search went past because they were too light to show a race.
func (s Side) isInconclusive() bool {
	return s.Verdict == results.Inconclusive || slices.ContainsFunc(s.Trials, func(t results.Trial) bool {
		return t.Verdict == results.Inconclusive && (t.Step == nil || !t.Uncontested)
	})
}

// match pairs results by the settings that either run swept, so that two runs
// which differ in one unswept setting can still be shown side by side.
func match(before, after *results.Run) (pairs []*Pair) {
	names := label.For(before.Results, after.Results)
	byName := map[string]*Pair{}
	nothing := Side{Result: &results.Result{}}
	for i, run := range []*results.Run{before, after} {
		for j := range run.Results {
			for _, side := range sidesOf(&run.Results[j]) {
				name := label.Qualified(names.Name(side.Result), side.promise.Name)
				if byName[name] == nil {
					byName[name] = &Pair{name, nothing, nothing}
					pairs = append(pairs, byName[name])
				}
				// Of two results that are named alike, the worse one counts.
				kept := []*Side{&byName[name].Before, &byName[name].After}[i]
				if !kept.Verdict.WorseThan(side.Verdict) {
					*kept = side
				}
			}
		}
	}
	return pairs
}

func sidesOf(r *results.Result) (sides []Side) {
	if len(r.Promises) == 0 {
		return []Side{{Result: r, Found: gate.Found(r)}}
	}
	for _, p := range r.Promises {
		one := &results.Result{Strategy: r.Strategy, Promises: []results.Promise{p}}
		if p.Status == results.StatusNotApplicable {
			one.Skipped = cmp.Or(p.Reason, "it does not apply")
			one.Inapplicable = true
		} else {
			one.Verdict = results.VerdictOf(one.Promises)
		}
		sides = append(sides, Side{one, string(p.Status), p})
	}
	return sides
}

// newFindings are the experiments that break a promise only in the new run.
func (p *Pair) newFindings() (experiments []string) {
	for _, f := range p.After.promise.Findings {
		same := func(old results.Finding) bool { return old.Experiment == f.Experiment }
		if !slices.ContainsFunc(p.Before.promise.Findings, same) {
			experiments = append(experiments, f.Experiment)
		}
	}
	return experiments
}

// A Change is that of one figure's median. A side is nil unless all its trials measured it.
type Change struct {
	Before, After        *float64
	OldTrials, NewTrials int
	Tellable             bool
	// P is zero for a capacity, which its search has already confirmed.
	P float64
}

// Change compares the two sides in one figure.
func (p *Pair) Change(f figure.Figure) Change {
	before, after := p.Before.SummaryTrials(), p.After.SummaryTrials()
	c := Change{OldTrials: len(before), NewTrials: len(after)}
	if f.Name == capacityFigure.Name {
		c.Before = p.Before.capacity()
		c.After = p.After.capacity()
		c.Tellable = true
		return c
	}
	a, b := f.Values(before), f.Values(after)
	if len(a) == len(before) {
		c.Before = f.Typical(before)
	}
	if len(b) == len(after) {
		c.After = f.Typical(after)
	}
	c.Tellable = c.Before != nil && c.After != nil && stats.CanTell(len(a), len(b), alpha)
	if c.Tellable {
		c.P = stats.P(a, b)
	}
	return c
}

func (s Side) capacity() *float64 {
	if s.Capacity == nil {
		return nil
	}
	return new(gate.Capacity(s.Result))
}

// Significant tells whether the change is more than chance.
func (c Change) Significant() bool { return c.Tellable && c.P <= alpha }

// percent is infinite for a change from zero.
func (c Change) percent() float64 {
	switch {
	case c.Before == nil || c.After == nil || *c.Before == *c.After:
		return 0
	case *c.Before == figure.Never:
		return -100
	}
	return 100 * (*c.After - *c.Before) / math.Abs(*c.Before)
}

// Spell gives the change in percent.
func (c Change) Spell() string {
	switch {
	case !math.IsInf(c.percent(), 0):
		return fmt.Sprintf("%+.1f%%", c.percent())
	case *c.After == figure.Never:
		return "to never"
	}
	return "from zero"
}
