// Package diff compares two saved runs, and judges the second as a gate.
package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// alpha is benchstat's, so the two agree. It takes four trials on each side.
const alpha = 0.05

// A Diff is the comparison of two runs.
type Diff struct {
	// Regressions are the verdicts that got worse and the significant changes past
	// a bound. Obstacles are what could not be judged. Each is one line.
	Regressions, Obstacles []string

	gated   bool
	pairs   []pair
	figures []figure.Figure
	notes   []string
}

// A pair is one result in both runs. Either side may have no trials.
type pair struct {
	label         string
	before, after results.Result
}

func (p pair) bothRan() bool { return len(p.before.Trials) > 0 && len(p.after.Trials) > 0 }

// Compare sets two runs side by side. Without limits, only verdicts are judged.
// Runs with different settings are shown, but nothing in them is a regression.
func Compare(before, after *results.Run, limits *Limits) *Diff {
	d := &Diff{gated: limits != nil, pairs: match(before, after), notes: surroundings(before, after)}
	limits = cmp.Or(limits, &Limits{})
	d.figures = shownFigures(after.Command, limits)
	if slices.ContainsFunc(d.pairs, func(p pair) bool { return p.before.Embedded || p.after.Embedded }) {
		d.notes = append(d.notes, "Measured on the embedded stand-in: verdicts hold, but speeds are not Redis's.")
	}
	if changes := settingChanges(before, after); len(changes) > 0 {
		d.obstacle("the settings differ (%s); run both with the same flags", strings.Join(changes, "; "))
		return d
	}
	for i, run := range []*results.Run{before, after} {
		if !run.Complete {
			d.obstacle("the %s run is incomplete; run it again to its end", []string{"old", "new"}[i])
		}
	}
	if !slices.ContainsFunc(d.pairs, pair.bothRan) {
		d.obstacle("the runs have no measured result in common; run both with the same --strategy and --fault")
	}
	for _, p := range d.pairs {
		d.judge(p, limits)
	}
	return d
}

func (d *Diff) obstacle(format string, args ...any) {
	if line := display.Line(fmt.Sprintf(format, args...)); !slices.Contains(d.Obstacles, line) {
		d.Obstacles = append(d.Obstacles, line)
	}
}

func (d *Diff) regression(format string, args ...any) {
	d.Regressions = append(d.Regressions, display.Line(fmt.Sprintf(format, args...)))
}

// match pairs results by the settings that either run swept, so that two runs
// which differ in one unswept setting can still be shown side by side.
func match(before, after *results.Run) []pair {
	dimensions := display.Dimensions(before.Results)
	for _, d := range display.Dimensions(after.Results) {
		if !slices.ContainsFunc(dimensions, func(known display.Dimension) bool { return known.Name == d.Name }) {
			dimensions = append(dimensions, d)
		}
	}
	var pairs []pair
	index := map[string]int{}
	find := func(r results.Result) *pair {
		label := display.Label(r, dimensions)
		if _, known := index[label]; !known {
			index[label], pairs = len(pairs), append(pairs, pair{label: label})
		}
		return &pairs[index[label]]
	}
	// Of two results that are named alike, the worse one counts.
	keep := func(kept *results.Result, r results.Result) {
		if !kept.Verdict.WorseThan(r.Verdict) {
			*kept = r
		}
	}
	for _, r := range before.Results {
		keep(&find(r).before, r)
	}
	for _, r := range after.Results {
		keep(&find(r).after, r)
	}
	return pairs
}

func shownFigures(command string, limits *Limits) []figure.Figure {
	figures := map[string][]figure.Figure{
		results.CommandRun:      {figure.Named("sales_per_sec"), figure.Named("p99")},
		results.CommandCapacity: {capacityFigure},
	}[command]
	for _, b := range limits.bounds {
		if !slices.ContainsFunc(figures, func(f figure.Figure) bool { return f.Name == b.figure.Name }) {
			figures = append(figures, b.figure)
		}
	}
	return figures
}

