// Package figure names what a trial measures, for --require, --max-regress and
// the exports.
package figure

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// A Unit is what a figure's values are.
type Unit int

// A Count is judged in the worst trial, the others in the median.
const (
	Count Unit = iota
	Ratio
	PerSecond
	Milliseconds
	Seconds
)

// A Figure is one number of a trial.
type Figure struct {
	Name           string
	Unit           Unit
	HigherIsBetter bool
	// Of is nil where the trial did not measure it.
	Of func(results.Trial) *float64
}

// Never is the value of a time that did not come.
var Never = math.Inf(1)

// IsSpeed tells whether the figure depends on how fast the servers are.
func (f Figure) IsSpeed() bool { return f.Unit >= PerSecond }

// Spell gives a value with its unit, rounded for reading.
func (f Figure) Spell(v float64) string {
	switch {
	case v == Never:
		return "never"
	case f.Unit == Milliseconds:
		return display.Ms(v)
	case f.Unit == Seconds:
		return display.Ms(v * 1000)
	}
	return display.Number(v)
}

// Values has one value for each trial that measured the figure.
func (f Figure) Values(trials []results.Trial) []float64 {
	var values []float64
	for _, t := range trials {
		if v := f.Of(t); v != nil {
			values = append(values, *v)
		}
	}
	return values
}

type trial = results.Trial

var scalars = []Figure{
	{"sold", Count, true, func(t trial) *float64 { return count(&t.Sold) }},
	{"stock_left", Count, false, func(t trial) *float64 { return count(t.StockLeft) }},
	{"oversold", Count, false, func(t trial) *float64 { return count(t.Oversold) }},
	{"lost_updates", Count, false, func(t trial) *float64 { return count(t.LostUpdates) }},
	{"duplicates", Count, false, func(t trial) *float64 { return count(t.Duplicates) }},
	{"lost_orders", Count, false, func(t trial) *float64 { return count(t.LostOrders) }},
	{"overlaps", Count, false, func(t trial) *float64 { return count(t.Overlaps) }},
	{"unserved", Count, false, func(t trial) *float64 { return count(&t.Unserved) }},
	{"undersold", Count, false, func(t trial) *float64 { return count(t.Undersold) }},
	{"fence_refusals", Count, false, func(t trial) *float64 { return count(&t.FenceRefusals) }},
	{"attempts", Count, true, func(t trial) *float64 { return count(&t.Attempts) }},
	{"outcomes.sold", Count, true, func(t trial) *float64 { return count(&t.Outcomes.Sold) }},
	{"sold_out", Count, false, func(t trial) *float64 { return count(&t.Outcomes.SoldOut) }},
	{"limit", Count, false, func(t trial) *float64 { return count(&t.Outcomes.Limit) }},
	{"gave_up", Count, false, func(t trial) *float64 { return count(&t.Outcomes.GaveUp) }},
	{"failed", Count, false, func(t trial) *float64 { return count(&t.Outcomes.Failed) }},
	{"unknown", Count, false, func(t trial) *float64 { return count(&t.Outcomes.Unknown) }},
	{"backlog", Count, false, func(t trial) *float64 { return count(&t.Backlog) }},
	{"sales_per_sec", PerSecond, true, func(t trial) *float64 { return new(t.SalesPerSec) }},
	{"answers_per_sec", PerSecond, true, func(t trial) *float64 { return new(t.AnswersPerSec) }},
	{"commands_per_attempt", Ratio, false, func(t trial) *float64 { return t.CommandsPerAttempt }},
	{"fairness", Ratio, true, func(t trial) *float64 { return t.Fairness }},
	{"server_cpu", Ratio, false, func(t trial) *float64 { return t.ServerCPU }},
	{"worker_cpu", Ratio, false, func(t trial) *float64 { return t.WorkerCPU }},
	{"seconds", Seconds, false, func(t trial) *float64 { return new(t.Seconds) }},
	{"pool_wait", Milliseconds, false, func(t trial) *float64 { return new(t.PoolWaitMs) }},
	{"resumed", Milliseconds, false, func(t trial) *float64 { return t.ResumedMs }},
	{"no_sales", Milliseconds, false, worstStrike(func(s results.Strike) float64 { return s.NoSalesMs })},
	{"recovered", Milliseconds, false, worstStrike(Recovered)},
	{"drain", Milliseconds, false, func(t trial) *float64 { return t.DrainMs }},
}

