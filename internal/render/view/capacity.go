package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// steps has a table of each search's loads.
func (v *view) steps() []document.Block {
	return mapped(v.measured, func(r *result) document.Block { return v.stepTable(r) })
}

func (v *view) limits() document.List {
	list := document.List{Title: cmp.Or(when(v.hasTarget(), "What fell short"), "What limited the capacity")}
	for _, r := range v.measured {
		if detail := orZero(r.Capacity).Detail; detail != "" {
			list.Items = append(list.Items, document.Item{About: v.names.Name(r), Text: detail})
		}
	}
	return list
}

func capacityCell(_ *view, r *result) document.Cell {
	answer := gate.Capacity(r)
	switch {
	case r.Capacity == nil:
		return document.Cell{Text: "unfinished"}
	case answer <= 0:
		return document.Cell{Text: "none", Value: &answer}
	case r.Capacity.Target != nil:
		return document.Cell{Text: instances(r.Capacity.Target.Procs), Value: &answer}
	case r.Capacity.Clients != nil:
		return document.Cell{Text: display.Count(*r.Capacity.Clients, "buyer"), Value: &answer}
	}
	return numberCell(&answer, perSecond)
}

// capacityDrawing is a terminal's chart of capacity over a sweep.
func (v *view) capacityDrawing() document.Drawing {
	if len(v.names.Swept) == 0 || len(v.measured) == 0 {
		return nil
	}
	highest := slices.Max(mapped(v.measured, gate.Capacity))
	width := slices.Max(mapped(v.measured, func(r *result) int { return len(name(v.names.Name(r))) }))
	drawing := document.Drawing{"Capacity against " + display.List(mapped(v.names.Swept, func(s *label.Setting) string { return s.Flag }), 9)}
	for _, r := range slices.Concat(grouped(v.measured, strategyOf)...) {
		drawing = append(drawing, fmt.Sprintf("  %-*s %13s  %s", width, name(v.names.Name(r)), capacityCell(v, r).Text, bar(gate.Capacity(r)/highest, max(10, document.DrawingWidth-width-20))))
	}
	return drawing
}

// A stepKey is one of the things that a search varies.
type stepKey struct {
	heading string
	of      func(results.Trial) float64
}

func (v *view) stepKeys(r *result) []stepKey {
	rate := stepKey{"arrivals/s", func(t results.Trial) float64 { return t.Rate }}
	count := stepKey{"instances", func(t results.Trial) float64 { return float64(t.Procs) }}
	switch {
	case v.Settings.Search == "clients":
		return []stepKey{{"buyers", func(t results.Trial) float64 { return float64(t.Clients) }}}
	case !v.hasTarget():
		return []stepKey{rate}
	case slices.ContainsFunc(r.Trials, func(t results.Trial) bool { return orZero(t.Step).Segments > 0 }):
		return []stepKey{{"segments", func(t results.Trial) float64 { return float64(cmp.Or(t.Segments, r.Segments)) }}, count, rate}
	}
	return []stepKey{count, rate}
}

func (v *view) stepTable(r *result) document.Table {
	keys := v.stepKeys(r)
	load := func(t results.Trial) []float64 { return mapped(keys, func(k stepKey) float64 { return k.of(t) }) }
	steps := where(r.Trials, func(t results.Trial) bool { return t.Step != nil })
	slices.SortStableFunc(steps, func(a, b results.Trial) int { return slices.Compare(load(a), load(b)) })
	p99 := func(t results.Trial) float64 { return t.Latency[results.LatencyAll].P99Ms }
	slowest := slices.Max(append(mapped(steps, p99), 0))
	figures := stepFigures(steps)
	table := document.Table{
		Title: "Loads that were tried: " + v.names.Name(r), Keys: len(keys),
		Columns: slices.Concat(numbers(mapped(keys, func(k stepKey) string { return k.heading })...), numbers(figures...)),
	}
	drawn := len(keys) == 1 // more keys leave no room
	if drawn {
		table.Columns = append(table.Columns, words("p99 as a bar"))
	}
	table.Columns = append(table.Columns, words("result"))
	for _, t := range steps {
		cells := append(mapped(load(t), display.Number), mapped(figures, func(name string) string { return spellMedian([]results.Trial{t}, name) })...)
		if drawn {
			cells = append(cells, bar(p99(t)/slowest, 12))
		}
		table.Rows = append(table.Rows, append(document.Cells(cells...), stepCell(t)))
	}
	return table
}

// stepFigures are the usual ones, and any other that made a step fail.
func stepFigures(steps []results.Trial) []string {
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
