package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// maxIllustrated is how many of a plan's experiments get charts and timelines.
const maxIllustrated = 12

// A plan is the view of a plan's run.
type plan struct {
	*results.Run
	cells      gate.Cells
	strategies []string
	// views has each experiment's run.
	views []*view
	// together has the results of all experiments, for what is said once of the whole plan.
	together *view
}

func newPlan(run *results.Run) *plan {
	p := &plan{Run: run, cells: gate.Judge(run), together: &view{Run: &results.Run{Command: results.CommandRun}}}
	p.strategies = distinct(mapped(p.cells, func(c gate.Cell) string { return c.Strategy }))
	barred, own := map[string]bool{}, map[string]gate.Cells{}
	for _, c := range p.cells {
		if own[c.Experiment] = append(own[c.Experiment], c); isMissed(c) && c.Strategy != "" {
			barred[c.Strategy] = true
		}
	}
	for i, e := range run.Experiments {
		v := newView(cmp.Or(e.Run, &results.Run{}), own[e.Name], barred)
		v.experiment, v.anchor = e.Name, fmt.Sprintf("experiment-%d-", i+1)
		p.views = append(p.views, v)
		p.together.all, p.together.measured = append(p.together.all, v.all...), append(p.together.measured, v.measured...)
	}
	return p
}

func (p *plan) text() []document.Block {
	blocks := []document.Block{p.opening(), p.answer()}
	for _, part := range p.findings() {
		blocks = append(blocks, part)
	}
	remarks := p.remarks() // first, since it takes the warnings that experiments share
	for _, v := range p.views {
		blocks = append(blocks, document.Section{Title: "Experiment: " + v.experiment, Blocks: append([]document.Block{p.introduce(v)}, v.text()...)})
	}
	return append(blocks, remarks, document.Paragraph{when(p.cells.Tally() != "", "The whole plan: "+p.cells.Tally()+".")})
}

func (p *plan) page() []document.Block {
	blocks := []document.Block{document.Section{ID: "answer", Blocks: []document.Block{p.opening(), p.answer()}}}
	for _, part := range p.findings() {
		blocks = append(blocks, part)
	}
	blocks = append(blocks, p.remarks(),
		document.Aside{when(len(p.views) > maxIllustrated, fmt.Sprintf("Only the first %d experiments have charts and timelines.", maxIllustrated))})
	for i, v := range p.views {
		parts := append(v.page(p.introduce(v), i < maxIllustrated), v.section("setup", "How to run it alone", document.Command(v.Settings.Again)))
		blocks = append(blocks, v.section("top", "Experiment: "+v.experiment, parts...))
	}
	return append(blocks, document.Section{ID: "setup", Title: "How the plan was run", Blocks: []document.Block{
		document.Command(p.Settings.Again), p.together.durability(), host(p.Host, p.Started),
	}})
}

// mainSale is the experiment whose scenario stands for the plan's: its first sale.
func (p *plan) mainSale() *view {
	if i := slices.IndexFunc(p.views, func(v *view) bool { return v.Command == results.CommandRun }); i >= 0 {
		return p.views[i]
	}
	return nil
}

func (p *plan) opening() document.Paragraph {
	subject := fmt.Sprintf("This plan puts %s through %s.", cmp.Or(listed(p.strategies, 12), "nothing"), display.Count(len(p.views), "experiment"))
	if sale := p.mainSale(); sale != nil {
		subject += " The scenario of " + quotedNames(sale.experiment) + " is this: " + strings.Join(sale.scenario(), " ")
	}
	return document.Paragraph{subject, p.together.serversUsed()}
}

// introduce tells of an experiment only what the plan's opening has not.
func (p *plan) introduce(v *view) document.Paragraph {
	if v.Command == "" {
		return nil
	}
	own := v.scenario()
	if sale := p.mainSale(); sale != nil {
		told := sale.scenario()
		if more := where(own, func(s string) bool { return !slices.Contains(told, s) }); len(own)-len(more) == len(told) {
			own = append([]string{"The scenario is the one at the top."}, more...)
		}
	}
	return document.Paragraph{strings.Join(own, " ")}
}

func quotedNames(experiments ...string) string {
	return display.List(mapped(experiments, func(e string) string { return `"` + name(e) + `"` }), maxNamed)
}

// findings follow the answer, in the order in which a reviewer asks for them.
func (p *plan) findings() []document.Section {
	matrix := p.matrix()
	return where([]document.Section{
		{ID: "instances", Title: "How many instances it takes", Blocks: p.instances()},
		{ID: "costs", Title: "What each failure costs", Blocks: p.costs()},
		{ID: "matrix", Title: "Each strategy in each experiment", Blocks: []document.Block{matrix, legend(matrix, planTerms), p.misses()}},
	}, func(s document.Section) bool { return len(s.Blocks) > 0 })
}

