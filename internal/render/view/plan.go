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
	cells gate.Cells
	// byStrategy has each strategy's cells, and views each experiment's run.
	byStrategy [][]gate.Cell
	views      []*view
}

func newPlan(run *results.Run) *plan {
	p := &plan{Run: run, cells: gate.Judge(run)}
	p.byStrategy = grouped(where(p.cells, func(c gate.Cell) bool { return c.Strategy != "" }), func(c gate.Cell) string { return c.Strategy })
	barred, own := map[string]bool{}, map[string]gate.Cells{}
	for _, c := range p.cells {
		if own[c.Experiment] = append(own[c.Experiment], c); c.Outcome == gate.Missed && c.Strategy != "" {
			barred[c.Strategy] = true
		}
	}
	for i, e := range run.Experiments {
		v := newView(cmp.Or(e.Run, &results.Run{}), own[e.Name], barred)
		v.anchor = fmt.Sprintf("experiment-%d-", i+1)
		p.views = append(p.views, v)
	}
	return p
}

func (p *plan) text() []document.Block {
	blocks := append(p.summary(), document.List{Title: "Warnings", Items: document.Items(p.Warnings...)})
	for i, v := range p.views {
		blocks = append(blocks, document.Section{Title: p.Experiments[i].Name, Blocks: v.text()})
	}
	return append(blocks, document.Paragraph{when(p.cells.Tally() != "", "The whole plan: "+p.cells.Tally()+".")})
}

func (p *plan) page() []document.Block {
	blocks := []document.Block{
		document.Section{ID: "answer", Blocks: p.summary()},
		document.List{Title: "Warnings", Items: document.Items(p.Warnings...)},
		document.Aside{when(len(p.views) > maxIllustrated, fmt.Sprintf("Only the first %d experiments have charts and timelines.", maxIllustrated))},
	}
	for i, v := range p.views {
		parts := append(v.page(i < maxIllustrated), v.section("setup", "How it was run", v.setup()...))
		blocks = append(blocks, v.section("top", p.Experiments[i].Name, parts...))
	}
	return append(blocks, document.Section{ID: "setup", Title: "The plan", Blocks: []document.Block{document.Command(p.Settings.Again), host(p.Host, p.Started)}})
}

var planTerms = document.Legend{
	term("passed", results.Safe, "it met what the experiment requires and expects"),
	term("expected", results.Overlap, "it passed with a weakness that the plan expects"),
	term("MISSED", results.Unsafe, "it did not meet that"),
	term(document.Absent, "", "it was not in the experiment, or nothing there applies to it"),
}

// summary opens the report: the answer, then each strategy against each experiment.
func (p *plan) summary() []document.Block {
	strategies := mapped(p.byStrategy, func(cells []gate.Cell) string { return cells[0].Strategy })
	matrix := newMatrix("experiment", mapped(p.Experiments, func(e results.Experiment) string { return e.Name }), strategies, func(row, column int) document.Cell {
		cell := outcomeCell(where(p.views[row].cells, func(c gate.Cell) bool { return c.Strategy == strategies[column] }))
		if !p.views[row].Complete && cell == absent {
			cell.Text = "not run"
		}
		cell.Link = when(cell.Verdict != "", p.views[row].anchor+"top")
		return cell
	})
	return []document.Block{p.answer(), document.List{Items: mapped(p.byStrategy, record)}, matrix, legend(matrix, planTerms), p.surprises()}
}

func isWeak(c gate.Cell) bool { return results.Verdict(c.Found).WorseThan(results.Overlap) }

// outcomeCell sums up one strategy's cells of one experiment.
func outcomeCell(cells gate.Cells) document.Cell {
	ran := where(mapped(cells, func(c gate.Cell) *result { return c.Result }), func(r *result) bool { return r != nil && !r.Inapplicable })
	ungatedWeakness := slices.ContainsFunc(cells, func(c gate.Cell) bool { return c.Outcome == gate.Ungated && isWeak(c) })
	switch {
	case cells.Count(gate.Missed) > 0:
		return planTerms[2].Cell
	case len(ran) > 0 && (ungatedWeakness || cells.Count(gate.Passed) == 0):
		return VerdictCell(worstOf(ran))
	case slices.ContainsFunc(cells, func(c gate.Cell) bool { return c.Expected != "" && isWeak(c) }):
		return planTerms[1].Cell
	case cells.Count(gate.Passed) > 0:
		return planTerms[0].Cell
	}
	return absent
}

