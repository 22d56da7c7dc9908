package view

import (
	"cmp"
	"fmt"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	// maxIllustrated is how many of a plan's experiments get charts and timelines.
	maxIllustrated = 12
	// maxBrief is the most entries of a list in a plan's report for a terminal.
	maxBrief = 4
)

// A plan is the view of a plan's run. Its own view has the results of all experiments together.
type plan struct {
	*view
	strategies  []string
	experiments []experiment
}

type experiment struct {
	*view
	name string
}

func newPlan(run *results.Run) plan {
	p := plan{view: &view{Run: run, cells: gate.Judge(run), barred: map[string]bool{}}}
	p.strategies = distinct(mapped(p.cells, func(c gate.Cell) string { return c.Strategy }))
	own := map[string]gate.Cells{}
	for _, c := range p.cells {
		own[c.Experiment] = append(own[c.Experiment], c)
		if isMissed(c) && c.Strategy != "" {
			p.barred[c.Strategy] = true
		}
	}
	for i, e := range run.Experiments {
		v := newView(cmp.Or(e.Run, &results.Run{}), own[e.Name], p.barred)
		v.anchor = fmt.Sprintf("experiment-%d-", i+1)
		p.experiments = append(p.experiments, experiment{v, e.Name})
		if v.compares() {
			p.ranking = v.ranking
		}
	}
	p.take(flat(p.experiments, func(e experiment) []*result { return e.all }))
	return p
}

// text fits about one screen.
func (p plan) text() []block {
	grid := p.grid()
	var rows [][]document.Cell
	for _, row := range grid.Rows {
		rows = append(rows, row)
		beneath := mapped(row, func(c document.Cell) string { return c.Beneath })
		if cmp.Or(beneath...) != "" {
			rows = append(rows, document.Cells(beneath...))
		}
	}
	grid.Rows = rows
	return []block{
		p.opening(), withLegend(grid, planTerms),
		brief(p.wentWrong()), brief(p.notCovered()), brief(noteList(p.Run)), p.answer(),
		document.Paragraph{p.summary()},
	}
}

func brief(list document.List) document.List {
	more := len(list.Items) - maxBrief
	list.Items = mapped(first(maxBrief, list.Items), func(item document.Item) document.Item {
		item.Text = display.Clip(item.Text, 3*document.Width/2)
		return item
	})
	if more > 0 {
		list.Items = append(list.Items, document.Item{Text: "and " + whole(more) + " more"})
	}
	return list
}

func (p plan) page() []block {
	blocks := []block{
		p.section("answer", "", p.opening(), p.answer(), p.section("matrix", "", withLegend(p.grid(), planTerms))),
		p.wentWrong(),
		noteList(p.Run),
		document.Aside{p.summary(), whenf(len(p.experiments) > maxIllustrated,
			"Only the first %d experiments have charts and timelines.", maxIllustrated)},
	}
	for i, e := range p.experiments {
		parts := group(e.page(nil, i < maxIllustrated), e.setup("How to run it alone"))
		blocks = append(blocks, e.section("top", "Experiment: "+e.name, parts))
	}
	return append(blocks, p.setup("How the plan was run"))
}

func (p plan) opening() document.Paragraph {
	subjects := cmp.Or(listed(p.strategies, 12), "nothing")
	return document.Paragraph{
		fmt.Sprintf("This plan puts %s through %s.", subjects, display.Count(len(p.experiments), "experiment")),
		p.serversUsed(),
	}
}

func (p plan) summary() string {
	warnings := len(flat(p.experiments, func(e experiment) []document.Item { return e.warnings().Items }))
	return sentences(fill("The whole plan: %s. A pass is evidence, not proof.", p.cells.Tally()),
		whenf(warnings > 0, "Its experiments gave %s.", display.Count(warnings, "warning")))
}