func (d *Diff) judge(p pair, limits *Limits) {
	switch {
	case len(p.before.Trials) == 0:
		if len(p.after.Trials) > 0 {
			d.notes = append(d.notes, p.label+" is not in the old run, so it is not judged.")
		}
	case p.after.Skipped != "":
		d.obstacle("%s was skipped in the new run: %s", p.label, p.after.Skipped)
	case len(p.after.Trials) == 0:
		d.obstacle("%s is missing from the new run; run it too, or save a new baseline", p.label)
	case p.after.Verdict.WorseThan(p.before.Verdict):
		d.regression("%s was %s and is now %s", p.label, p.before.Verdict,
			strings.TrimSuffix(string(p.after.Verdict)+": "+results.WorstTrial(p.after.Trials).Evidence, ": "))
	case slices.ContainsFunc(slices.Concat(p.before.Trials, p.after.Trials), func(t results.Trial) bool { return t.Verdict == results.Inconclusive }):
		d.obstacle("%s has an inconclusive trial, which shows nothing; run it again", p.label)
	case p.before.Embedded != p.after.Embedded && len(limits.bounds) > 0:
		d.obstacle("one run used the embedded stand-in and the other a real server; use the same for both")
	default:
		for _, b := range limits.bounds {
			d.judgeBound(p, b)
		}
	}
}

func (d *Diff) judgeBound(p pair, b bound) {
	c, name := p.change(b.figure), b.figure.Name
	worse := c.percent()
	if b.figure.HigherIsBetter {
		worse = -worse
	}
	switch {
	case c.before == nil || c.after == nil:
		d.obstacle("%s was not measured for %s in both runs; leave it out of --max-regress", name, p.label)
	case !c.tellable && p.after.Capacity != nil:
		d.obstacle("a capacity search has too few trials at its answer to tell a change in %s; bound capacity instead", name)
	case !c.tellable:
		d.obstacle("too few trials to tell a change from noise (%d old, %d new); run both with --repeat 4 or more", len(p.before.Trials), len(p.after.Trials))
	case worse <= b.percent:
	case c.p > alpha:
		d.notes = append(d.notes, fmt.Sprintf("%s: %s is past its bound (%s), but the trials vary too much for that to be significant. Raise --repeat.", p.label, name, c.spellPercent()))
	default:
		d.regression("%s: %s went from %s to %s (%s), past the bound of %s%%",
			p.label, name, b.figure.Spell(*c.before), b.figure.Spell(*c.after), c.spellPercent(), display.Exact(b.percent))
	}
}

// A change is that of one figure's median. A side is nil unless all its trials measured it.
type change struct {
	before, after *float64
	tellable      bool
	// p is zero for a capacity, which its search has already confirmed.
	p float64
}

func (p pair) change(f figure.Figure) change {
	if f.Name == capacityFigure.Name {
		return change{before: answer(p.before.Capacity), after: answer(p.after.Capacity), tellable: true}
	}
	a, b := completeValues(f, p.before), completeValues(f, p.after)
	c := change{before: median(a), after: median(b), tellable: stats.CanTell(len(a), len(b), alpha)}
	if c.tellable {
		c.p = stats.P(a, b)
	}
	return c
}

func completeValues(f figure.Figure, r results.Result) []float64 {
	trials := r.SummaryTrials()
	if values := f.Values(trials); len(values) == len(trials) {
		return values
	}
	return nil
}

func median(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	return new(stats.Median(values))
}

func answer(c *results.Capacity) *float64 {
	switch {
	case c == nil:
		return nil
	case c.Clients != nil:
		return new(float64(*c.Clients))
	}
	return cmp.Or(c.Rate, new(0.0))
}

// percent is infinite for a change from zero.
func (c change) percent() float64 {
	if c.before == nil || c.after == nil || *c.before == *c.after {
		return 0
	}
	return 100 * (*c.after - *c.before) / math.Abs(*c.before)
}

func (c change) spellPercent() string {
	if math.IsInf(c.percent(), 0) {
		return "from zero"
	}
	return fmt.Sprintf("%+.1f%%", c.percent())
}