// Backlog is how many of an open loop's arrivals the window's answers fell short
// by, and whether that is more than chance: a queue wanders even when it is
// stable, the more the longer it is watched.
func Backlog(t results.Trial) (growth float64, grew bool) {
	arrivals := float64(t.Latency[results.LatencyAll].Count)
	growth = arrivals - t.AnswersPerSec*t.Seconds
	return growth, growth > 3+0.01*arrivals+math.Sqrt(arrivals)/2
}

// Typical is the figure's median over the trials, and nil if none measured it. It
// is Never if any trial's is, which a median would hide.
func (f Figure) Typical(trials []results.Trial) *float64 {
	switch values := f.Values(trials); {
	case len(values) == 0:
		return nil
	case slices.Contains(values, Never):
		return new(Never)
	default:
		return new(stats.Median(values))
	}
}

// Recovered is the time from a strike until sales were back, or Never.
func Recovered(s results.Strike) float64 { return *cmp.Or(s.RecoveredMs, &Never) }

func worstStrike(of func(results.Strike) float64) func(trial) *float64 {
	return func(t trial) (worst *float64) {
		for _, s := range t.Struck {
			if v := of(s); worst == nil || v > *worst {
				worst = &v
			}
		}
		return worst
	}
}

// headings are the table's names for figures.
var headings = map[string]string{
	"left": "stock_left", "lost": "lost_updates", "sales/s": "sales_per_sec",
	"answers/s": "answers_per_sec", "cmds/buyer": "commands_per_attempt",
}

// Histograms are the keys of Trial.Latency, in the order in which they are shown.
var Histograms = []string{
	results.LatencyAll, results.LatencySold, results.LatencyWait, results.LatencyHold,
	results.LatencyGap, results.LatencyWork, results.LatencyLag,
}

func count(n *int64) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

// Lookup finds a figure by its name in the saved format or in the table, in any
// letter case.
func Lookup(name string) (Figure, error) {
	key := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	if full, ok := headings[key]; ok {
		key = full
	}
	for _, f := range scalars {
		if key == f.Name || f.Unit == Milliseconds && key == f.Name+"_ms" || f.Unit == Count && key == "outcomes."+f.Name && isOutcome(f.Name) {
			return f, nil
		}
	}
	if f, ok := percentile(key); ok {
		return f, nil
	}
	return Figure{}, fmt.Errorf("unknown figure %q; use one such as %s", name, examples(key))
}

// Named is Lookup for names written in the source.
func Named(name string) Figure {
	f, err := Lookup(name)
	if err != nil {
		panic(err)
	}
	return f
}

func isOutcome(name string) bool {
	return slices.Contains([]string{"sold_out", "limit", "gave_up", "failed", "unknown"}, name)
}

// examples prefers the names that begin as the mistaken one does.
func examples(key string) string {
	var near []string
	for _, f := range scalars {
		if len(key) >= 3 && strings.HasPrefix(f.Name, key[:3]) {
			near = append(near, f.Name)
		}
	}
	if len(near) == 0 {
		near = []string{"oversold", "unserved", "sales_per_sec", "p99", "sold.p99"}
	}
	return strings.Join(near, ", ")
}

var percentileName = regexp.MustCompile(`^(?:latency\.)?(?:([a-z]+)\.)?(max|p100|p999+|p[1-9][0-9]?(?:\.[0-9]+)?)(?:_ms)?$`)

func percentile(key string) (Figure, bool) {
	match := percentileName.FindStringSubmatch(key)
	if match == nil {
		return Figure{}, false
	}
	histogram, name := match[1], match[2]
	if strings.HasPrefix(name, "p999") {
		name = "p99." + name[len("p99"):]
	}
	percent := 100.0
	if name != "max" {
		percent, _ = strconv.ParseFloat(name[1:], 64) // the pattern admits only numbers
	}
	if histogram == "" || histogram == results.LatencyAll {
		histogram = results.LatencyAll
	} else {
		name = histogram + "." + name
	}
	of := func(t trial) *float64 { return percentileOf(t.Latency[histogram], percent) }
	return Figure{Name: name, Unit: Milliseconds, Of: of}, slices.Contains(Histograms, histogram)
}

func percentileOf(h results.Histogram, percent float64) *float64 {
	if h.Count == 0 {
		return nil
	}
	saved := map[float64]float64{50: h.P50Ms, 90: h.P90Ms, 99: h.P99Ms, 99.9: h.P999Ms, 100: h.MaxMs}
	if ms, ok := saved[percent]; ok {
		return &ms
	}
	whole, err := h.Decode()
	if err != nil {
		return nil
	}
	return new(results.PercentileMs(whole, percent))
}