// instances has the answer of each search for a target.
func (p *plan) instances() (blocks []document.Block) {
	for _, v := range where(p.views, (*view).hasTarget) {
		blocks = append(blocks, document.Section{Blocks: []document.Block{v.answer(), v.targetTable()}})
	}
	return blocks
}

// remarks says once what would otherwise stand under several experiments.
func (p *plan) remarks() document.Section {
	type warning struct {
		document.Item
		in *view
	}
	var all []warning
	for _, v := range p.views {
		all = append(all, mapped(v.warnings().Items, func(item document.Item) warning { return warning{item, v} })...)
	}
	shared := document.List{Title: "Warnings", Items: document.Items(p.Warnings...)}
	for _, same := range grouped(all, func(w warning) string { return w.Text }) {
		if len(same) == 1 {
			continue
		}
		for _, w := range same {
			w.in.toldByPlan = append(w.in.toldByPlan, w.Text)
		}
		about := mapped(grouped(same, func(w warning) string { return w.About }), func(alike []warning) string {
			return display.Join(" ", alike[0].About, "in "+quotedNames(mapped(alike, func(w warning) string { return w.in.experiment })...))
		})
		shared.Items = append(shared.Items, document.Item{About: strings.Join(about, "; "), Text: same[0].Text})
	}
	var tradeOffs document.List
	if slices.ContainsFunc(p.views, (*view).compares) {
		tradeOffs = p.together.tradeOffs()
	}
	return document.Section{ID: "notes", Title: "About the whole plan", Blocks: []document.Block{
		shared, noteList(p.Run, len(tradeOffs.Items) > 0), tradeOffs,
		document.Paragraph{when(len(p.together.measured) > 0, `A pass is evidence, not proof. It covers only the experiments that ran.`)},
	}}
}

var (
	passedTerm   = term("passed", results.Safe, "It met what the experiment requires and expects.")
	expectedTerm = term("expected", results.Overlap, "It was not safe, and the plan expects that.")
	missedTerm   = term("MISSED", results.Unsafe, "It did not meet what the experiment requires or expects.")
	untestedTerm = term("not tested", results.Inconclusive, "The experiment could not be run on it. That is never a pass.")
	leftOutTerm  = term("left out", "", "The plan does not put it through this experiment.")
	planTerms    = document.Legend{passedTerm, expectedTerm, missedTerm, untestedTerm, leftOutTerm,
		term(document.Absent, "", "The experiment does not apply to it: it has no part that this failure could strike.")}
)

func (p *plan) matrix() document.Table {
	return newMatrix("experiment", mapped(p.views, func(v *view) string { return v.experiment }), p.strategies, func(row, column int) document.Cell {
		cell := p.outcome(p.views[row], p.strategies[column])
		cell.Link = when(cell.Verdict != "", p.views[row].anchor+"top")
		return cell
	})
}

func (v *view) cellsOf(strategy string) gate.Cells {
	return where(v.cells, func(c gate.Cell) bool { return c.Strategy == strategy })
}

// outcome sums up how one strategy did in one experiment.
func (p *plan) outcome(v *view, strategy string) document.Cell {
	cells := v.cellsOf(strategy)
	has := func(test func(gate.Cell) bool) bool { return slices.ContainsFunc(cells, test) }
	ran := where(mapped(cells, func(c gate.Cell) *result { return c.Result }), func(r *result) bool { return r != nil && r.Verdict != "" })
	switch {
	case has(func(c gate.Cell) bool { return isMissed(c) && !c.Untested() }):
		return missedTerm.Cell
	case has(func(c gate.Cell) bool { return c.Decision == gate.Ungated && isWeak(c) }):
		return VerdictCell(worstOf(ran))
	case has(gate.Cell.Untested), len(cells) == 0 && !v.Complete:
		return untestedTerm.Cell
	case len(cells) == 0 && (v.Command != results.CommandCheck || !p.takesNoLock(strategy)):
		return leftOutTerm.Cell
	case has(func(c gate.Cell) bool { return c.Expected != "" && isWeak(c) }):
		return expectedTerm.Cell
	case cells.Count(gate.Passed) > 0:
		return passedTerm.Cell
	case len(ran) > 0:
		return VerdictCell(worstOf(ran))
	}
	return absent
}

func (p *plan) takesNoLock(strategy string) bool {
	return slices.ContainsFunc(p.together.all, func(r *result) bool { return r.Strategy == strategy && r.LockFree })
}

func (p *plan) misses() document.Table {
	t := document.Table{Title: "What was missed", Columns: mapped([]string{"experiment", "strategy", "verdict", "why"}, words), Keys: 2}
	for _, c := range where(p.cells, isMissed) {
		t.Rows = append(t.Rows, append(document.Cells(cmp.Or(c.Experiment, document.Absent)), failureRow(c)...))
	}
	return t
}
