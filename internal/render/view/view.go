// Package view decides what a report says of a saved run: its columns, labels,
// winner and remarks. Text and Page arrange the same parts, for package document
// to draw.
package view

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A view is one run with its results sorted out.
type view struct {
	*results.Run
	names label.Labeller
	// all are the results, and measured those that have a verdict.
	all, measured []*result
	// faults are those that were asked for, whether or not they ran.
	faults []string
	// required is nil without a requirement that this build understands.
	required *gate.Gate
	cells    gate.Cells
	// barred are the strategies that missed a gate of the plan, and cannot win.
	barred map[string]bool
	races  []*race
	raceOf map[*result]*race
	// experiment is the run's name within a plan. The plan tells the notes and the
	// warnings that its experiments share.
	experiment string
	toldByPlan []string
	// anchor begins the ids of a page's parts, which differ between experiments.
	anchor string
	links  map[*result]string
}

type result = results.Result

func newView(run *results.Run, cells gate.Cells, barred map[string]bool) *view {
	v := &view{Run: run, names: label.For(run.Results), cells: cells, barred: barred, all: pointers(run.Results), links: map[*result]string{}}
	v.measured = where(v.all, func(r *result) bool {
		return r.Skipped == "" && r.Verdict != "" && (len(r.Trials) > 0 || run.Command == results.CommandCheck)
	})
	v.faults = distinct(append(mapped(v.all, faultOf), run.Settings.Faults...))
	if len(run.Settings.Require) <= display.MaxText {
		v.required, _ = gate.Parse(run.Settings.Require) // the gate's cells tell of an error
	}
	v.holdRaces()
	return v
}

// Text is the report for a terminal or Markdown. Its answer comes late, where a
// terminal leaves it in sight.
func Text(run *results.Run) []document.Block {
	if run.Command == results.CommandPlan {
		return newPlan(run).text()
	}
	v := newView(run, gate.Judge(run), nil)
	return slices.Concat([]document.Block{v.opening()}, v.text(), []document.Block{v.closing()})
}

func (v *view) text() (blocks []document.Block) {
	switch {
	case len(v.all) == 0:
		blocks = append(blocks, document.Paragraph{"No trial was finished."})
	case v.Command == results.CommandFaults:
		matrix := v.faultMatrix()
		blocks = append(blocks, matrix, legend(matrix, verdictTerms), v.resumedTable(matrix))
	case v.Command == results.CommandCheck:
		blocks = append(blocks, v.promiseMatrix())
	case v.hasTarget():
		blocks = slices.Concat(blocks, v.steps(), v.resultTables(), []document.Block{v.limits()})
		if !v.isAnsweredByPlan() {
			blocks = append(blocks, v.targetTable())
		}
	case v.Command == results.CommandCapacity:
		blocks = slices.Concat(blocks, v.steps(), v.resultTables(), []document.Block{v.capacityDrawing(), v.limits()})
	default:
		blocks = slices.Concat(blocks, v.resultTables(), v.byItem(), v.detail())
	}
	blocks = slices.Concat(blocks, v.courseDrawings(), v.strikes(), v.flowSteps(), v.exchanges(), v.traces(), []document.Block{
		v.evidence(), v.culprits(), v.counting(), v.shrunk(), v.unmatched(), v.skipped(), v.inapplicable(), v.warnings(), v.notes(),
	})
	if (v.compares() || v.hasTarget()) && !v.isAnsweredByPlan() {
		blocks = append(blocks, v.answer())
	}
	return append(blocks, v.ownTradeOffs(), v.tally())
}

// Page is the report for HTML. It opens with the scenario and the answer.
func Page(run *results.Run) []document.Block {
	if run.Command == results.CommandPlan {
		return newPlan(run).page()
	}
	v := newView(run, gate.Judge(run), nil)
	return append(v.page(v.opening(), true), v.section("setup", "How it was run", append(v.setup(), host(run.Host, run.Started))...))
}

func (v *view) page(opening document.Paragraph, pictures bool) []document.Block {
	evidence := v.section("findings", "Evidence", append(v.illustratedEvidence(pictures), v.culprits(), v.shrunk())...) // first, for the links to it
	answer := v.answer()
	answer.Details = append(answer.Details, v.damage()...)
	top := append([]document.Block{opening, answer, v.tally()}, v.bars()...)
	if v.isAnsweredByPlan() {
		top = []document.Block{opening, v.tally()}
	}
	if v.Command == results.CommandCheck {
		matrix := v.promiseMatrix()
		top = append(top, v.section("matrix", "", matrix, legend(matrix, statusTerms)))
	} else if len(v.faults) > 0 {
		matrix := v.faultMatrix()
		top = append(top, v.section("matrix", "", matrix, legend(matrix, verdictTerms), document.Hint{"Beneath each verdict, where there is room, is the time from the fault to the next sale" + v.leaseNote() + "."}))
	}
	blocks := []document.Block{v.section("answer", "", top...), v.notes(), document.Aside(v.closing()), v.section(failuresID, "What went wrong", v.failures())}
	if v.Command != results.CommandCheck {
		blocks = append(blocks, v.section("results", "Results", slices.Concat(v.resultTables(), []document.Block{v.counting(), v.limits()}, v.byItem(), v.flowSteps(), v.strikes(), v.exchanges())...))
	}
	if pictures {
		blocks = append(blocks, v.charts()...)
	}
	return append(blocks, evidence, v.section("warnings", "Remarks", v.unmatched(), v.skipped(), v.inapplicable(), v.warnings(), v.errors(), v.ownTradeOffs()))
}

func (v *view) section(id, title string, blocks ...document.Block) document.Section {
	return document.Section{ID: v.anchor + id, Title: title, Blocks: blocks}
}

// isAnsweredByPlan tells whether a plan's report has this experiment's answer at its top.
func (v *view) isAnsweredByPlan() bool { return v.experiment != "" && v.hasTarget() }

// compares tells whether the run sets the speeds of several strategies side by side.
func (v *view) compares() bool { return comparesSpeeds(v.Run) && len(strategiesOf(v.measured)) > 1 }

func comparesSpeeds(run *results.Run) bool {
	return run.Command != results.CommandFaults && run.Command != results.CommandCheck
}

func (v *view) isSearch() bool { return v.Command == results.CommandCapacity }

var doesNotApply = document.Cell{Text: "n/a"}

// VerdictCell is a result's verdict, or why it has none.
func VerdictCell(r *results.Result) document.Cell {
	switch {
	case gate.DoesNotApply(r):
		return doesNotApply
	case r.Skipped != "":
		return document.Cell{Text: "skipped"}
	case r.Verdict == "":
		return document.Cell{Text: "not run"}
	}
	return document.VerdictCell(r.Verdict)
}
