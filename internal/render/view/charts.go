package view

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// maxPanels bounds each section, and so the size of the page.
const maxPanels = 5

func (s sale) charts() []document.Block {
	var sweep document.Block
	if along := s.mainSweep(); along != nil {
		isLoad := along == label.Rate || along == label.Clients
		title := either(isLoad, "Load against latency", "Speed against "+axisName(along))
		hint := "Each marker is the median of one result's trials."
		sweep = s.chartSection("load", title, hint, s.racesAlong(along), s.loadCharts(along))
	}
	which := when(s.isRepeated(), "Each line is the trial with the median p99.")
	return append([]document.Block{sweep}, s.trialCharts(which)...)
}

// trialCharts show one trial of each result. The hint says which.
func (v *view) trialCharts(which string) []document.Block {
	title := either(v.Settings.During != "", "The sale under strikes", "The sale over time")
	hint := which + when(v.isRepeated() && has(v.measured, hasCourse), " Over time, it is the worst trial.")
	return []document.Block{
		v.chartSection("time", title, hint, v.races, v.timeCharts()),
		v.chartSection("latency", "Latency by percentile",
			"Lower is better. The right end of a line is the slowest attempt.", v.races, []chart.Chart{
				v.latencyChart("Every attempt, served or not", results.LatencyAll, "p"),
				v.latencyChart("Attempts that bought", results.LatencySold, "sold.p"),
			}),
	}
}

// chartSection draws the charts for as many of the races as fit.
func (v *view) chartSection(id, title, hint string, races []*race, charts []chart.Chart) document.Block {
	strategies, strategyNote := display.FirstOf(strategiesOf(v.measured), chart.MaxLines, "strategies")
	groups := chart.Split(strategies) // the same throughout the page
	room := min(3, max(1, maxPanels/max(1, len(groups))))
	races, raceNote := display.FirstOf(races, room, "conditions, heaviest first")
	blocks := []document.Block{document.Hint{hint}}
	for _, c := range races {
		own := map[string][]*result{}
		for _, r := range c.rows {
			own[r.Strategy] = append(own[r.Strategy], r)
		}
		blocks = append(blocks, document.Section{Title: c.conditions, Blocks: chart.Panels(groups, own, charts)})
	}
	return v.section(id, title, append(blocks, document.Aside{display.Join(" ", strategyNote, raceNote)})...)
}

// medianTrial is the trial that stands for a result in the charts.
func medianTrial(r *result) results.Trial {
	trials := slices.SortedStableFunc(slices.Values(r.SummaryTrials()), func(a, b results.Trial) int {
		return cmp.Compare(a.Latency[results.LatencyAll].P99Ms, b.Latency[results.LatencyAll].P99Ms)
	})
	return trials[len(trials)/2]
}

func (v *view) requiredLimits() []gate.Limit {
	required, err := gate.Parse(display.Clip(v.Settings.Require, display.MaxText))
	if err != nil { // the gate's cells tell of it
		return nil
	}
	return required.Limits()
}

func (v *view) latencyChart(title, histogram, prefix string) chart.Chart {
	c := chart.Chart{Title: title, X: chart.Percentiles, Y: latencyScale}
	c.Curve = func(rows []*result) chart.Curve { return percentileCurve(medianTrial(rows[0]).Latency[histogram]) }
	for _, l := range v.requiredLimits() {
		digits, ours := strings.CutPrefix(l.Figure.Name, prefix)
		percent, err := strconv.ParseFloat(digits, 64)
		if ours && err == nil && percent < 100 {
			c.Limits = append(c.Limits, chart.Limit{Text: l.Text, X: chart.Nines(percent), Y: l.Value, Floor: l.Floor})
		}
	}
	return c
}

var latencyScale = chart.Logarithmic("latency", chart.CompactMs)

