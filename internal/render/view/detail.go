package view

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// detail is what there is room for when a run has a single result.
func (v *view) detail() []document.Block {
	r := v.all[0]
	if len(v.all) > 1 || r.Summary.P99Ms == 0 || len(r.Trials) == 0 {
		return nil
	}
	title := "Latency of every attempt"
	if len(r.Trials) > 1 {
		title += fmt.Sprintf(", all %d trials together", len(r.Trials))
	}
	return []document.Block{drawHistogram(title, r.Trials), percentiles(r.Trials), outcomes(r), resources(r)}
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

func percentiles(trials []results.Trial) document.Table {
	ranks := []string{"p50", "p90", "p99", "p99.9", "max"}
	table := document.Table{Title: when(len(trials) > 1, "Percentiles, each the median of the trials"), Columns: slices.Concat([]document.Column{words("latency")}, numbers("count"), numbers(ranks...), []document.Column{words("meaning")})}
	for _, name := range figure.Histograms {
		counts := mapped(trials, func(t results.Trial) float64 { return float64(t.Latency[name].Count) })
		if slices.Max(counts) == 0 {
			continue
		}
		row := []string{name, display.Number(math.Ceil(stats.Median(counts)))}
		for _, rank := range ranks {
			row = append(row, spellMedian(trials, name+"."+rank))
		}
		table.Rows = append(table.Rows, document.Cells(append(row, histogramMeanings[name])...))
	}
	return table
}

func spellMedian(trials []results.Trial, name string) string {
	f := figure.Named(name)
	return numberCell(f.Typical(trials), f.Spell).Text
}

// outcomes tells of one trial, the worst, so that its counts, length and rate agree.
func outcomes(r *result) document.Paragraph {
	worst := results.WorstTrial(r.Trials)
	o := worst.Outcomes
	var told []string
	for i, n := range []int64{o.Sold, o.SoldOut, o.Limit, o.GaveUp, o.Failed, o.Unknown, o.Looked} {
		if n > 0 {
			told = append(told, whole(n)+" "+[]string{"sold", "sold out", "over the limit", "gave up", "failed", "unknown", "looked"}[i])
		}
	}
	return document.Paragraph{display.Join(" ",
		fmt.Sprintf("Answers%s: %s. They took %s, at %s a second.", when(len(r.Trials) > 1, " in the worst trial"),
			strings.Join(told, ", "), display.Ms(1000*worst.Seconds), display.Number(worst.AnswersPerSec)),
		when(orZero(worst.Undersold) > 0, "Unserved buyers could have bought "+display.Count(orZero(worst.Undersold), "more unit")+"."),
		when(r.Fault != "", "Time from the fault to the next sale: "+resumed(r)+"."))}
}

func resources(r *result) document.Paragraph {
	cores := func(name, user string) string {
		used := figure.Named(name).Typical(r.Trials)
		return when(used != nil, user+" used "+decimals(2)(orZero(used))+" CPU cores.")
	}
	wait := orZero(figure.Named("pool_wait").Typical(r.Trials))
	text := display.Join(" ", cores("server_cpu", "The server"), cores("worker_cpu", "lockbench's workers"),
		when(wait >= 0.001, "An attempt waited "+display.Ms(wait)+" on average for a pooled connection."))
	return document.Paragraph{text + when(text != "" && len(r.Trials) > 1, " These are medians of the trials.")}
}

// histogramBar is the room that the figures before a bar leave it.
const histogramBar = document.DrawingWidth - len("  <= 1234567 12345678 100.0%  ") - 2

func drawHistogram(title string, trials []results.Trial) document.Drawing {
	all, _ := results.Histogram{}.Decode() // the zero Histogram always decodes
	for _, t := range trials {
		h, err := t.Latency[results.LatencyAll].Decode()
		if err != nil {
			return document.Drawing{"The latencies cannot be drawn: " + err.Error()}
		}
		all.Merge(h)
	}
	if all.TotalCount() <= 0 {
		return nil
	}
	edges := bucketEdges(all)
	counts := make([]int64, len(edges))
	for _, b := range all.Distribution() {
		if b.Count > 0 {
			i, _ := slices.BinarySearch(edges, float64(b.To)/1e6)
			counts[min(i, len(counts)-1)] += b.Count
		}
	}
	drawing, below := document.Drawing{title}, int64(0)
	for i, count := range counts {
		if below += count; below > 0 && (count > 0 || below < all.TotalCount()) {
			share := math.Floor(1000*float64(below)/float64(all.TotalCount())) / 10 // 100% only when it is all
			drawing = append(drawing, fmt.Sprintf("  <= %7s %8d %5.1f%%  %s", display.Ms(edges[i]), count, share, bar(float64(count)/float64(slices.Max(counts)), histogramBar)))
		}
	}
	return drawing
}

// bucketEdges are round upper ends, in ms: evenly spaced, or rising 1, 2, 5 where
// a long tail would squeeze most values into the first bucket.
func bucketEdges(h *hdrhistogram.Histogram) []float64 {
	const buckets, longTail, finest = 12, 12, 0.001
	low, high := max(float64(h.Min())/1e6, finest), max(float64(h.Max())/1e6, finest)
	var edges []float64
	if high > longTail*results.PercentileMs(h, 50) {
		for edge := roundUp(max(low, results.PercentileMs(h, 1))); ; edge = roundUp(edge * 1.5) {
			if edges = append(edges, edge); edge >= high {
				return edges
			}
		}
	}
	step := roundUp(max((high-low)/buckets, high/100, finest)) // no finer than the labels' three digits
	for n := math.Ceil(low / step); n <= math.Ceil(high/step); n++ {
		edges = append(edges, n*step)
	}
	return edges
}

// roundUp gives the next of 1, 2, 5, 10, 20 and so on.
func roundUp(v float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*decade >= v {
			return factor * decade
		}
	}
	return 10 * decade
}

// bar draws a share from 0 to 1, and is visible for any share above 0.
func bar(share float64, width int) string {
	if !(share > 0) {
		return ""
	}
	if blocks := int(math.Round(min(share, 1) * float64(width))); blocks > 0 {
		return strings.Repeat("█", blocks)
	}
	return "▏"
}
