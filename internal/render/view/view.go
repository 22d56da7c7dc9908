// Package view decides what a report says of a saved run: its columns, labels,
// winner and remarks. Text and Page arrange the same parts, for package document
// to draw.
package view

import (
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

type (
	result = results.Result
	trial  = results.Trial
	block  = document.Block
)

// A command has the parts of a report that differ between the commands. The view
// has those that most of them share.
type command interface {
	// scenario tells what was tried.
	scenario() string
	answer() document.Answer
	// tables are the figures, for a terminal.
	tables() block
	// picture stands under a page's answer, and results follow it unless they are nil.
	picture() block
	results() block
	// findings are a page's evidence.
	findings() []finding
	// brief is the figure that stands for a result in a plan's grid.
	brief(*result) string
	// closing keeps "safe" from being read as more than it is.
	closing() document.Paragraph
}

// A view is one run with its results sorted out.
type view struct {
	*results.Run
	command command
	// ranking is nil for a command that compares no speeds.
	ranking ranking
	names   label.Labeller
	// all are the results, and measured those that have a verdict.
	all, measured []*result
	// byStrategy has the measured ones.
	byStrategy map[string][]*result
	// service means that the results are designs of the user's service. The noun is what to call one.
	service bool
	noun    string
	cells   gate.Cells
	// barred are the strategies that missed a gate of the plan, and cannot win.
	barred map[string]bool
	races  []*race
	// anchor begins the ids of a page's parts, which differ between experiments.
	anchor string
	links  map[*result]string
}

func newView(run *results.Run, cells gate.Cells, barred map[string]bool) *view {
	v := &view{Run: run, names: label.For(run.Results), cells: cells, barred: barred, links: map[*result]string{}}
	v.take(pointers(run.Results))
	switch {
	case run.Command == results.CommandFaults:
		v.command = faults{v}
	case run.Command == results.CommandCheck:
		v.command = check{v}
	case run.Command != results.CommandCapacity:
		v.command = sale{v}
	case run.Settings.Target > 0:
		v.command = target{search{v}}
	default:
		v.command = search{v}
	}
	v.ranking, _ = v.command.(ranking)
	if v.ranking != nil {
		v.holdRaces()
	}
	return v
}

func (v *view) take(rows []*result) {
	v.all = rows
	v.measured = where(rows, func(r *result) bool { return r.Skipped == "" && r.Verdict != "" })
	v.byStrategy = map[string][]*result{}
	for _, r := range v.measured {
		v.byStrategy[r.Strategy] = append(v.byStrategy[r.Strategy], r)
	}
	v.service = !has(rows, func(r *result) bool { return !r.Service })
	if len(rows) == 0 { // it was interrupted
		v.service = v.Settings.Instances > 0
	}
	v.noun = either(v.service, "design", "strategy")
}

// Text is the report for a terminal. Its answer comes late, where a terminal leaves it in sight.
func Text(run *results.Run) []document.Block {
	if run.Command == results.CommandPlan {
		more := "For each experiment's figures and warnings, add --format markdown or --out report.html."
		return append(newPlan(run).text(), document.Paragraph{more})
	}
	v := newView(run, gate.Judge(run), nil)
	return []block{v.text(noteList(run)), v.command.closing()}
}

// Markdown is Text, with the detail of a plan that a terminal has no room for.
func Markdown(run *results.Run) []document.Block {
	if run.Command != results.CommandPlan {
		return Text(run)
	}
	p := newPlan(run)
	blocks := p.text()
	for _, e := range p.experiments {
		blocks = append(blocks, e.section("top", "Experiment: "+e.name, e.text(nil)))
	}
	return blocks
}

// text takes the notes, which a plan gives once for all its experiments.
func (v *view) text(notes block) block {
	var answer block
	if v.compares() || v.Settings.Target > 0 {
		answer = v.answerWithDoubts()
	}
	return group(
		v.opening(), document.Paragraph{when(len(v.all) == 0, "No trial was finished.")}, v.command.tables(),
		v.strikes(), v.flowSteps(), v.exchanges(), v.traces(),
		v.evidence(), v.culprits(), v.counting(), v.shrunk(), v.caveats(), notes, answer, v.tally())
}

// Page is the report for HTML. It opens with the scenario and the answer.
func Page(run *results.Run) []document.Block {
	if run.Command == results.CommandPlan {
		return newPlan(run).page()
	}
	v := newView(run, gate.Judge(run), nil)
	notes := group(noteList(run), document.Aside(v.command.closing()))
	return []block{v.page(notes, true), v.setup("How it was run")}
}

func (v *view) page(notes block, pictures bool) block {
	// The evidence is made first, because the matrices link to it.
	evidence := v.section("findings", "Evidence", v.illustrated(pictures), v.culprits(), v.shrunk())
	var figures, charts block
	if own := v.command.results(); own != nil {
		figures = group(
			v.section("failures", "What went wrong", document.ListOf("", v.cells.Misses())),
			v.section("results", "Results", own, v.counting(), v.byItem(), v.flowSteps(), v.strikes(), v.exchanges()))
	}
	if pictures && v.ranking != nil {
		charts = v.ranking.charts()
	}
	return group(
		v.section("answer", "", v.opening(), v.answerWithDoubts(), v.tally(), v.command.picture()),
		notes, figures, evidence, charts, v.section("warnings", "Remarks", v.caveats()))
}

func (v *view) section(id, title string, blocks ...block) document.Section {
	return document.Section{ID: v.anchor + id, Title: title, Blocks: blocks}
}

func group(blocks ...block) block { return document.Section{Blocks: blocks} }

// compares tells whether the run sets the speeds of several strategies side by side.
func (v *view) compares() bool { return v.ranking != nil && len(v.byStrategy) > 1 }

// VerdictCell is a result's verdict, or why it has none.
func VerdictCell(r *results.Result) document.Cell {
	if gate.DoesNotApply(r) {
		return textCell("n/a")
	}
	return foundCell(gate.Found(r))
}
