package report

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// capacity shows each search's curve, then the answers side by side.
func capacity(run *results.Run, dimensions []display.Dimension) []document.Block {
	var blocks []document.Block
	limits := document.List{Title: "What limited it"}
	for _, r := range ran(run) {
		label := display.Label(r, dimensions)
		blocks = append(blocks, curve(label, r, run.Settings.Search))
		if r.Capacity != nil && r.Capacity.Detail != "" {
			limits.Items = append(limits.Items, label+": "+r.Capacity.Detail)
		}
	}
	answers := tabulate("Highest load that meets "+run.Settings.Require, run.Results, keyColumns(dimensions), []column{
		verdictColumn,
		textColumn("capacity", false, answer),
		textColumn("lock ceiling", false, func(r results.Result) string {
			if r.Capacity == nil || r.Capacity.CeilingPerSec == 0 {
				return null
			}
			return display.Number(r.Capacity.CeilingPerSec) + "/s"
		}),
		figureColumn("sales/s", func(s results.Summary) string { return display.Number(s.SalesPerSec) }),
		latencyColumn("p50", func(s results.Summary) float64 { return s.P50Ms }),
		latencyColumn("p99", func(s results.Summary) float64 { return s.P99Ms }),
		textColumn("limited by", true, func(r results.Result) string {
			return orNull(r.Capacity, func(c results.Capacity) string { return c.LimitedBy })
		}),
	})
	var legend document.Paragraph
	if slices.ContainsFunc(run.Results, func(r results.Result) bool { return r.Capacity != nil && r.Capacity.CeilingPerSec > 0 }) {
		legend = document.Paragraph{"The lock ceiling is the most that one lock could sell: 1 / (hold + round trips to the store)."}
	}
	return append(blocks, answers, legend, limits)
}

func answer(r results.Result) string {
	switch c := r.Capacity; {
	case len(r.Trials) == 0:
		return null
	case c == nil:
		return "unfinished"
	case c.Rate != nil && *c.Rate > 0:
		return display.Number(*c.Rate) + "/s"
	case c.Clients != nil && *c.Clients > 0:
		return display.Count(*c.Clients, "buyer")
	}
	return "none"
}

func curve(label string, r results.Result, search string) document.Table {
	load := func(t results.Trial) float64 { return t.Rate }
	heading := "arrivals/s"
	if search == "clients" {
		load, heading = func(t results.Trial) float64 { return float64(t.Clients) }, "buyers"
	}
	steps := where(r.Trials, func(t results.Trial) bool { return t.Step != nil })
	slices.SortStableFunc(steps, func(a, b results.Trial) int { return cmp.Compare(load(a), load(b)) })
	p99 := func(t results.Trial) float64 { return t.Latency[results.LatencyAll].P99Ms }
	slowest := slices.Max(append(mapped(steps, p99), 0))
	figures := curveFigures(steps)
	return document.Table{
		Title: label,
		Columns: slices.Concat(
			[]document.Column{{Heading: heading}},
			mapped(figures, func(name string) document.Column { return document.Column{Heading: name} }),
			[]document.Column{{Heading: "p99 to scale", Words: true}, {Heading: "step", Words: true}},
		),
		Rows: mapped(steps, func(t results.Trial) []document.Cell {
			values := mapped(figures, func(name string) string { return spellMedian([]results.Trial{t}, name) })
			return append(document.Cells(slices.Concat([]string{display.Number(load(t))}, values, []string{bar(p99(t)/slowest, 20)})...), stepCell(t))
		}),
	}
}

// curveFigures are the usual ones, and any other that made a step fail.
func curveFigures(steps []results.Trial) []string {
	names := []string{"sales/s", "unserved", "p50", "p99"}
	for _, t := range steps {
		if f, err := figure.Lookup(t.LimitedBy); err == nil && f.Name != "sales_per_sec" {
			names = append(names, f.Name)
		}
	}
	return distinct(names)
}

func stepCell(t results.Trial) document.Cell {
	cell := document.Cell{Text: "passed", Verdict: results.Safe}
	switch {
	case !t.Passed && t.Verdict != results.Safe:
		cell = document.VerdictCell(t.Verdict)
	case !t.Passed:
		cell = document.Cell{Text: "failed: " + t.LimitedBy}
	}
	if t.Confirming {
		cell.Text += " (confirming)"
	}
	return cell
}
