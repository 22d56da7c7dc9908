package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const maxLoadCharts = 4

// sweepSections have the load or a swept setting along the bottom.
func (v *view) sweepSections() (sections []document.Block) {
	var along *label.Setting
	if slices.Contains(v.names.Swept, label.Rate) { // the setting that is most plainly a load
		along = label.Rate
	} else if len(v.names.Swept) > 0 {
		along = v.names.Swept[0]
	}
	if !v.isSearch() {
		if along == nil {
			return nil
		}
		title := "Speed against " + axisName(along)
		if along == label.Rate || along == label.Clients {
			title = "Load against latency"
		}
		return []document.Block{v.chartSection("load", title, document.Hint{"Each marker is the median of one result's trials."}, v.racesAlong(along),
			func([]*result) []chart.Chart { return v.loadCharts(along) })}
	}
	if along != nil {
		sections = append(sections, v.chartSection("capacity", "Capacity against "+axisName(along), document.Hint{"Each marker is one search."}, v.racesAlong(along),
			func([]*result) []chart.Chart { return []chart.Chart{v.capacityChart(along)} }))
	}
	if v.hasTarget() {
		return append(sections, v.chartSection("load", "Instances against latency", document.Hint{"Each marker is one number of instances that was tried at the full load. A thin vertical line is the number that a strategy needs."},
			v.races, func([]*result) []chart.Chart { return v.loadCharts(label.Procs) }))
	}
	searched := label.Rate
	if v.Settings.Search == "clients" {
		searched = label.Clients
	}
	return append(sections, v.chartSection("load", "Load against latency", document.Hint{"Each marker is one load that the search tried. A thin vertical line is a strategy's capacity."},
		v.races, func([]*result) []chart.Chart { return v.loadCharts(searched) }))
}

// racesAlong merges the races that differ only in one setting.
func (v *view) racesAlong(along *label.Setting) []*race {
	conditions := v.names.Without(along).Conditions
	heaviestFirst := slices.Concat(mapped(v.races, func(c *race) []*result { return c.rows })...)
	return mapped(grouped(heaviestFirst, conditions), func(rows []*result) *race { return &race{conditions: conditions(rows[0]), rows: rows} })
}

func axisName(s *label.Setting) string {
	return cmp.Or(map[*label.Setting]string{label.Rate: "arrivals a second", label.Clients: "buyers", label.Procs: "processes", label.AddRTT: "added round trip"}[s], s.Flag)
}

func axisOf(s *label.Setting) chart.Scale {
	if strings.HasSuffix(s.Field(), "_ms") {
		return chart.Roomy(axisName(s), chart.CompactMs, chart.FarApart)
	}
	return chart.Roomy(axisName(s), chart.Compact, chart.FarApart)
}

func (v *view) capacityChart(along *label.Setting) chart.Chart {
	return chart.Chart{Title: "Capacity", X: axisOf(along), Y: chart.Roomy(v.capacityUnit(), chart.Compact, chart.FarApart), Curve: func(rows []*result) chart.Curve {
		finished := where(rows, func(r *result) bool { return r.Capacity != nil })
		points := mapped(finished, func(r *result) chart.Point { return chart.Point{X: along.Of(r), Y: gate.Capacity(r)} })
		slices.SortStableFunc(points, byX)
		return chart.Curve{Line: points, Marks: points}
	}}
}

// loadCharts shows each speed that is required, and at least a latency and a throughput.
func (v *view) loadCharts(along *label.Setting) []chart.Chart {
	var shown []figure.Figure
	limits := map[string][]chart.Limit{}
	for _, l := range v.requiredLimits() {
		if l.Figure.IsSpeed() {
			if limits[l.Figure.Name] == nil {
				shown = append(shown, l.Figure)
			}
			limits[l.Figure.Name] = append(limits[l.Figure.Name], chart.Limit{Text: l.Text, Y: l.Value, Floor: l.Floor})
		}
	}
	for _, usual := range []figure.Figure{figure.Named("p99"), figure.Named("sales_per_sec")} {
		if !slices.ContainsFunc(shown, func(f figure.Figure) bool { return f.Unit == usual.Unit }) {
			shown = append(shown, usual)
		}
	}
	var charts []chart.Chart
	for _, f := range shown[:min(len(shown), maxLoadCharts)] {
		c := chart.Chart{Title: f.Name + " latency", X: axisOf(along), Y: chart.Logarithmic("latency", chart.CompactMs), Limits: limits[f.Name]}
		switch f.Unit {
		case figure.PerSecond:
			c.Title, c.Y = "Throughput", chart.Roomy(strings.Replace(f.Name, "_per_sec", " a second", 1), chart.Compact, chart.FarApart)
		case figure.Seconds:
			c.Title, c.Y = "Length of the trial", chart.Roomy("seconds", chart.Compact, chart.FarApart)
		}
		c.Curve = func(rows []*result) chart.Curve { return loadCurve(rows, along, f) }
		charts = append(charts, c)
	}
	return charts
}

func loadCurve(rows []*result, along *label.Setting, f figure.Figure) chart.Curve {
	var c chart.Curve
	for _, r := range rows {
		target := targetOf(r)
		if c.Answer = gate.Capacity(r); target != nil {
			c.Answer = float64(target.Procs)
		}
		var repeats []results.Trial
		for _, t := range r.Trials {
			if t.Step == nil {
				repeats = append(repeats, t)
			} else if v := f.Of(t); v != nil && (target == nil || t.Rate == target.Rate && t.Segments == 0) {
				c.Marks = append(c.Marks, chart.Point{X: cmp.Or(float64(t.Procs), t.Rate, float64(t.Clients)), Y: *v})
				if !t.Passed {
					c.Missed = append(c.Missed, c.Marks[len(c.Marks)-1])
				}
			}
		}
		if values := f.Values(repeats); len(values) > 0 {
			c.Marks = append(c.Marks, chart.Point{X: along.Of(r), Y: stats.Median(values)})
		}
	}
	slices.SortStableFunc(c.Marks, byX)
	c.Line = c.Marks
	return c
}
