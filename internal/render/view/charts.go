package view

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// maxPanels bounds each section, and so the size of the page.
const maxPanels = 5

// charts are a page's. A fault matrix has none: its trials mostly wait.
func (v *view) charts() []document.Block {
	if !comparesSpeeds(v.Run) {
		return nil
	}
	which := when(v.isRepeated(), "Each line is the strategy's trial with the median p99.")
	if v.isSearch() {
		which = "Each line shows a strategy at its own capacity, so the loads differ."
	}
	overTime := v.chartSection("time", "The sale over time", document.Hint{which}, v.races, v.timeCharts)
	if len(v.struck()) > 0 {
		overTime = v.chartSection("time", "The sale "+cmp.Or(when(v.Settings.During != "", "under strikes"), "over time"), document.Hint{when(v.isRepeated(), "Each line is the strategy's worst trial.")}, v.races, v.courseCharts)
	}
	return append(v.sweepSections(), overTime,
		v.chartSection("latency", "Latency by percentile", document.Hint{"Lower is better. The right end of a line is the slowest attempt.", which}, v.races, v.latencyCharts))
}

// chartSection draws the charts for as many of the races as fit.
func (v *view) chartSection(id, title string, lead document.Hint, races []*race, charts func([]*result) []chart.Chart) document.Block {
	strategies, strategyNote := display.FirstOf(strategiesOf(v.measured), chart.MaxLines, "strategies")
	groups := chart.Split(strategies) // the same throughout the page
	races, raceNote := display.FirstOf(races, min(3, max(1, maxPanels/max(1, len(groups)))), "conditions, heaviest first")
	blocks := []document.Block{lead}
	for _, c := range races {
		own := map[string][]*result{}
		for _, r := range c.rows {
			own[r.Strategy] = append(own[r.Strategy], r)
		}
		if panels := chart.Panels(groups, own, charts(c.rows)); len(panels) > 0 {
			blocks = append(blocks, document.Section{Title: c.conditions, Blocks: panels})
		}
	}
	if len(blocks) == 1 {
		return nil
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
	if v.required == nil {
		return nil
	}
	return v.required.Limits()
}

func (v *view) latencyCharts([]*result) []chart.Chart {
	made := func(title, histogram, prefix string) chart.Chart {
		c := chart.Chart{Title: title, X: chart.Percentiles, Y: chart.Logarithmic("latency", chart.CompactMs), Curve: func(rows []*result) chart.Curve {
			return percentileCurve(medianTrial(rows[0]).Latency[histogram])
		}}
		for _, l := range v.requiredLimits() {
			digits, ours := strings.CutPrefix(l.Figure.Name, prefix)
			if percent, err := strconv.ParseFloat(digits, 64); ours && err == nil && percent < 100 {
				c.Limits = append(c.Limits, chart.Limit{Text: l.Text, X: chart.Nines(percent), Y: l.Value, Floor: l.Floor})
			}
		}
		return c
	}
	return []chart.Chart{made("Every attempt, served or not", results.LatencyAll, "p"), made("Attempts that bought", results.LatencySold, "sold.p")}
}

func percentileCurve(h results.Histogram) chart.Curve {
	whole, err := h.Decode()
	if err != nil || h.Count <= 0 {
		return chart.Curve{}
	}
	at := func(x float64) chart.Point {
		return chart.Point{X: x, Y: results.PercentileMs(whole, 100-100*math.Pow(10, -x))}
	}
	// Of 100 attempts the slowest lies beyond p99, so the line ends at p99.5.
	end := chart.Point{X: min(math.Log10(2*float64(h.Count)), chart.MaxNines), Y: h.MaxMs}
	var c chart.Curve
	for _, p := range []chart.Point{{X: chart.Nines(50), Y: h.P50Ms}, {X: 1, Y: h.P90Ms}, {X: 2, Y: h.P99Ms}, {X: 3, Y: h.P999Ms}} {
		if p.X < end.X {
			c.Marks = append(c.Marks, p)
		}
	}
	c.Marks = append(c.Marks, end)
	c.Line = slices.Clone(c.Marks)
	for x := 0.005; x < end.X; x += 0.02 + x/6 {
		c.Line = append(c.Line, at(x))
	}
	slices.SortStableFunc(c.Line, byX)
	return c
}

func byX(a, b chart.Point) int { return cmp.Compare(a.X, b.X) }

// timeCharts takes the pace of a rush from its stock, since a rush may be over
// within the first of its one-second intervals.
func (v *view) timeCharts(rows []*result) []chart.Chart {
	var ends, rates []float64
	for _, r := range rows[:min(len(rows), chart.MaxLines)] {
		t := medianTrial(r)
		rates = append(rates, t.SalesPerSec)
		if n := len(t.StockCurve); n > 0 {
			ends = append(ends, t.StockCurve[n-1].AtMs)
		}
	}
	stocked, rush := len(ends) > 0, v.Settings.DurationMs == 0
	clock := chart.Roomy("time since the start", chart.CompactMs, func([]float64) bool { return rush && slowestDwarfs(ends) })
	pace := func(unit string) chart.Scale {
		return chart.Roomy(unit, chart.Compact, func([]float64) bool { return chart.FarApart(rates) })
	}
	made := func(title string, x, y chart.Scale, line func(results.Trial) []chart.Point) chart.Chart {
		return chart.Chart{Title: title, X: x, Y: y, Curve: func(rows []*result) chart.Curve {
			points := line(medianTrial(rows[0]))
			return chart.Curve{Line: points, Marks: chart.Spaced(points, 5)}
		}}
	}
	stock := made("Stock left after each sale (below zero means oversold)", clock, chart.Linear("units", chart.Compact), stockLine)
	if stocked && rush {
		return []chart.Chart{stock, made("Throughput", clock, pace("sales a second"), stockFall)}
	}
	if v.Settings.WarmupMs > 0 {
		clock = chart.Linear("time since the warm-up", chart.CompactMs)
	}
	sales := made("Throughput", clock, pace("sales a second"), perInterval(func(i results.Interval) (float64, bool) {
		return float64(i.Sales) / i.Seconds, i.Seconds > 0
	}))
	if stocked {
		return []chart.Chart{stock, sales}
	}
	return []chart.Chart{sales, made("p99 latency of each interval", clock, chart.Logarithmic("latency", chart.CompactMs), perInterval(func(i results.Interval) (float64, bool) {
		return i.Latency.P99Ms, i.Latency.Count > 0
	}))}
}

// slowestDwarfs tells whether one long sale would crush most others into the axis.
func slowestDwarfs(ends []float64) bool {
	return len(ends) > 0 && slices.Max(ends) > 6*stats.Median(ends)
}

func stockLine(t results.Trial) []chart.Point {
	line := make([]chart.Point, len(t.StockCurve))
	for i, p := range t.StockCurve {
		line[i] = chart.Point{X: p.AtMs, Y: float64(p.Stock)}
	}
	return line
}

// stockFall is the stock's slope over each tenth of its curve.
func stockFall(t results.Trial) []chart.Point {
	stock := stockLine(t)
	if len(stock) == 0 {
		return nil
	}
	var line []chart.Point
	from, last := stock[0], stock[len(stock)-1]
	least := (last.X - from.X) / 10
	for i, p := range stock {
		if ms := p.X - from.X; ms > 0 && (ms >= least && last.X-p.X >= least/2 || i == len(stock)-1) {
			perSecond := max(0, from.Y-p.Y) / ms * 1000
			line, from = append(line, chart.Point{X: from.X, Y: perSecond}, chart.Point{X: p.X, Y: perSecond}), p
		}
	}
	return line
}

func perInterval(value func(results.Interval) (v float64, known bool)) func(results.Trial) []chart.Point {
	return func(t results.Trial) []chart.Point {
		var line []chart.Point
		for _, i := range t.Intervals {
			// A sliver at the end of the window holds too few answers to mean anything.
			if v, known := value(i); known && i.Seconds >= t.Intervals[0].Seconds/4 {
				line = append(line, chart.Point{X: (i.StartS + i.Seconds/2) * 1000, Y: v})
			}
		}
		return line
	}
}
