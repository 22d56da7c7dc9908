package htmlpage

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

const maxLoadCharts = 4

// A sweep is the setting that a load chart has along its bottom.
type sweep struct {
	label string
	spell func(float64) string
	// split takes the swept setting out of a scene, leaving the others.
	split func(scene) (load float64, rest scene)
}

// sweep prefers the setting that is most plainly a load. It is nil if none varies.
func (s *study) sweep() *sweep {
	switch search := s.Command == results.CommandCapacity; {
	case search && s.Settings.Search == "clients", !search && !s.manyRates && s.manyClients:
		return &sweep{"buyers", compact, func(c scene) (float64, scene) {
			return float64(c.clients), scene{c.fault, 0, c.holdMs, c.rate}
		}}
	case search, s.manyRates:
		return &sweep{"arrivals a second", compact, func(c scene) (float64, scene) {
			return c.rate, scene{c.fault, c.clients, c.holdMs, 0}
		}}
	case s.manyHolds:
		return &sweep{"hold", compactMs, func(c scene) (float64, scene) {
			return c.holdMs, scene{c.fault, c.clients, -1, c.rate}
		}}
	}
	return nil
}

func (s *study) loadSection() section {
	along := s.sweep()
	if along == nil {
		return section{}
	}
	made := section{ID: "load", Title: "Load against latency", Lead: "Each marker is one result: the median of its trials."}
	if s.Command == results.CommandCapacity {
		made.Lead = "Each marker is one load that the search tried. A thin upright line is a strategy's capacity."
	}
	var heaviestFirst []*results.Result
	for _, c := range s.scenes {
		heaviestFirst = append(heaviestFirst, c.rows...)
	}
	rests := groupBy(heaviestFirst, func(r *results.Result) scene {
		_, rest := along.split(sceneOf(r))
		return rest
	})
	return s.section(made, rests, s.describe, func([]*results.Result) []chart { return s.loadCharts(along) })
}

// loadCharts shows each speed that is required, and at least a latency and a throughput.
func (s *study) loadCharts(along *sweep) []chart {
	var shown []figure.Figure
	limits := map[string][]limit{}
	for _, l := range s.limits() {
		if l.Figure.IsSpeed() {
			if limits[l.Figure.Name] == nil {
				shown = append(shown, l.Figure)
			}
			limits[l.Figure.Name] = append(limits[l.Figure.Name], limit{text: l.Text, y: l.Value, floor: l.Floor})
		}
	}
	for _, usual := range []figure.Figure{figure.Named("p99"), figure.Named("sales_per_sec")} {
		if !slices.ContainsFunc(shown, func(f figure.Figure) bool { return f.Unit == usual.Unit }) {
			shown = append(shown, usual)
		}
	}
	var charts []chart
	for _, f := range shown[:min(len(shown), maxLoadCharts)] {
		c := chart{title: f.Name + " latency", x: roomy(along.label, along.spell, farApart), y: logarithmic("latency", compactMs), limits: limits[f.Name]}
		switch f.Unit {
		case figure.PerSecond:
			c.title, c.y = "Throughput", roomy(strings.Replace(f.Name, "_per_sec", " a second", 1), compact, farApart)
		case figure.Seconds:
			c.title, c.y = "Length of the trial", roomy("seconds", compact, farApart)
		}
		c.curve = func(rows []*results.Result) curve { return loadCurve(rows, along, f) }
		charts = append(charts, c)
	}
	return charts
}

func loadCurve(rows []*results.Result, along *sweep, f figure.Figure) curve {
	var c curve
	for _, r := range rows {
		c.answer = capacityOf(r)
		var repeats []results.Trial
		for _, t := range r.Trials {
			if t.Step == nil {
				repeats = append(repeats, t)
			} else if v := f.Of(t); v != nil {
				c.marks = append(c.marks, plotter.XY{X: cmp.Or(t.Rate, float64(t.Clients)), Y: *v})
				if !t.Passed {
					c.missed = append(c.missed, c.marks[len(c.marks)-1])
				}
			}
		}
		if values := f.Values(repeats); len(values) > 0 {
			load, _ := along.split(sceneOf(r))
			c.marks = append(c.marks, plotter.XY{X: load, Y: stats.Median(values)})
		}
	}
	slices.SortStableFunc(c.marks, byX)
	c.line = c.marks
	return c
}
