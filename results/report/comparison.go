package report

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A column knows how to fill itself from a result.
type column struct {
	document.Column
	cell func(results.Result) document.Cell
}

// figureColumn is null for a result without trials.
func figureColumn(heading string, text func(results.Summary) string) column {
	return column{document.Column{Heading: heading}, func(r results.Result) document.Cell {
		if len(r.Trials) == 0 {
			return document.Cell{Text: null}
		}
		return document.Cell{Text: text(r.Summary)}
	}}
}

func latencyColumn(heading string, ms func(results.Summary) float64) column {
	return figureColumn(heading, func(s results.Summary) string {
		if ms(s) == 0 {
			return null
		}
		return display.Ms(ms(s))
	})
}

func textColumn(heading string, words bool, text func(results.Result) string) column {
	return column{document.Column{Heading: heading, Words: words}, func(r results.Result) document.Cell {
		return document.Cell{Text: text(r)}
	}}
}

// keyColumns tell the rows apart: the swept settings, then the strategy.
func keyColumns(dimensions []display.Dimension) []column {
	columns := mapped(dimensions, func(d display.Dimension) column { return textColumn(d.Name, d.Name == display.Fault.Name, d.Value) })
	return append(columns, textColumn("strategy", true, strategyOf))
}

var verdictColumn = column{document.Column{Heading: "verdict", Words: true}, document.ResultCell}

func tabulate(title string, rows []results.Result, columns ...[]column) document.Table {
	all := slices.Concat(columns...)
	return document.Table{
		Title:   title,
		Columns: mapped(all, func(c column) document.Column { return c.Column }),
		Rows: mapped(rows, func(r results.Result) []document.Cell {
			return mapped(all, func(c column) document.Cell { return c.cell(r) })
		}),
	}
}

// comparison is one table, or two where one would be too wide.
func comparison(run *results.Run, dimensions []display.Dimension) []document.Block {
	rows := slices.Concat(grouped(run.Results, func(r results.Result) string {
		return display.Label(results.Result{Fault: r.Fault, Clients: r.Clients, HoldMs: r.HoldMs, Rate: r.Rate}, dimensions)
	})...)
	keys := append(keyColumns(dimensions), verdictColumn)
	counts, speeds := countColumns(run), speedColumns(run)
	blocks := []document.Block{tabulate("", rows, keys, counts, speeds)}
	if blocks[0].(document.Table).Width() > document.MaxWidth {
		blocks = []document.Block{tabulate("", rows, keys, counts), tabulate("", rows, keys, speeds)}
	}
	return append(blocks, statisticsLegend(run))
}

func anySummary(run *results.Run, has func(results.Summary) bool) bool {
	return slices.ContainsFunc(run.Results, func(r results.Result) bool { return has(r.Summary) })
}

func countColumns(run *results.Run) []column {
	var columns []column
	add := func(applies bool, heading string, count func(results.Summary) *int64) {
		if applies {
			columns = append(columns, figureColumn(heading, func(s results.Summary) string { return orNull(count(s), whole) }))
		}
	}
	limited := run.Settings.Stock > 0 || run.Settings.DurationMs == 0
	add(true, "sold", func(s results.Summary) *int64 { return &s.Sold })
	add(limited, "left", func(s results.Summary) *int64 { return s.StockLeft })
	add(limited, "oversold", func(s results.Summary) *int64 { return s.Oversold })
	add(true, "lost", func(s results.Summary) *int64 { return s.LostUpdates })
	add(run.Settings.Clicks > 1, "duplicates", func(s results.Summary) *int64 { return s.Duplicates })
	add(true, "overlaps", func(s results.Summary) *int64 { return s.Overlaps })
	add(anySummary(run, func(s results.Summary) bool { return s.FenceRefusals > 0 }),
		"fenced", func(s results.Summary) *int64 { return &s.FenceRefusals })
	add(true, "unserved", func(s results.Summary) *int64 { return &s.Unserved })
	return columns
}

func speedColumns(run *results.Run) []column {
	var columns []column
	add := func(applies bool, c column) {
		if applies {
			columns = append(columns, c)
		}
	}
	intervals := anySummary(run, func(s results.Summary) bool { return s.SalesPerSecCI != nil })
	add(true, figureColumn("sales/s", func(s results.Summary) string { return display.Number(s.SalesPerSec) }))
	add(intervals, figureColumn("95% CI", func(s results.Summary) string { return interval(s.SalesPerSecCI, display.Number) }))
	add(isRanked(run), figureColumn("vs best", ratioToBest))
	add(true, latencyColumn("p50", func(s results.Summary) float64 { return s.P50Ms }))
	add(true, latencyColumn("p99", func(s results.Summary) float64 { return s.P99Ms }))
	add(intervals, figureColumn("95% CI", func(s results.Summary) string { return interval(s.P99MsCI, display.Ms) }))
	add(anySummary(run, func(s results.Summary) bool { return s.Fairness != nil }),
		figureColumn("fairness", func(s results.Summary) string { return orNull(s.Fairness, decimals(2)) }))
	add(true, figureColumn("cmds/buyer", func(s results.Summary) string { return orNull(s.CommandsPerAttempt, decimals(1)) }))
	return columns
}

func decimals(n int) func(float64) string {
	return func(v float64) string { return fmt.Sprintf("%.*f", n, v) }
}

func interval(ends *[2]float64, spell func(float64) string) string {
	return orNull(ends, func(e [2]float64) string { return spell(e[0]) + ".." + spell(e[1]) })
}

func isRepeated(run *results.Run) bool {
	return anySummary(run, func(s results.Summary) bool { return s.Trials > 1 })
}

func isRanked(run *results.Run) bool {
	return isRepeated(run) && len(distinct(mapped(ran(run), strategyOf))) > 1
}

func ratioToBest(s results.Summary) string {
	if s.RatioToBest == nil {
		return null
	}
	ratio := decimals(2)(*s.RatioToBest) + "x"
	switch {
	case s.Significant == nil && *s.RatioToBest == 1:
		return "best"
	case s.Significant == nil:
		return "? " + ratio
	case !*s.Significant:
		return "~ " + ratio
	}
	return ratio
}

func statisticsLegend(run *results.Run) document.Paragraph {
	if !isRepeated(run) {
		return nil
	}
	legend := document.Paragraph{"Counts are from the worst trial, speeds from the median."}
	if !anySummary(run, func(s results.Summary) bool { return s.SalesPerSecCI != nil }) {
		legend[0] += " Confidence intervals need --repeat 6."
	}
	if isRanked(run) {
		line := `"vs best" is sales/s over the fastest safe strategy's; ~ no significant difference`
		if anySummary(run, func(s results.Summary) bool { return ratioToBest(s)[0] == '?' }) {
			line += "; ? too few trials to tell, which takes --repeat 5"
		}
		legend = append(legend, line+".")
	}
	return legend
}
