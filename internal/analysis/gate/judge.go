package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/results"
)

// Judge holds a saved run to its --require, and a plan's run to each experiment's
// require and expect. It gives a cell for each result, or under check for each
// promise, whether or not anything was asked of it.
func Judge(run *results.Run) Cells {
	if run.Command != results.CommandPlan {
		return judgeRun(run, nil)
	}
	var cells Cells
	for _, e := range run.Experiments {
		notBegun := &results.Run{Warnings: []string{"the plan ended before this experiment began"}}
		for _, c := range judgeRun(cmp.Or(e.Run, notBegun), e.Expect) {
			c.Experiment = e.Name
			if c.Unfinished {
				c.Decision = Missed // the plan as a whole is a gate
			}
			cells = append(cells, c)
		}
	}
	if !run.Complete && !slices.ContainsFunc(cells, func(c Cell) bool { return c.Unfinished }) {
		cells = append(cells, unfinished(run, Missed))
	}
	return cells
}

// unfinished is the cell of an incomplete run, whose warnings have the cause.
func unfinished(run *results.Run, decision Decision) Cell {
	reason := withEvidence("it is incomplete, so results may be missing", strings.Join(run.Warnings, "; "))
	return Cell{Name: "the run", Decision: decision, Unfinished: true, Reasons: []string{reason}}
}

type judge struct {
	run      *results.Run
	required *Gate
	expect   []results.Expectation
	names    label.Labeller
	// applied marks the expectations that found a result.
	applied map[results.Expectation]bool
}

func judgeRun(run *results.Run, expect []results.Expectation) (cells Cells) {
	j := judge{run: run, expect: expect, names: label.For(run.Results), applied: map[results.Expectation]bool{}}
	if run.Settings.Require != "" {
		var err error
		j.required, err = Parse(run.Settings.Require)
		if err != nil {
			cells = Cells{{Name: "--require", Decision: Missed, Reasons: []string{err.Error()}}}
		}
	}
	for i := range run.Results {
		r := &run.Results[i]
		if len(r.Promises) > 0 {
			cells = append(cells, j.promises(r)...)
		} else {
			cells = append(cells, j.result(r))
		}
	}
	for _, e := range expect {
		if !j.applied[e] {
			c := Cell{
				Strategy:   e.Strategy,
				Under:      e.Under,
				Name:       label.Qualified(display.Line(e.Strategy), e.Under),
				Found:      foundNotRun,
				Unfinished: !run.Complete,
			}
			c.expect(e.Verdict)
			cells = append(cells, c)
		}
	}
	switch {
	case run.Complete:
		return cells
	case j.required != nil || len(expect) > 0:
		return append(cells, unfinished(run, Missed))
	}
	return append(cells, unfinished(run, Ungated))
}

// expected is empty if the plan expects nothing there.
func (j judge) expected(strategy, under string) string {
	for _, e := range j.expect {
		if e.Strategy == strategy && e.Under == under {
			j.applied[e] = true
			return e.Verdict
		}
	}
	return ""
}

func (j judge) result(r *results.Result) Cell {
	required := j.required
	c := Cell{
		Strategy: r.Strategy,
		Under:    r.Fault,
		Name:     j.names.Name(r),
		Result:   r,
		Found:    Found(r),
		Evidence: display.Line(cmp.Or(r.Skipped, Evidence(r))),
	}
	named := j.expected(r.Strategy, r.Fault)
	expected := cmp.Or(named, j.expected(r.Strategy, ""))
	// A verdict that is expected of this very cell shows a mistaken plan.
	if DoesNotApply(r) && (named == "" || named == c.Found) && (required != nil || expected != "") {
		c.doesNotApply()
		return c
	}
	c.expect(expected)
	if required == nil || c.Decision == Missed && r.Verdict == "" {
		return c
	}
	if expected != "" { // a known weak cell is the exception to "require: safe"
		required = &Gate{bounds: required.bounds}
	}
	c.Decision = max(c.Decision, Passed)
	switch {
	case j.run.Command != results.CommandCapacity || len(r.Trials) == 0:
		for _, miss := range required.Misses(*r) {
			c.miss(miss.Text)
		}
	case r.Capacity == nil:
		c.miss("the search did not finish")
	case Capacity(r) == 0 && r.Capacity.LimitedBy == results.LimitMachine:
		c.miss("no load met the requirements" + busyMachine)
	case Capacity(r) == 0 && r.Capacity.Target != nil:
		c.miss("no number of instances met the requirements: " + r.Capacity.Detail)
	case Capacity(r) == 0:
		c.miss("no load met the requirements: " + r.Capacity.Detail)
	case results.WorstTrial(r.Trials).Uncontested:
		c.miss("no load that was tried could show whether it is safe: " + c.Evidence)
	}
	return c
}

