package view

import (
	"cmp"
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
func (s sale) detail() document.Block {
	if len(s.all) != 1 || len(s.all[0].Trials) == 0 || s.all[0].Summary.P99Ms == 0 {
		return nil
	}
	r := s.all[0]
	title := "Latency of every attempt" + when(len(r.Trials) > 1,
		fmt.Sprintf(", all %d trials together", len(r.Trials)))
	return group(drawHistogram(title, r.Trials), percentiles(r.Trials), s.outcomes(r), resources(r))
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
	table := document.Table{
		Title:   when(len(trials) > 1, "Percentiles, each the median of the trials"),
		Columns: slices.Concat(wordColumns("latency"), numbers("count"), numbers(ranks...), wordColumns("meaning")),
	}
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
func (s sale) outcomes(r *result) document.Paragraph {
	worst := results.WorstTrial(r.Trials)
	o := worst.Outcomes
	some := func(n int64, what string) string { return when(n > 0, whole(n)+" "+what) }
	told := display.Join(", ", some(o.Sold, "sold"), some(o.SoldOut, "sold out"), some(o.Limit, "over the limit"),
		some(o.GaveUp, "gave up"), some(o.Failed, "failed"), some(o.Unknown, "unknown"), some(o.Looked, "looked"),
		some(o.Abandoned, "walked away"))
	// The outcomes of a steady sale include its warm-up, and the answers after its end.
	inTime := fmt.Sprintf("Of these, %.0f came within the measured ", display.Sane(worst.AnswersPerSec*worst.Seconds))
	return document.Paragraph{display.Join(" ",
		"Answers"+when(len(r.Trials) > 1, " in the worst trial")+": "+told+".",
		either(s.Settings.DurationMs > 0, inTime, "They took ")+display.Ms(1000*worst.Seconds)+",",
		"at "+display.Number(worst.AnswersPerSec)+" a second.",
		when(orZero(worst.Undersold) > 0,
			"Unserved buyers could have bought "+display.Count(orZero(worst.Undersold), "more unit")+"."),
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
const histogramBar = document.DrawingWidth - 32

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
	drawing := document.Drawing{title}
	var below int64
	for i, count := range counts {
		below += count
		if below > 0 && (count > 0 || below < all.TotalCount()) {
			share := math.Floor(1000*float64(below)/float64(all.TotalCount())) / 10 // 100% only when it is all
			blocks := int(math.Round(histogramBar * float64(count) / float64(slices.Max(counts))))
			bar := cmp.Or(strings.Repeat("█", blocks), when(count > 0, "▏"))
			drawing = append(drawing, fmt.Sprintf("  <= %7s %8d %5.1f%%  %s", display.Ms(edges[i]), count, share, bar))
		}
	}
	return drawing
}

// bucketEdges are round upper ends, in ms: evenly spaced, or rising 1, 2, 5 where
// a long tail would squeeze most values into the first bucket.
func bucketEdges(h *hdrhistogram.Histogram) (edges []float64) {
	const buckets, longTail, finest = 12, 12, 0.001
	low, high := max(float64(h.Min())/1e6, finest), max(float64(h.Max())/1e6, finest)
	if high > longTail*results.PercentileMs(h, 50) {
		edges = append(edges, display.RoundUp(max(low, results.PercentileMs(h, 1))))
		for slices.Max(edges) < high {
			edges = append(edges, display.RoundUp(slices.Max(edges)*1.5))
		}
		return edges
	}
	step := display.RoundUp(max((high-low)/buckets, high/100, finest)) // no finer than the labels' three digits
	for n := math.Ceil(low / step); n <= math.Ceil(high/step); n++ {
		edges = append(edges, n*step)
	}
	return edges
}