// record says which experiments a strategy passed, and what it failed on.
func record(cells []gate.Cell) document.Item {
	var passed, others []string
	for _, same := range grouped(cells, func(c gate.Cell) string { return c.Experiment }) {
		experiment := `"` + name(same[0].Experiment) + `"`
		if missed := where(same, func(c gate.Cell) bool { return c.Outcome == gate.Missed }); len(missed) > 0 {
			first := missed[0]
			others = append(others, "Failed "+experiment+strings.TrimPrefix(first.Name, display.Line(first.Strategy))+": "+
				strings.TrimSuffix(display.Clip(strings.Join(first.Reasons, "; "), display.MaxText/2), ".")+when(len(missed) > 1, fmt.Sprintf(" (and %d more)", len(missed)-1))+".")
			continue
		}
		if gate.Cells(same).Count(gate.Passed) > 0 {
			passed = append(passed, experiment)
		}
		for _, weak := range grouped(where(same, isWeak), func(c gate.Cell) [2]string { return [2]string{c.Found, c.Expected} }) {
			under := distinct(mapped(weak, func(c gate.Cell) string { return c.Under }))
			others = append(others, "In "+experiment+" it was "+weak[0].Found+inBrackets(listed(under, 11))+when(weak[0].Expected != "", ", as expected")+".")
		}
	}
	text := display.Join(" ", when(len(passed) > 0, "Passed "+display.List(passed, 12)+"."), strings.Join(others, " "))
	return document.Item{About: cells[0].Strategy, Text: cmp.Or(text, "Nothing was required of it.")}
}

func (p *plan) answer() document.Answer {
	gated := func(cells []gate.Cell) int {
		return len(grouped(where(cells, func(c gate.Cell) bool { return c.Outcome != gate.Ungated }), func(c gate.Cell) string { return c.Experiment }))
	}
	var everywhere, partly []string
	all := gated(p.cells)
	for _, cells := range p.byStrategy {
		switch {
		case gate.Cells(cells).Count(gate.Missed) > 0 || gate.Cells(cells).Count(gate.Passed) == 0:
		case gated(cells) == all:
			everywhere = append(everywhere, code(cells[0].Strategy))
		default:
			partly = append(partly, code(cells[0].Strategy))
		}
	}
	claims := nonEmpty(
		when(len(everywhere) > 0, display.List(everywhere, 2*maxNamed)+" met every requirement of the plan."),
		when(len(partly) > 0, display.List(partly, 2*maxNamed)+" met the requirements wherever tested, but took no part in some experiments."))
	switch {
	case !p.Complete:
		claims = []string{"The plan is incomplete: it was interrupted or could not finish, so it has no answer."}
	case all == 0:
		claims = []string{"The plan requires and expects nothing, so these are only its verdicts."}
	case len(claims) == 0:
		claims = []string{"No strategy met every requirement of the plan."}
	}
	return document.Answer{Headline: claims[0], Details: nonEmpty(append(claims[1:], when(all > 0, "Cells: "+p.cells.Tally()+"."))...)}
}

// surprises has what differed from the plan's expectations.
func (p *plan) surprises() document.Table {
	t := document.Table{Title: "What differed from the expectations", Columns: mapped([]string{"experiment", "cell", "expected", "found"}, words)}
	for _, c := range p.cells {
		if c.Expected != "" && c.Expected != c.Found {
			t.Rows = append(t.Rows, append(document.Cells(c.Experiment, c.Name), foundCell(c.Expected), foundCell(c.Found)))
		}
	}
	return t
}

// foundCell takes a verdict, a promise's status, or why there is neither.
func foundCell(word string) document.Cell {
	if word == string(results.StatusKept) || results.Verdict(word).WorseThan("") {
		return statusCell(results.Status(word))
	}
	return document.Cell{Text: cmp.Or(strings.ReplaceAll(word, "_", " "), document.Absent)}
}
