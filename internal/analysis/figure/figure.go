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
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// A Figure is one number of a trial, with the way to read it.
type Figure struct {
	described.Figure
	// Of is nil where the trial did not measure it.
	Of func(trial) *float64
}

// Never is the value of a time that did not come.
var Never = math.Inf(1)

// IsSpeed tells whether the figure depends on how fast the servers are.
func (f Figure) IsSpeed() bool { return f.Unit >= described.PerSecond }

// Spell gives a value with its unit, rounded for reading.
func (f Figure) Spell(v float64) string {
	switch {
	case v == Never:
		return "never"
	case f.Unit == described.Milliseconds:
		return display.Ms(v)
	case f.Unit == described.Seconds:
		return display.Ms(v * 1000)
	}
	return display.Number(v)
}

// Values has one value for each trial that measured the figure.
func (f Figure) Values(trials []trial) []float64 {
	var values []float64
	for _, t := range trials {
		if v := f.Of(t); v != nil {
			values = append(values, *v)
		}
	}
	return values
}

type trial = results.Trial

// ofStrikes reads the figures that each strike has, and the trial has not.
var ofStrikes = map[string]func(trial) *float64{
	"no_sales":  worstStrike(func(s results.Strike) float64 { return s.NoSalesMs }),
	"recovered": worstStrike(Recovered),
}

// All are the figures but the percentiles.
var All = func() (all []Figure) {
	for _, d := range described.Figures {
		of := ofStrikes[d.Name]
		field := d.Field()
		if of == nil {
			of = func(t trial) *float64 { return jsonfield.Number(&t, field) }
		}
		all = append(all, Figure{d, of})
	}
	return all
}()

// In is the figure as a result's row gives it, and nil if it was not measured.
func (f Figure) In(r *results.Result) *float64 {
	if jsonfield.Find(&r.Summary, f.Field()).IsValid() && slices.Contains(described.Figures, f.Figure) {
		return jsonfield.Number(&r.Summary, f.Field())
	}
	values := f.Values(r.SummaryTrials())
	if f.Unit == described.Count && values != nil {
		return new(slices.Max(values))
	}
	return f.Typical(r.SummaryTrials())
}

// Backlog is how many of an open loop's arrivals the window's answers fell short
// by, and whether that is more than chance: a queue wanders even when it is
// stable, the more the longer it is watched.
func Backlog(t trial) (growth float64, grew bool) {
	arrivals := float64(t.Latency[results.LatencyAll].Count)
	growth = arrivals - t.AnswersPerSec*t.Seconds
	return growth, growth > 3+0.01*arrivals+math.Sqrt(arrivals)/2
}

// Typical is the figure's median over the trials, and nil if none measured it. It
// is Never if any trial's is, which a median would hide.
func (f Figure) Typical(trials []trial) *float64 {
	values := f.Values(trials)
	switch {
	case len(values) == 0:
		return nil
	case slices.Contains(values, Never):
		return new(Never)
	}
	return new(stats.Median(values))
}

// Recovered is the time from a strike until sales were back, or Never.
func Recovered(s results.Strike) float64 { return *cmp.Or(s.RecoveredMs, &Never) }

func worstStrike(of func(results.Strike) float64) func(trial) *float64 {
	return func(t trial) (worst *float64) {
		for _, s := range t.Struck {
			v := of(s)
			if worst == nil || v > *worst {
				worst = &v
			}
		}
		return worst
	}
}

// Histograms are the keys of Trial.Latency, in the order in which they are shown.
var Histograms = []string{
	results.LatencyAll,
	results.LatencySold,
	results.LatencyReaders,
	results.LatencyWriters,
	results.LatencyWait,
	results.LatencyHold,
	results.LatencyGap,
	results.LatencyWork,
	results.LatencyLag,
}

// Lookup finds a figure by its name in the saved format or in the table, in any
// letter case.
func Lookup(name string) (Figure, error) {
	key := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	for _, f := range All {
		if key == f.Name || key == f.Field() || key == f.Heading && key != "" {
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

// examples prefers the names that begin as the mistaken one does.
func examples(key string) string {
	var near []string
	for _, f := range All {
		if len(key) >= 3 && strings.HasPrefix(f.Name, key[:3]) {
			near = append(near, f.Name)
		}
	}
	if len(near) == 0 {
		near = []string{"oversold", "unserved", "sales_per_sec", "p99", "sold.p99"}
	}
	return strings.Join(near, ", ")
}

var percentileName = regexp.MustCompile(
	`^(?:latency\.)?(?:([a-z]+)\.)?(max|p100|p999+|p[1-9][0-9]?(?:\.[0-9]+)?)(?:_ms)?$`)

func percentile(key string) (Figure, bool) {
	match := percentileName.FindStringSubmatch(key)
	if match == nil {
		return Figure{}, false
	}
	histogram := cmp.Or(match[1], results.LatencyAll)
	name := match[2]
	if strings.HasPrefix(name, "p999") {
		name = "p99." + name[len("p99"):]
	}
	percent := 100.0
	if name != "max" {
		percent, _ = strconv.ParseFloat(name[1:], 64) // the pattern admits only numbers
	}
	if histogram != results.LatencyAll {
		name = histogram + "." + name
	}
	of := func(t trial) *float64 { return percentileOf(t.Latency[histogram], percent) }
	f := Figure{described.Figure{Name: name, Unit: described.Milliseconds}, of}
	return f, slices.Contains(Histograms, histogram)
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