func percentileCurve(h results.Histogram) chart.Curve {
	whole, err := h.Decode()
	if err != nil || h.Count <= 0 {
		return chart.Curve{}
	}
	// Of 100 attempts the slowest lies beyond p99, so the line ends at p99.5.
	end := chart.Point{X: min(math.Log10(2*float64(h.Count)), chart.MaxNines), Y: h.MaxMs}
	var c chart.Curve
	saved := []chart.Point{
		{X: chart.Nines(50), Y: h.P50Ms},
		{X: 1, Y: h.P90Ms},
		{X: 2, Y: h.P99Ms},
		{X: 3, Y: h.P999Ms},
	}
	c.Marks = append(where(saved, func(p chart.Point) bool { return p.X < end.X }), end)
	c.Line = slices.Clone(c.Marks)
	for x := 0.005; x < end.X; x += 0.02 + x/6 {
		c.Line = append(c.Line, chart.Point{X: x, Y: results.PercentileMs(whole, 100-100*math.Pow(10, -x))})
	}
	slices.SortStableFunc(c.Line, byX)
	return c
}

func byX(a, b chart.Point) int { return cmp.Compare(a.X, b.X) }

// timeCharts show a rush by its stock, since it may be over within the first of its one-second intervals.
func (v *view) timeCharts() []chart.Chart {
	struck := has(v.measured, hasCourse)
	pick := medianTrial
	if struck {
		pick = struckTrial
	}
	overTime := func(title string, y chart.Scale, line func(results.Trial) []chart.Point) chart.Chart {
		curve := func(rows []*result) chart.Curve {
			t := pick(rows[0])
			return chart.Curve{Line: line(t), Strikes: t.Struck}
		}
		return chart.Chart{Title: title, X: chart.Linear("time", chart.CompactMs), Y: y, Curve: curve}
	}
	stock := overTime("Stock left after each sale (below zero means oversold)", chart.Linear("units", chart.Compact),
		stockLine)
	if !struck && v.Settings.DurationMs == 0 && v.Settings.Stock > 0 && !v.service {
		lengths := mapped(flat(v.measured, trialsOf), func(t results.Trial) float64 { return t.Seconds })
		stock.X = chart.Roomy("time", chart.CompactMs, lengths...)
		return []chart.Chart{stock}
	}

	speeds := mapped(v.measured, func(r *result) float64 { return r.Summary.SalesPerSec })
	charts := []chart.Chart{
		overTime("Throughput", chart.Roomy("sales a second", chart.Compact, speeds...), rateLine(sales, 1)),
		overTime("p99 latency of the answers", latencyScale, p99Line),
	}
	if !struck {
		return append(charts, stock)
	}
	if v.showsGoodput() {
		goodput := overTime("Goodput, and the offered load", chart.Linear("requests a second", chart.Compact), nil)
		goodput.Beside = "offered load: new buyers and retries"
		goodput.Curve = func(rows []*result) chart.Curve {
			t := pick(rows[0])
			together := len(t.Course)/60 + 1 // in single slices, random arrivals would drown the trend
			return chart.Curve{
				Line:    rateLine(served, together)(t),
				Beside:  rateLine(offered, together)(t),
				Strikes: t.Struck,
			}
		}
		charts = slices.Insert(charts, 0, goodput)
	}
	errors := rateLine(func(s results.Slice) int64 { return s.Errors }, 1)
	return append(charts, overTime("Errors", chart.Linear("unserved attempts a second", chart.Compact), errors))
}

func stockLine(t results.Trial) []chart.Point {
	return mapped(t.StockCurve,
		func(p results.StockPoint) chart.Point { return chart.Point{X: p.AtMs, Y: float64(p.Stock)} })
}

// courseOf falls back on the trial's intervals.
func courseOf(t results.Trial) (course []results.Slice) {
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

// rateLine has a point for every so many slices.
func rateLine(counted count, together int) func(results.Trial) []chart.Point {
	return func(t results.Trial) (line []chart.Point) {
		for some := range slices.Chunk(courseOf(t), together) {
			middle := some[0].StartMs + some[0].LengthMs*float64(len(some))/2
			line = append(line, chart.Point{X: middle, Y: rateOf(some, counted)})
		}
		return line
	}
}

func p99Line(t results.Trial) (line []chart.Point) {
	for _, s := range courseOf(t) {
		if s.P99Ms > 0 {
			line = append(line, chart.Point{X: s.StartMs + s.LengthMs/2, Y: s.P99Ms})
		}
	}
	return line
}
