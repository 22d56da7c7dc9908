package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/chart"
)

const maxLoadCharts = 4

// mainSweep is the swept setting that charts have along the bottom, or nil.
func (v *view) mainSweep() *label.Setting {
	if slices.Contains(v.names.Swept, label.Rate) { // the setting that is most plainly a load
		return label.Rate
	}
	return cmp.Or(v.names.Swept...)
}

func (s search) charts() block {
	searched := label.Rate
	if s.seeksClients() {
		searched = label.Clients
	}
	hint := "Each marker is one load that the search tried. A cross is a load that did not pass."
	return group(s.loadSection(hint, s.races, searched), s.answerCharts())
}

func (s search) answerCharts() block {
	return s.trialCharts("Each line shows a " + s.noun + " at its own capacity, so the loads differ.")
}

func (t target) charts() block { return t.answerCharts() }

// racesAlong merges the races that differ only in one setting.
func (v *view) racesAlong(along *label.Setting) []*race {
	conditions := v.names.Without(along).Conditions
	heaviestFirst := flat(v.races, func(c *race) []*result { return c.rows })
	return mapped(grouped(heaviestFirst, conditions), func(rows []*result) *race {
		return &race{conditions: conditions(rows[0]), rows: rows}
	})
}

func axisOf(s *label.Setting) chart.Scale {
	names := map[string]string{
		"rate": "arrivals a second", "clients": "buyers", "procs": "processes", "add-rtt": "added round trip",
	}
	spell := display.Number
	if strings.HasSuffix(s.Field(), "_ms") {
		spell = display.Ms
	}
	return chart.Roomy(cmp.Or(names[s.Flag], s.Flag), spell)
}

// loadSection shows each speed that is required, and at least a latency and a throughput.
func (v *view) loadSection(hint string, races []*race, along *label.Setting) block {
	required := gate.SpeedBounds(display.Clip(v.Settings.Require, display.MaxText))
	names := mapped(required, func(b gate.Bound) string { return b.Name })
	names = distinct(append(names, p99Figure.Name, salesFigure.Name))
	charts := mapped(first(maxLoadCharts, names), func(name string) chart.Chart {
		f := figure.Named(name)
		c := chart.Chart{Title: name + " latency", X: axisOf(along), Y: latencyScale}
		if f.Unit != described.Milliseconds {
			c.Title = either(f.Unit == described.PerSecond, "Throughput", "Length of the trial")
			c.Y = chart.Roomy(strings.Replace(name, "_per_sec", " a second", 1), display.Number)
		}
		c.Limits = where(required, func(b gate.Bound) bool { return b.Name == name })
		c.Curve = func(rows []*result) chart.Curve { return loadCurve(rows, along, f) }
		return c
	})
	return v.chartSection("load", "Load against latency", hint, races, charts)
}

// loadCurve has a point for each step of a search, and otherwise for each result.
func loadCurve(rows []*result, along *label.Setting, f figure.Figure) chart.Curve {
	var points, missed []chart.Point
	for _, r := range rows {
		median := f.Typical(r.Trials)
		if median != nil && r.Trials[0].Step == nil {
			points = append(points, chart.Point{X: along.Of(r), Y: *median})
		}
		for _, t := range where(r.Trials, isStep) {
			value := f.Of(t)
			if value == nil {
				continue
			}
			p := chart.Point{X: cmp.Or(t.Rate, float64(t.Clients)), Y: *value}
			points = append(points, p)
			if !t.Passed {
				missed = append(missed, p)
			}
		}
	}
	return chart.Curve{Line: sortedBy(points, func(p chart.Point) float64 { return p.X }), Missed: missed}
}
