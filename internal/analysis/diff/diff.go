// Package diff compares two saved runs, and judges the second as a gate.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/results"
)

// A Diff is the comparison of two runs.
type Diff struct {
	// Comparisons has one for each experiment of two plans, and otherwise one.
	Comparisons []Comparison
	// Regressions are the verdicts that got worse and the significant changes past
	// a bound. Obstacles are what could not be judged. Each is one line.
	Regressions, Obstacles, Notes []string
	// Cells have the same for each pair. Without a gate they are Ungated.
	Cells gate.Cells
	Gated bool

	Limits
}

// A Comparison is the results of two runs side by side, and the figures to show of them.
type Comparison struct {
	Experiment string
	Pairs      []*Pair
	Figures    []figure.Figure
}

// Compare sets two runs side by side. Without limits, only verdicts are judged.
// Runs with different settings are shown, but nothing in them is a regression.
func Compare(before, after *results.Run, limits *Limits) *Diff {
	d := &Diff{Gated: limits != nil, Limits: *cmp.Or(limits, &Limits{})}
	if before.Command == results.CommandPlan && after.Command == results.CommandPlan {
		d.comparePlans(before, after)
	} else {
		d.compareRuns("", before, after)
	}
	if !d.Gated {
		for i := range d.Cells {
			d.Cells[i].Decision = gate.Ungated
		}
	}
	return d
}

func (d *Diff) comparePlans(before, after *results.Run) {
	d.requireComplete("", before, after)
	runOf := func(plan *results.Run, name string) *results.Run {
		for _, e := range plan.Experiments {
			if e.Name == name {
				return e.Run
			}
		}
		return nil
	}
	for _, e := range before.Experiments {
		if now := runOf(after, e.Name); now == nil {
			d.cannotCompare(e.Name,
				"the experiment is missing from the new run; run it too, or save a new baseline")
		} else if e.Run != nil {
			d.compareRuns(e.Name, e.Run, now)
		}
	}
	for _, e := range after.Experiments {
		if runOf(before, e.Name) == nil {
			say(&d.Notes, e.Name, "the experiment is not in the old run, so it is not judged.")
		}
	}
	if len(d.Comparisons) == 0 {
		d.cannotCompare("", "the plans have no experiment in common")
		return
	}
	for _, b := range d.bounds {
		if !slices.ContainsFunc(d.Comparisons, func(c Comparison) bool { return c.shows(b.Figure) }) {
			d.cannotCompare("", "no experiment measured %s in both runs; leave it out of --max-regress",
				b.Name)
		}
	}
}

func (c Comparison) shows(f figure.Figure) bool {
	return slices.ContainsFunc(c.Figures, func(shown figure.Figure) bool { return shown.Name == f.Name })
}

// usualFigures are shown even without a bound, by command.
var usualFigures = map[string][]figure.Figure{
	results.CommandRun:      {figure.Named("sales_per_sec"), figure.Named("p99")},
	results.CommandCapacity: {capacityFigure},
}

func (d *Diff) compareRuns(experiment string, before, after *results.Run) {
	c := Comparison{experiment, match(before, after), slices.Clone(usualFigures[after.Command])}
	var bounds []bound
	for _, b := range d.bounds {
		if experiment != "" && !concerns(b, after.Command, c.Pairs) {
			continue
		}
		bounds = append(bounds, b)
		if !c.shows(b.Figure) {
			c.Figures = append(c.Figures, b.Figure)
		}
	}
	d.Comparisons = append(d.Comparisons, c)
	for _, note := range surroundings(before, after) {
		say(&d.Notes, "", note)
	}
	if slices.ContainsFunc(c.Pairs, func(p *Pair) bool { return p.Before.Embedded || p.After.Embedded }) {
		say(&d.Notes, "", "A run used an embedded Redis (miniredis). "+
			"Its verdicts are valid, but its timings are not those of a real server.")
	}
	if changes := settingChanges(before, after); len(changes) > 0 {
		d.cannotCompare(experiment, "the settings differ (%s); run both with the same flags",
			strings.Join(changes, "; "))
		return
	}
	d.requireComplete(experiment, before, after)
	inCommon := func(p *Pair) bool {
		return p.BothRan() || gate.DoesNotApply(p.Before.Result) && gate.DoesNotApply(p.After.Result)
	}
	if !slices.ContainsFunc(c.Pairs, inCommon) {
		d.cannotCompare(experiment,
			"the runs have no measured result in common; run both with the same --strategy and --fault")
	}
	for _, p := range c.Pairs {
		cell := gate.Cell{Experiment: experiment, Name: p.Name, Found: p.After.Found, Decision: gate.Passed}
		d.judge(&cell, p, bounds)
		d.Cells = append(d.Cells, cell)
	}
}

