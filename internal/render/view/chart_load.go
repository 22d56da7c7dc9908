package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
)

const maxLoadCharts = 4

// mainSweep is the swept setting that charts have along the bottom, or nil.
func (v *view) mainSweep() *label.Setting {
	if slices.Contains(v.names.Swept, label.Rate) { // the setting that is most plainly a load
		return label.Rate
	}
	return cmp.Or(v.names.Swept...)
}

func (s search) charts() []document.Block {
	searched := label.Rate
	if s.seeksClients() {
		searched = label.Clients
	}
	return s.searchCharts(searched, s.unit(), "Load against latency",
		"Each marker is one load that the search tried. A thin vertical line is a capacity.")
}

func (t target) charts() []document.Block {
	return t.searchCharts(label.Procs, t.unit()+" for each instance", "Instances against latency",
		"Each marker is one number of instances that was tried at the full load. A thin vertical line is the number "+
			"needed.")
}

func (s search) searchCharts(searched *label.Setting, unit, title, hint string) (blocks []document.Block) {
	if along := s.mainSweep(); along != nil {
		capacity := chart.Chart{Title: "Capacity", X: axisOf(along), Y: chart.Roomy(unit, chart.Compact)}
		capacity.Curve = func(rows []*result) chart.Curve {
			finished := where(rows, func(r *result) bool { return r.Capacity != nil })
			point := func(r *result) chart.Point { return chart.Point{X: along.Of(r), Y: gate.Capacity(r)} }
			return through(mapped(finished, point))
		}
		blocks = append(blocks, s.chartSection("capacity", "Capacity against "+axisName(along),
			"Each marker is one search.", s.racesAlong(along), []chart.Chart{capacity}))
	}
	blocks = append(blocks, s.chartSection("load", title, hint, s.races, s.loadCharts(searched)))
	return append(blocks, s.trialCharts("Each line shows a "+s.noun+" at its own capacity, so the loads differ.")...)
}

// racesAlong merges the races that differ only in one setting.
func (v *view) racesAlong(along *label.Setting) []*race {
	conditions := v.names.Without(along).Conditions
	heaviestFirst := flat(v.races, func(c *race) []*result { return c.rows })
	return mapped(grouped(heaviestFirst, conditions), func(rows []*result) *race {
		return &race{conditions: conditions(rows[0]), rows: rows}
	})
}

func axisName(s *label.Setting) string {
	names := map[string]string{
		"rate": "arrivals a second", "clients": "buyers", "procs": "processes", "add-rtt": "added round trip",
	}
	return cmp.Or(names[s.Flag], s.Flag)
}

func axisOf(s *label.Setting) chart.Scale {
	if strings.HasSuffix(s.Field(), "_ms") {
		return chart.Roomy(axisName(s), chart.CompactMs)
	}
	return chart.Roomy(axisName(s), chart.Compact)
}

// loadCharts shows each speed that is required, and at least a latency and a throughput.
func (v *view) loadCharts(along *label.Setting) []chart.Chart {
	required := where(v.requiredLimits(), func(l gate.Limit) bool { return l.Figure.IsSpeed() })
	names := mapped(required, func(l gate.Limit) string { return l.Figure.Name })
	names = distinct(append(names, p99Figure.Name, salesFigure.Name))
	return mapped(first(maxLoadCharts, names), func(name string) chart.Chart {
		f := figure.Named(name)
		c := chart.Chart{Title: name + " latency", X: axisOf(along), Y: latencyScale}
		if f.Unit != figure.Milliseconds {
			c.Title = either(f.Unit == figure.PerSecond, "Throughput", "Length of the trial")
			c.Y = chart.Roomy(strings.Replace(name, "_per_sec", " a second", 1), chart.Compact)
		}
		for _, l := range required {
			if l.Figure.Name == name {
				c.Limits = append(c.Limits, chart.Limit{Text: l.Text, Y: l.Value, Floor: l.Floor})
			}
		}
		c.Curve = func(rows []*result) chart.Curve { return loadCurve(rows, along, f) }
		return c
	})
}

// loadCurve has a point for each step of a search, and otherwise for each result.
func loadCurve(rows []*result, along *label.Setting, f figure.Figure) chart.Curve {
	var points, missed []chart.Point
	for _, r := range rows {
		median := f.Typical(r.Trials)
		if median != nil && r.Trials[0].Step == nil {
			points = append(points, chart.Point{X: along.Of(r), Y: *median})
		}
		fullLoad := targetOf(r).Rate
		for _, t := range r.Trials {
			step := t.Step
			value := f.Of(t)
			if step == nil || value == nil || fullLoad > 0 && (step.Rate != fullLoad || step.Segments > 0) {
				continue
			}
			p := chart.Point{X: cmp.Or(float64(step.Procs), step.Rate, float64(step.Clients)), Y: *value}
			points = append(points, p)
			if !step.Passed {
				missed = append(missed, p)
			}
		}
	}
	c := through(points)
	c.Missed = missed
	c.Answer = cmp.Or(float64(targetOf(rows[0]).Procs), gate.Capacity(rows[0]))
	return c
}

func through(points []chart.Point) chart.Curve {
	slices.SortStableFunc(points, byX)
	return chart.Curve{Line: points, Marks: points}
}
