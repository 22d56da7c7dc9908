package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// detail is what there is room for when a run has a single result.
func (s sale) detail() block {
	if len(s.all) != 1 || len(s.all[0].Trials) == 0 || s.all[0].Summary.P99Ms == 0 {
		return nil
	}
	r := s.all[0]
	title := "Latency of every attempt" + when(len(r.Trials) > 1, " in the worst trial")
	histogram := drawHistogram(title, worstTrial(r).Latency[results.LatencyAll])
	return group(histogram, percentiles(r.Trials), s.outcomes(r))
}

var histogramMeanings = map[string]string{
	results.LatencyAll:     "from arrival to answer",
	results.LatencySold:    "the same, if it bought",
	results.LatencyReaders: "the same, if it only read",
	results.LatencyWriters: "the same, if it meant to buy",
	results.LatencyWait:    "from arrival to acquire",
	results.LatencyHold:    "from acquire to release",
	results.LatencyGap:     "lock idle, buyers waiting",
	results.LatencyWork:    "what --hold really took",
	results.LatencyLag:     "from arrival to start",
}

// ranks are the percentiles that a histogram saves.
var ranks = []string{"p50", "p90", "p99", "p99.9", "max"}

func percentiles(trials []trial) document.Table {
	table := newTable(when(len(trials) > 1, "Percentiles, each the median of the trials"),
		wordColumns("latency"), numberColumns("count"), numberColumns(ranks...), wordColumns("meaning"))
	for _, name := range figure.Histograms {
		counts := mapped(trials, func(t trial) float64 { return float64(t.Latency[name].Count) })
		if slices.Max(counts) == 0 {
			continue
		}
		row := []string{name, display.Number(math.Ceil(stats.Median(counts)))}
		for _, rank := range ranks {
			row = append(row, spellMedian(trials, name+"."+rank))
		}
		table.Add(document.Cells(row...), textCell(histogramMeanings[name]))
	}
	return table
}

func spellMedian(trials []trial, name string) string {
	f := figure.Named(name)
	return numberCell(f.Typical(trials), f.Spell).Text
}

// outcomes tells of one trial, the worst, so that its counts, length and rate agree.
func (s sale) outcomes(r *result) document.Paragraph {
	worst := worstTrial(r)
	o := worst.Outcomes
	some := func(n int64, what string) string { return whenf(n > 0, "%d %s", n, what) }
	told := display.Join(", ", some(o.Sold, "sold"), some(o.SoldOut, "sold out"), some(o.Limit, "over the limit"),
		some(o.GaveUp, "gave up"), some(o.Failed, "failed"), some(o.Unknown, "unknown"), some(o.Looked, "looked"),
		some(o.Abandoned, "walked away"))
	// The outcomes of a steady sale include its warm-up, and the answers after its end.
	inTime := fmt.Sprintf("Of these, %.0f came within the measured ", display.Sane(worst.AnswersPerSec*worst.Seconds))
	undersold := orZero(worst.Undersold)
	return document.Paragraph{sentences(
		"Answers"+when(len(r.Trials) > 1, " in the worst trial")+": "+told+".",
		either(s.Settings.DurationMs > 0, inTime, "They took ")+display.Ms(1000*worst.Seconds)+",",
		"at "+display.Number(worst.AnswersPerSec)+" a second.",
		whenf(undersold > 0, "Unserved buyers could have bought %s.", display.Count(undersold, "more unit")),
		whenf(r.Fault != "", "Time from the fault to the next sale: %s.", resumed(r)))}
}

// histogramBar is the room that the figures before a bar leave it.
const histogramBar = document.DrawingWidth - 32

// drawHistogram has round buckets up to the p99, and one more for a long tail.
func drawHistogram(title string, h results.Histogram) document.Drawing {
	all, err := h.Decode()
	if err != nil || h.Count <= 0 {
		return nil
	}
	const buckets, finest = 12, 0.001
	low := float64(all.Min()) / 1e6
	p99 := results.PercentileMs(all, 99)
	step := display.RoundUp(max((p99-low)/buckets, p99/100, finest)) // no finer than the labels' three digits
	first := math.Ceil(low / step)
	counts := make([]int64, int(math.Ceil(p99/step)-first)+2)
	for _, b := range all.Distribution() {
		bucket := int(math.Ceil(float64(b.To)/1e6/step) - first)
		counts[min(max(bucket, 0), len(counts)-1)] += b.Count
	}
	drawing := document.Drawing{title}
	var below int64
	for i, count := range counts {
		if below == h.Count {
			break
		}
		below += count
		edge := (first + float64(i)) * step
		if i == len(counts)-1 {
			edge = max(edge, h.MaxMs)
		}
		share := math.Floor(1000*float64(below)/float64(h.Count)) / 10 // 100% only when it is all
		blocks := int(math.Round(histogramBar * float64(count) / float64(slices.Max(counts))))
		bar := cmp.Or(strings.Repeat("█", blocks), when(count > 0, "▏"))
		drawing = append(drawing, fmt.Sprintf("  <= %7s %8d %5.1f%%  %s", display.Ms(edge), count, share, bar))
	}
	return drawing
}
