package view

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// maxCharted bounds the conditions that each section draws, and so the size of the page.
const maxCharted = 3

func (s sale) charts() block {
	var sweep block
	if along := s.mainSweep(); along != nil {
		hint := "Each marker is the median of one result's trials."
		sweep = s.loadSection(hint, s.racesAlong(along), along)
	}
	which := when(s.isRepeated(), "Each line is the trial with the median p99.")
	return group(sweep, s.trialCharts(which))
}

// trialCharts show one trial of each result. The hint says which.
func (v *view) trialCharts(which string) block {
	title := either(v.Settings.During != "", "The sale under strikes", "The sale over time")
	hint := which + when(has(v.measured, hasCourse),
		" Over time, each line is the worst trial. A bar at the top is a strike, in its line's colour.")
	return group(
		v.chartSection("time", title, hint, v.races, v.timeCharts()),
		v.chartSection("latency", "Latency by percentile", "Lower is better.", v.races, []chart.Chart{
			latencyChart("Every attempt, served or not", results.LatencyAll),
			latencyChart("Attempts that bought", results.LatencySold),
		}))
}

// chartSection draws the charts for as many of the races as fit.
func (v *view) chartSection(id, title, hint string, races []*race, charts []chart.Chart) block {
	races, raceNote := display.FirstOf(races, maxCharted, "conditions, heaviest first")
	drawn := mapped(races, func(c *race) block {
		own, note := display.FirstOf(grouped(c.rows, strategyOf), chart.MaxLines, "strategies")
		return document.Section{Title: c.conditions, Blocks: append(chart.Panels(own, charts), document.Aside{note})}
	})
	return v.section(id, title, document.Hint{hint}, group(drawn...), document.Aside{raceNote})
}

// medianTrial is the trial that stands for a result in the charts.
func medianTrial(r *result) trial {
	trials := sortedBy(r.SummaryTrials(), func(t trial) float64 { return t.Latency[results.LatencyAll].P99Ms })
	return trials[len(trials)/2]
}

func latencyChart(title, histogram string) chart.Chart {
	curve := func(rows []*result) chart.Curve { return percentileCurve(medianTrial(rows[0]).Latency[histogram]) }
	return chart.Chart{Title: title, X: rankScale, Y: latencyScale, Curve: curve}
}

var (
	latencyScale = chart.Logarithmic("latency", display.Ms)
	rankScale    = chart.Linear("percentile", func(index float64) string { return ranks[int(index)] })
	timeScale    = chart.Linear("time", display.Ms)
)

func countScale(label string) chart.Scale { return chart.Linear(label, display.Number) }

// percentileCurve has a point for each of the ranks.
func percentileCurve(h results.Histogram) (c chart.Curve) {
	if h.Count > 0 {
		for i, ms := range []float64{h.P50Ms, h.P90Ms, h.P99Ms, h.P999Ms, h.MaxMs} {
			c.Line = append(c.Line, chart.Point{X: float64(i), Y: ms})
		}
	}
	return c
}

// timeCharts show a rush by its stock, since it may be over within the first of its one-second intervals.
func (v *view) timeCharts() []chart.Chart {
	struck := has(v.measured, hasCourse)
	pick := medianTrial
	if struck {
		pick = struckTrial
	}
	overTime := func(title string, y chart.Scale, line func(trial) []chart.Point) chart.Chart {
		curve := func(rows []*result) chart.Curve {
			t := pick(rows[0])
			return chart.Curve{Line: line(t), Strikes: t.Struck}
		}
		return chart.Chart{Title: title, X: timeScale, Y: y, Curve: curve}
	}
	stock := overTime("Stock left after each sale (below zero means oversold)", countScale("units"), stockLine)
	if !struck && v.Settings.DurationMs == 0 && v.Settings.Stock > 0 && !v.service {
		return []chart.Chart{stock}
	}

	charts := []chart.Chart{
		overTime("Throughput", countScale("sales a second"), salesLine),
		overTime("p99 latency of the answers", latencyScale, p99Line),
	}
	if !struck {
		return append(charts, stock)
	}
	if v.isImpatient() || v.Settings.Surge > 0 { // the load can outgrow the answers, which sales alone would not show
		charts = slices.Insert(charts, 0, chart.Chart{
			Title: "Goodput, and the offered load (pale): new buyers and retries",
			X:     timeScale,
			Y:     countScale("requests a second"),
			Curve: goodputCurve,
		})
	}
	return append(charts, overTime("Errors", countScale("unserved attempts a second"), errorLine))
}

func stockLine(t trial) []chart.Point {
	return mapped(t.StockCurve, func(p results.StockPoint) chart.Point {
		return chart.Point{X: p.AtMs, Y: float64(p.Stock)}
	})
}

// courseOf falls back on the trial's intervals.
func courseOf(t trial) (course []results.Slice) {
	if len(t.Course) > 0 {
		return t.Course
	}
	for _, i := range t.Intervals {
		if i.Seconds >= t.Intervals[0].Seconds/4 { // a sliver at the end holds too few answers to mean anything
			course = append(course, results.Slice{
				StartMs: 1000 * i.StartS, LengthMs: 1000 * i.Seconds, Sales: i.Sales, P99Ms: i.Latency.P99Ms,
			})
		}
	}
	return course
}

// rateLine draws a count for each second, with a point for every so many slices.
func rateLine(t trial, together int, count func(results.Slice) int64) (line []chart.Point) {
	for some := range slices.Chunk(courseOf(t), together) {
		var n, ms float64
		for _, s := range some {
			n += float64(count(s))
			ms += s.LengthMs
		}
		line = append(line, chart.Point{X: some[0].StartMs + ms/2, Y: 1000 * n / ms})
	}
	return line
}

func salesLine(t trial) []chart.Point {
	return rateLine(t, 1, func(s results.Slice) int64 { return s.Sales })
}

func errorLine(t trial) []chart.Point {
	return rateLine(t, 1, func(s results.Slice) int64 { return s.Errors })
}

func goodputCurve(rows []*result) chart.Curve {
	t := struckTrial(rows[0])
	together := len(t.Course)/60 + 1 // in single slices, random arrivals would drown the trend
	return chart.Curve{
		Line:    rateLine(t, together, func(s results.Slice) int64 { return s.Served }),
		Beside:  rateLine(t, together, func(s results.Slice) int64 { return s.Offered }),
		Strikes: t.Struck,
	}
}

func p99Line(t trial) (line []chart.Point) {
	for _, s := range courseOf(t) {
		if s.P99Ms > 0 {
			line = append(line, chart.Point{X: s.StartMs + s.LengthMs/2, Y: s.P99Ms})
		}
	}
	return line
}
