package htmlpage

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// maxPanels bounds each section, and with maxPoints the size of the page.
const maxPanels = 5

// sections are the charts. A fault matrix has none: its trials mostly wait.
func (s *study) sections() []section {
	if s.Command == results.CommandFaults {
		return nil
	}
	which := when(s.Settings.Repeat > 1, "Each line is the strategy's trial with the median p99.")
	if s.Command == results.CommandCapacity {
		which = "Each line is the trial that gave the strategy's answer, so the loads differ."
	}
	return slices.DeleteFunc([]section{
		s.loadSection(),
		s.section(section{ID: "latency", Title: "Latency by percentile", Lead: "Lower is better, and the right end is the slowest attempt. " + which},
			s.scenes, s.describe, s.latencyCharts),
		s.section(section{ID: "time", Title: "The sale over time", Lead: which}, s.scenes, s.describe, s.timeCharts),
	}, func(made section) bool { return len(made.Parts) == 0 })
}

// section draws the charts for as many of the scenes as fit.
func (s *study) section(made section, scenes []group[scene], title func(scene) string, charts func([]*results.Result) []chart) section {
	groups, strategyNote := s.charted()
	scenes, sceneNote := firstOf(scenes, min(3, max(1, maxPanels/max(1, len(groups)))), "conditions, heaviest first")
	made.Note = joined(" ", strategyNote, sceneNote)
	for _, c := range scenes {
		if panels := s.panels(c.rows, charts(c.rows)); len(panels) > 0 {
			made.Parts = append(made.Parts, part{title(c.key), panels})
		}
	}
	return made
}

// typical is the trial that stands for a result in the charts.
func typical(r *results.Result) results.Trial {
	trials := slices.SortedStableFunc(slices.Values(r.SummaryTrials()), func(a, b results.Trial) int {
		return cmp.Compare(a.Latency[results.LatencyAll].P99Ms, b.Latency[results.LatencyAll].P99Ms)
	})
	return trials[len(trials)/2]
}

func (s *study) limits() []gate.Limit {
	if s.gate == nil {
		return nil
	}
	return s.gate.Limits()
}

func (s *study) latencyCharts([]*results.Result) []chart {
	made := func(title, histogram, prefix string) chart {
		c := chart{title: title, x: percentiles, y: logarithmic("latency", compactMs), curve: func(rows []*results.Result) curve {
			return percentileCurve(typical(rows[0]).Latency[histogram])
		}}
		for _, l := range s.limits() {
			digits, ours := strings.CutPrefix(l.Figure.Name, prefix)
			if percent, err := strconv.ParseFloat(digits, 64); ours && err == nil && percent < 100 {
				c.limits = append(c.limits, limit{l.Text, nines(percent), l.Value, l.Floor})
			}
		}
		return c
	}
	return []chart{made("Every attempt, served or not", results.LatencyAll, "p"), made("Attempts that bought", results.LatencySold, "sold.p")}
}

func percentileCurve(h results.Histogram) curve {
	whole, err := h.Decode()
	if err != nil || h.Count <= 0 {
		return curve{}
	}
	at := func(x float64) plotter.XY {
		return plotter.XY{X: x, Y: results.PercentileMs(whole, 100-100*math.Pow(10, -x))}
	}
	// Of 100 attempts the slowest lies beyond p99, so the line ends at p99.5.
	end := plotter.XY{X: min(math.Log10(2*float64(h.Count)), maxNines), Y: h.MaxMs}
	var c curve
	for _, p := range (plotter.XYs{{X: nines(50), Y: h.P50Ms}, {X: 1, Y: h.P90Ms}, {X: 2, Y: h.P99Ms}, {X: 3, Y: h.P999Ms}}) {
		if p.X < end.X {
			c.marks = append(c.marks, p)
		}
	}
	c.marks = append(c.marks, end)
	c.line = slices.Clone(c.marks)
	for x := 0.005; x < end.X; x += 0.02 + x/6 {
		c.line = append(c.line, at(x))
	}
	slices.SortStableFunc(c.line, byX)
	return c
}

func byX(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) }

// timeCharts takes the pace of a rush from its stock, since a rush may be over
// within the first of its one-second intervals.
func (s *study) timeCharts(rows []*results.Result) []chart {
	var ends, rates []float64
	for _, r := range rows[:min(len(rows), maxCharted)] {
		t := typical(r)
		rates = append(rates, t.SalesPerSec)
		if n := len(t.StockCurve); n > 0 {
			ends = append(ends, t.StockCurve[n-1].AtMs)
		}
	}
	stocked, rush := len(ends) > 0, s.Settings.DurationMs == 0
	clock := roomy("time since the start", compactMs, func([]float64) bool { return rush && slowestDwarfs(ends) })
	pace := func(label string) scale {
		return roomy(label, compact, func([]float64) bool { return farApart(rates) })
	}
	made := func(title string, x, y scale, line func(results.Trial) plotter.XYs) chart {
		return chart{title: title, x: x, y: y, curve: func(rows []*results.Result) curve {
			points := line(typical(rows[0]))
			return curve{line: points, marks: spaced(points, 5)}
		}}
	}
	stock := made("Stock left after each sale; below zero is oversold", clock, linear("units", compact), stockLine)
	if stocked && rush {
		return []chart{stock, made("Throughput", clock, pace("sales a second"), stockFall)}
	}
	if s.Settings.WarmupMs > 0 {
		clock = linear("time since the warm-up", compactMs)
	}
	sales := made("Throughput", clock, pace("sales a second"), perInterval(func(i results.Interval) (float64, bool) {
		return float64(i.Sales) / i.Seconds, i.Seconds > 0
	}))
	if stocked {
		return []chart{stock, sales}
	}
	return []chart{sales, made("p99 latency of each interval", clock, logarithmic("latency", compactMs), perInterval(func(i results.Interval) (float64, bool) {
		return i.Latency.P99Ms, i.Latency.Count > 0
	}))}
}

// slowestDwarfs tells whether one long sale would crush most others into the axis.
func slowestDwarfs(ends []float64) bool {
	return len(ends) > 0 && slices.Max(ends) > 6*stats.Median(ends)
}

func stockLine(t results.Trial) plotter.XYs {
	line := make(plotter.XYs, len(t.StockCurve))
	for i, p := range t.StockCurve {
		line[i] = plotter.XY{X: p.AtMs, Y: float64(p.Stock)}
	}
	return line
}

// stockFall is the stock's slope over each tenth of its curve.
func stockFall(t results.Trial) plotter.XYs {
	stock := stockLine(t)
	if len(stock) == 0 {
		return nil
	}
	var line plotter.XYs
	from, last := stock[0], stock[len(stock)-1]
	least := (last.X - from.X) / 10
	for i, p := range stock {
		if ms := p.X - from.X; ms > 0 && (ms >= least && last.X-p.X >= least/2 || i == len(stock)-1) {
			perSecond := max(0, from.Y-p.Y) / ms * 1000
			line, from = append(line, plotter.XY{X: from.X, Y: perSecond}, plotter.XY{X: p.X, Y: perSecond}), p
		}
	}
	return line
}

func perInterval(value func(results.Interval) (v float64, known bool)) func(results.Trial) plotter.XYs {
	return func(t results.Trial) plotter.XYs {
		var line plotter.XYs
		for _, i := range t.Intervals {
			// A sliver at the end of the window holds too few answers to mean anything.
			if v, known := value(i); known && i.Seconds >= t.Intervals[0].Seconds/4 {
				line = append(line, plotter.XY{X: (i.StartS + i.Seconds/2) * 1000, Y: v})
			}
		}
		return line
	}
}
