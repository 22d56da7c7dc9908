package diff

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// Document is the comparison for people: a table of verdicts, one for each
// figure, and the judgement.
func (d *Diff) Document() []document.Block {
	blocks := []document.Block{d.verdictTable()}
	if slices.ContainsFunc(d.pairs, pair.bothRan) && len(d.figures) > 0 {
		for _, f := range d.figures {
			blocks = append(blocks, d.figureTable(f))
		}
		if len(d.figures) > 1 || d.figures[0].Name != capacityFigure.Name {
			blocks = append(blocks, document.Paragraph{"Medians. ~ no significant difference (p above 0.05); ? too few trials to tell, which takes --repeat 4."})
		}
	}
	blocks = append(blocks,
		document.List{Title: "Notes", Items: d.notes},
		document.List{Title: "Cannot be judged", Items: d.Obstacles},
		document.List{Title: "Regressions", Items: d.Regressions})
	if d.gated && len(d.Regressions)+len(d.Obstacles) == 0 {
		blocks = append(blocks, document.Paragraph{"Passed: no verdict got worse, and nothing regressed significantly past its bound."})
	}
	return blocks
}

func (d *Diff) verdictTable() document.Table {
	table := document.Table{Columns: []document.Column{{Heading: "verdict", Words: true}, {Heading: "old", Words: true}, {Heading: "new", Words: true}}}
	for _, p := range d.pairs {
		table.Rows = append(table.Rows, []document.Cell{{Text: p.label}, verdictCell(p.before), verdictCell(p.after)})
	}
	return table
}

func verdictCell(r results.Result) document.Cell {
	if r.Strategy == "" {
		return document.Cell{Text: "-"}
	}
	return document.ResultCell(r)
}

func (d *Diff) figureTable(f figure.Figure) document.Table {
	table := document.Table{Columns: []document.Column{
		{Heading: f.Name, Words: true}, {Heading: "old"}, {Heading: "new"}, {Heading: "change"}, {Heading: "p"}, {Heading: "trials"},
	}}
	spell := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return f.Spell(*v)
	}
	for _, p := range d.pairs {
		if !p.bothRan() {
			continue
		}
		c := p.change(f)
		delta, chance := c.spellPercent(), "-"
		switch {
		case c.before == nil || c.after == nil:
			delta = "-"
		case !c.tellable:
			delta = "? " + delta
		case c.p > alpha:
			delta = "~ " + delta
		}
		if c.p > 0 {
			chance = fmt.Sprintf("%.3f", c.p)
		}
		trials := fmt.Sprintf("%d+%d", len(p.before.SummaryTrials()), len(p.after.SummaryTrials()))
		table.Rows = append(table.Rows, document.Cells(p.label, spell(c.before), spell(c.after), delta, chance, trials))
	}
	return table
}