// promises gives a cell for each, and one for the whole lock where they do not
// say all that was asked.
func (j judge) promises(r *results.Result) (cells Cells) {
	whole := j.expected(r.Strategy, "")
	onlySafe := j.required != nil && j.required.verdict == results.Safe && len(j.required.bounds) == 0
	allKept := whole == string(results.Safe) || whole == "" && onlySafe
	explained := r.Verdict == results.Safe
	for _, p := range r.Promises {
		c := Cell{
			Strategy: r.Strategy,
			Under:    p.Name,
			Name:     label.Qualified(j.names.Name(r), p.Name),
			Result:   r,
			Found:    string(p.Status),
			Evidence: display.Line(reasonOf(p)),
		}
		kept := p.Status == results.StatusKept
		explained = explained || !kept && p.Status != results.StatusNotApplicable
		expected := j.expected(r.Strategy, p.Name)
		switch {
		case expected == string(results.Safe):
			c.expect(string(results.StatusKept))
		case expected != "":
			c.expect(expected)
		case !allKept:
		case p.Status == results.StatusNotApplicable:
			c.doesNotApply()
		case whole != "":
			c.expect(string(results.StatusKept))
		case kept:
			c.Decision = Passed
		default:
			c.miss(withEvidence("the promise is "+c.Found+", but must be kept", c.Evidence))
		}
		cells = append(cells, c)
	}
	if allKept && !explained || !allKept && whole != "" || j.required != nil && !onlySafe {
		cells = append(cells, j.result(r))
	}
	return cells
}

func reasonOf(p results.Promise) string {
	if len(p.Findings) > 0 {
		return p.Findings[0].Evidence
	}
	return p.Reason
}

// Evidence is one line on what led to a result's verdict.
func Evidence(r *results.Result) string {
	for _, p := range r.Promises {
		if string(p.Status) == string(r.Verdict) {
			return p.Name + ": " + reasonOf(p)
		}
	}
	return results.WorstTrial(r.Trials).Evidence
}

// Capacity is the answer of a search, in arrivals a second or in buyers, and zero
// without one. With a target it is the rate for each of the instances that it takes.
func Capacity(r *results.Result) float64 {
	c := r.Capacity
	switch {
	case c == nil:
	case c.Target != nil && c.Target.Procs > 0:
		return c.Target.Rate / float64(c.Target.Procs)
	case c.Clients != nil:
		return float64(*c.Clients)
	case c.Rate != nil:
		return *c.Rate
	}
	return 0
}

func (c *Cell) expect(expected string) {
	c.Expected = expected
	switch expected {
	case "":
	case c.Found:
		c.Decision = Passed
	default:
		found := strings.ReplaceAll(c.Found, "_", " ")
		c.miss(withEvidence("the plan expects "+expected+", but the result is "+found, c.Evidence))
	}
}

func (c *Cell) doesNotApply() {
	c.Decision = NotApplicable
	c.Reasons = []string{c.Evidence}
}

func (c *Cell) miss(reason string) {
	c.Decision = Missed
	c.Reasons = append(c.Reasons, display.Line(reason))
}
