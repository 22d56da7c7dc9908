package view

import (
	"fmt"
	"math"
	"slices"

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
	return group(percentiles(r.Trials), s.outcomes(r))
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

func percentiles(trials []results.Trial) document.Table {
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