// wentWrong has the misses, and then what was not safe though the plan lets it pass.
func (p plan) wentWrong() document.List {
	cells := where(p.cells, func(c gate.Cell) bool { return isMissed(c) || isWeak(c) && c.Expected == "" })
	cells = sortedBy(cells, func(c gate.Cell) gate.Decision { return -c.Decision })
	alike := grouped(cells, func(c gate.Cell) string { return c.Experiment + why(c) })
	return document.List{Title: "What went wrong", Items: mapped(alike, func(same []gate.Cell) document.Item {
		names := mapped(same, func(c gate.Cell) string { return c.Name })
		return document.Item{About: display.Join(": ", same[0].Experiment, listed(names, maxNamed)), Text: why(same[0])}
	})}
}

func (p plan) notCovered() document.List {
	return p.remarks(`What "safe" does not cover`, where(p.measured, isSafe), func(r *result) []string {
		return []string{when(r.Service, worstTrial(r).Evidence)}
	})
}

var (
	passedTerm   = term("passed", results.Safe, "It met what the experiment requires and expects.")
	expectedTerm = term("expected", results.Overlap, "It was not safe, and the plan expects that.")
	missedTerm   = term("MISSED", results.Unsafe, "It did not meet what the experiment requires or expects.")
	untestedTerm = term("not tested", results.Inconclusive,
		"The experiment could not be run on it. That is never a pass.")
	leftOutTerm = term("left out", "", "The plan does not put it through this experiment.")
	planTerms   = document.Legend{
		expectedTerm, missedTerm, untestedTerm, leftOutTerm,
		term(document.Absent, "", "The experiment does not apply: the design has no part that it could strike."),
	}
)

// grid sets the experiments against the designs, with the figure that matters most beneath each outcome.
func (p plan) grid() document.Table {
	names := mapped(p.experiments, func(e experiment) string { return e.name })
	return newMatrix("experiment", names, p.strategies, func(row int, strategy string) document.Cell {
		e := p.experiments[row]
		cell := p.outcome(e, strategy)
		cell.Link = when(cell.Verdict != "", e.anchor+"top")
		own := e.byStrategy[strategy]
		if len(own) == 1 {
			cell.Beneath = cmp.Or(harm(own[0]), e.command.brief(own[0]))
		}
		return cell
	})
}

// harm is the first count that should be zero and is not, or else what keeps a sale from being safe.
func harm(r *result) string {
	for _, f := range figure.All {
		if f.Harm != "" && orZero(f.In(r)) > 0 {
			return display.Count(int64(*f.In(r)), f.Harm)
		}
	}
	return when(r.Capacity == nil && r.Verdict.WorseThan(results.Overlap) && r.Verdict != results.Broken,
		string(r.Verdict))
}

func (e experiment) cellsOf(strategy string) gate.Cells {
	return where(e.cells, func(c gate.Cell) bool { return c.Strategy == strategy })
}

// outcome sums up how one strategy did in one experiment.
func (p plan) outcome(e experiment, strategy string) document.Cell {
	cells := e.cellsOf(strategy)
	ran := e.byStrategy[strategy]
	switch {
	case has(cells, func(c gate.Cell) bool { return isMissed(c) && !c.Untested() }):
		return missedTerm.Cell
	case len(ran) > 0 && has(cells, func(c gate.Cell) bool { return c.Decision == gate.Ungated && isWeak(c) }):
		return VerdictCell(worstOf(ran))
	case has(cells, gate.Cell.Untested), len(cells) == 0 && !e.Complete:
		return untestedTerm.Cell
	case len(cells) == 0 && !p.hasNoLockToCheck(e, strategy):
		return leftOutTerm.Cell
	case has(cells, func(c gate.Cell) bool { return c.Expected != "" && isWeak(c) }):
		return expectedTerm.Cell
	case cells.Count(gate.Passed) > 0:
		return passedTerm.Cell
	case len(ran) > 0:
		return VerdictCell(worstOf(ran))
	}
	return absent
}

func (p plan) hasNoLockToCheck(e experiment, strategy string) bool {
	lockFree := has(ofStrategy(strategy, p.all), func(r *result) bool { return r.LockFree })
	return e.Command == results.CommandCheck && lockFree
}