// concerns tells whether a bound is for one of a plan's experiments, which are of
// different kinds: capacity for a search, and the rest for sales that measured them.
func concerns(b bound, command string, pairs []*Pair) bool {
	if b.Name == capacityFigure.Name {
		return command == results.CommandCapacity
	}
	return command == results.CommandRun &&
		slices.ContainsFunc(pairs, func(p *Pair) bool { return len(b.Values(p.Before.Trials)) > 0 })
}

func (d *Diff) requireComplete(experiment string, runs ...*results.Run) {
	for i, run := range runs {
		if !run.Complete {
			d.cannotCompare(experiment, "the %s run is incomplete; run it again to its end",
				[]string{"old", "new"}[i])
		}
	}
}

// cannotCompare adds an obstacle that concerns no one result.
func (d *Diff) cannotCompare(experiment, format string, args ...any) {
	c := gate.Cell{Experiment: experiment, Name: "the runs"}
	d.obstacle(&c, format, args...)
	d.Cells = append(d.Cells, c)
}

func say(lines *[]string, experiment, text string) {
	line := display.Line(display.Join(": ", experiment, text))
	if !slices.Contains(*lines, line) {
		*lines = append(*lines, line)
	}
}

func miss(lines *[]string, c *gate.Cell, text string) {
	say(lines, c.Experiment, text)
	c.Decision = gate.Missed
	c.Reasons = append(c.Reasons, display.Line(text))
}

func (d *Diff) obstacle(c *gate.Cell, format string, args ...any) {
	miss(&d.Obstacles, c, fmt.Sprintf(format, args...))
}

func (d *Diff) judge(c *gate.Cell, p *Pair, bounds []bound) {
	before, after := p.Before, p.After
	switch {
	case before.Verdict == "" &&
		(gate.DoesNotApply(after.Result) || gate.DoesNotApply(before.Result) && after.Strategy == ""):
		c.Decision = gate.NotApplicable
		c.Reasons = []string{display.Line(cmp.Or(after.Skipped, before.Skipped))}
	case after.Skipped != "":
		d.obstacle(c, "%s was skipped in the new run: %s", p.Name, after.Skipped)
	case before.Skipped != "" && !gate.DoesNotApply(before.Result) && after.Verdict != "":
		d.obstacle(c, "%s was skipped in the old run; save a new baseline", p.Name)
	case before.Verdict == "":
		c.Decision = gate.Ungated
		say(&d.Notes, c.Experiment, p.Name+" was not measured in the old run, so it is not judged.")
	case after.Verdict == "":
		d.obstacle(c, "%s is missing from the new run; run it too, or save a new baseline", p.Name)
	case after.Verdict.WorseThan(before.Verdict):
		miss(&d.Regressions, c,
			display.Join(": ", p.Name+" was "+before.Found+" and is now "+after.Found, gate.Evidence(after.Result)))
	case before.isInconclusive() || after.isInconclusive():
		d.obstacle(c, "%s has an inconclusive trial, which shows nothing; run it again", p.Name)
	case before.Embedded != after.Embedded && len(bounds) > 0:
		d.obstacle(c, "one run used the embedded Redis and the other a real server; use the same for both")
	default:
		for _, experiment := range p.newFindings() {
			say(&d.Notes, c.Experiment, p.Name+" was already broken, and is now also broken in "+experiment+".")
		}
		for _, b := range bounds {
			d.judgeBound(c, p, b)
		}
	}
}

func (d *Diff) judgeBound(cell *gate.Cell, p *Pair, b bound) {
	c := p.Change(b.Figure)
	worse := c.percent()
	if b.HigherIsBetter {
		worse = -worse
	}
	switch {
	case c.Before == nil || c.After == nil:
		d.obstacle(cell, "%s was not measured for %s in both runs; leave it out of --max-regress", b.Name, p.Name)
	case *c.After == figure.Never && *c.Before != figure.Never:
		miss(&d.Regressions, cell,
			fmt.Sprintf("%s: %s went from %s to never", p.Name, b.Name, b.Spell(*c.Before)))
	case !c.Tellable && p.After.Capacity != nil:
		d.obstacle(cell,
			"a capacity search has too few trials at its answer to tell a change in %s; bound capacity instead", b.Name)
	case !c.Tellable:
		d.obstacle(cell,
			"too few trials to tell a change from noise (%d old, %d new); run both with --repeat 4 or more",
			c.OldTrials, c.NewTrials)
	case worse <= b.percent:
	case !c.Significant():
		say(&d.Notes, cell.Experiment, fmt.Sprintf("%s: %s is past its bound (%s), "+
			"but the trials vary too much for that to be significant. Raise --repeat.", p.Name, b.Name, c.Spell()))
	default:
		miss(&d.Regressions, cell, fmt.Sprintf("%s: %s went from %s to %s (%s), past the bound of %s%%",
			p.Name, b.Name, b.Spell(*c.Before), b.Spell(*c.After), c.Spell(), display.Exact(b.percent)))
	}
}
