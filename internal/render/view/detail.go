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
	return []document.Block{drawHistogram(title, r.Trials), percentiles(r.Trials), costs(r)}
}

var histogramMeanings = map[string]string{
	results.LatencyAll:  "every attempt, arrival to answer",
	results.LatencySold: "those that bought",
	results.LatencyWait: "arrival to the lock's grant",
	results.LatencyHold: "grant to release",
	results.LatencyGap:  "lock idle while someone waited",
	results.LatencyWork: "what --hold really took",
	results.LatencyLag:  "arrival to the attempt's start",
}

func percentiles(trials []results.Trial) document.Table {
	ranks := []string{"p50", "p90", "p99", "p99.9", "max"}
	table := document.Table{Columns: slices.Concat([]document.Column{words("latency")}, numbers("count"), numbers(ranks...), []document.Column{words("of")})}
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

func costs(r *result) document.Paragraph {
	o := results.WorstTrial(r.Trials).Outcomes
	var told []string
	for i, n := range []int64{o.Sold, o.SoldOut, o.Limit, o.GaveUp, o.Failed, o.Unknown} {
		if n > 0 {
			told = append(told, whole(n)+" "+[]string{"sold", "sold out", "over the limit", "gave up", "failed", "unknown"}[i])
		}
	}
	outcomes := fmt.Sprintf("Answers: %s in %s (%s/s).", strings.Join(told, ", "), spellMedian(r.Trials, "seconds"), display.Number(r.Summary.AnswersPerSec))
	if left := r.Summary.Undersold; left != nil && *left > 0 {
		outcomes += fmt.Sprintf(" Unserved buyers could have had %s.", display.Count(*left, "more unit"))
	}
	cores := func(name string) string { return numberCell(figure.Named(name).Typical(r.Trials), decimals(2)).Text }
	cpu := fmt.Sprintf("CPU in cores: server %s, workers %s. Mean wait for a pooled connection: %s.",
		cores("server_cpu"), cores("worker_cpu"), spellMedian(r.Trials, "pool_wait"))
	if r.Fault != "" {
		return document.Paragraph{outcomes, cpu, "From the fault to the next sale: " + resumed(r) + "."}
	}
	return document.Paragraph{outcomes, cpu}
}

func drawHistogram(title string, trials []results.Trial) document.Drawing {
	all, _ := results.Histogram{}.Decode() // the zero Histogram always decodes
	for _, t := range trials {
		h, err := t.Latency[results.LatencyAll].Decode()
		if err != nil {
			return document.Drawing{title + " cannot be drawn: " + err.Error()}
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
			drawing = append(drawing, fmt.Sprintf("  <= %7s %8d %5.1f%%  %s", display.Ms(edges[i]), count, share, bar(float64(count)/float64(slices.Max(counts)), 60)))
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
