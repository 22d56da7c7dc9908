package view

import (
	"fmt"

	"github.com/lockbench/lockbench/internal/analysis/diff"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
)

// Diff is the comparison of two runs: a table of verdicts, one for each figure,
// and the judgement.
func Diff(d *diff.Diff) (blocks []document.Block) {
	hasMedians := false
	for _, c := range d.Comparisons {
		tables := []block{verdictChanges(c.Pairs)}
		for _, f := range c.Figures {
			t := figureChanges(c.Pairs, f)
			tables = append(tables, t)
			hasMedians = hasMedians || len(t.Rows) > 0 && f.Of != nil
		}
		blocks = append(blocks, document.Section{Title: c.Experiment, Blocks: tables})
	}
	const key = "The figures are medians. A ~ means that the change is not significant (p is above 0.05). " +
		"A ? means that there are too few trials to tell; use --repeat 4."
	return append(blocks,
		document.Aside{when(hasMedians, key)},
		document.ListOf("Notes", d.Notes),
		document.ListOf("Cannot be judged", d.Obstacles),
		document.ListOf("Regressions", d.Regressions),
		document.Paragraph{
			when(d.Gated && d.Cells.Count(gate.Missed) == 0,
				"Passed: no verdict got worse, and no figure got significantly worse than its bound allows."),
			whenf(d.Gated, "Gate: %s.", d.Cells.Tally()),
		})
}

func verdictChanges(pairs []*diff.Pair) document.Table {
	t := newTable("", wordColumns("verdict", "old", "new"))
	for _, p := range pairs {
		t.Add(document.Cells(p.Name), foundCell(p.Before.Found), foundCell(p.After.Found))
	}
	return t
}

func figureChanges(pairs []*diff.Pair, f figure.Figure) document.Table {
	t := newTable("", wordColumns(f.Name), numberColumns("old", "new", "change", "p", "trials"))
	for _, p := range where(pairs, (*diff.Pair).BothRan) {
		c := p.Change(f)
		delta := either(c.Tellable, when(!c.Significant(), "~ "), "? ") + c.Spell()
		if c.Before == nil || c.After == nil {
			delta = document.Absent
		}
		t.Add(document.Cells(p.Name), numberCell(c.Before, f.Spell), numberCell(c.After, f.Spell), textCell(delta),
			positiveCell(c.P, decimals(3)), textCell(fmt.Sprint(c.OldTrials, "+", c.NewTrials)))
	}
	return t
}
