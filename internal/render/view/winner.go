package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// alpha is stricter than the usual 0.05 because the best is picked after the
// fact, so among equals it is the luckiest.
const (
	alpha        = 0.01
	enoughTrials = "--repeat 5"
)

// Without enough trials for a test of significance, only a lead as wide as these names
// a winner. One sale's throughput wanders by a tenth or two, and its p99 far more.
const (
	clearRateFactor    = 1.25
	clearLatencyFactor = 2
	clearLatencyMs     = 1
	// clearUnservedShare is of all attempts. Below it, the p99 tells how buyers fared.
	clearUnservedShare = 0.01
)

// A race is the results that ran under the same conditions.
type race struct {
	conditions string
	rows       []*result
	// ranked are those that can win it, best first.
	ranked []*result
}

// holdRaces puts those without a fault first, and among them the heaviest load.
func (v *view) holdRaces() {
	tainted, missed := v.tainted(), map[*result]bool{}
	for _, c := range v.cells {
		missed[c.Result] = missed[c.Result] || c.Decision == gate.Missed
	}
	v.raceOf = map[*result]*race{}
	// In a sweep of permits, a strategy that has none competes with the largest semaphore.
	mostPermits := slices.Max(append(mapped(v.measured, func(r *result) int { return r.Permits }), 0))
	conditions := func(r *result) string {
		rival := *r
		rival.Permits = cmp.Or(r.Permits, mostPermits)
		return v.names.Conditions(&rival)
	}
	for _, rows := range grouped(where(v.measured, func(r *result) bool { return len(r.Trials) > 0 }), conditions) {
		c := &race{conditions: conditions(rows[0]), rows: rows}
		c.ranked = where(rows, func(r *result) bool {
			if v.raceOf[r] = c; missed[r] || v.barred[r.Strategy] {
				return false
			}
			if v.isSearch() { // a step beyond the answer may well be stuck or inconclusive
				return gate.Capacity(r) > 0 && r.Verdict != results.Unsafe
			}
			return !tainted[r.Strategy] && keptUp(r)
		})
		// The stand-in's speeds do not compare with a real server's.
		if onReal := where(c.ranked, func(r *result) bool { return !r.Embedded }); len(onReal) > 0 {
			c.ranked = onReal
		}
		v.rank(c.ranked)
		v.races = append(v.races, c)
	}
	slices.SortStableFunc(v.races, func(x, y *race) int {
		a, b := x.rows[0], y.rows[0]
		order := cmp.Or(cmp.Compare(min(len(a.Fault), 1), min(len(b.Fault), 1)), cmp.Compare(b.Rate, a.Rate))
		for _, s := range v.names.Swept {
			order = cmp.Or(order, cmp.Compare(s.Of(b), s.Of(a)))
		}
		return order
	})
}

// tainted are the strategies that were anything but safe somewhere.
func (v *view) tainted() map[string]bool {
	tainted := map[string]bool{}
	for _, r := range v.measured {
		tainted[r.Strategy] = tainted[r.Strategy] || r.Verdict != results.Safe
	}
	return tainted
}

func (v *view) alwaysSafe() []*result {
	tainted := v.tainted()
	return where(v.measured, func(r *result) bool { return !tainted[r.Strategy] })
}

// keptUp tells whether most trials of an open loop answered buyers as fast as
// they came. Turning them away is no answer, unless a fault was meant to.
func keptUp(r *result) bool {
	behind := where(r.Trials, func(t results.Trial) bool {
		_, grew := figure.Backlog(t)
		return grew || r.Fault == "" && len(t.Struck) == 0 && t.Unserved > t.Attempts/100
	})
	return r.Rate == 0 || 2*len(behind) < len(r.Trials)
}

// isPaced tells whether the arrivals set a sale's rate. All who keep up then sell
// equally fast, and differ only in how their buyers fare.
func (v *view) isPaced(r *result) bool { return !v.isSearch() && (r.Rate > 0 || v.Settings.RampMs > 0) }

func unservedShare(r *result) (highest float64) {
	for _, t := range r.Trials {
		highest = max(highest, float64(t.Unserved)/float64(max(t.Attempts, 1)))
	}
	return highest
}

// servedFewer tells whether a paced sale left clearly more than this share unserved.
// Turning buyers away is quick, and must not count as low latency.
func (v *view) servedFewer(r *result, share float64) bool {
	return v.isPaced(r) && unservedShare(r) >= max(share+clearUnservedShare, share*clearRateFactor)
}

// rank sorts results that ran under the same conditions, best first.
func (v *view) rank(rows []*result) {
	least := slices.Min(append(mapped(rows, unservedShare), 1))
	neglect := func(r *result) float64 {
		if v.servedFewer(r, least) {
			return unservedShare(r)
		}
		return 0
	}
	slices.SortStableFunc(rows, func(a, b *result) int { return cmp.Or(cmp.Compare(neglect(a), neglect(b)), v.fasterFirst(a, b)) })
}

func (v *view) fasterFirst(a, b *result) int {
	switch {
	case v.isSearch():
		return cmp.Compare(gate.Capacity(b), gate.Capacity(a))
	case v.isPaced(a):
		return cmp.Compare(a.Summary.P99Ms, b.Summary.P99Ms)
	}
	return cmp.Compare(b.Summary.SalesPerSec, a.Summary.SalesPerSec)
}

// leaders are the first of the ranked results, and those that it did not clearly beat.
func (v *view) leaders(ranked []*result) []*result {
	return where(ranked, func(r *result) bool { return r == ranked[0] || !v.beats(ranked[0], r) })
}

// beats tells whether a result is ahead of another by more than chance would explain.
func (v *view) beats(best, r *result) bool {
	switch {
	case v.isSearch():
		return gate.Capacity(best) >= clearRateFactor*gate.Capacity(r) && !searchCutShort(r)
	case v.servedFewer(r, unservedShare(best)):
		return true
	case v.fasterFirst(best, r) >= 0:
		return false
	}
	if _, significant := v.compare(r, best); significant != nil {
		return *significant
	}
	if v.isPaced(best) {
		return r.Summary.P99Ms >= max(clearLatencyFactor*best.Summary.P99Ms, best.Summary.P99Ms+clearLatencyMs) && allBelow(p99Figure, best, r)
	}
	return best.Summary.SalesPerSec >= clearRateFactor*r.Summary.SalesPerSec && allBelow(salesFigure, r, best)
}

// allBelow tells whether a figure is lower in every trial of one result than in any of another.
func allBelow(f figure.Figure, low, high *result) bool {
	lows, highs := f.Values(low.Trials), f.Values(high.Trials)
	return len(lows) > 0 && len(highs) > 0 && slices.Max(lows) < slices.Min(highs)
}

// searchCutShort tells whether lockbench gave out before the strategy did.
func searchCutShort(r *result) bool {
	by := orZero(r.Capacity).LimitedBy
	return by == "generator" || by == "search limit"
}

// decisive is the race under the heaviest load that anyone can win, or nil.
func (v *view) decisive() *race {
	if i := slices.IndexFunc(v.races, func(c *race) bool { return len(c.ranked) > 0 }); i >= 0 {
		return v.races[i]
	}
	return nil
}

var salesFigure, p99Figure = figure.Named("sales_per_sec"), figure.Named("p99")

// compare sets a result against the best, in the figure that ranks them. Its
// significance is nil where there are too few trials to tell.
func (v *view) compare(r, best *result) (ratio float64, significant *bool) {
	by := salesFigure
	if v.isPaced(best) {
		by = p99Figure
	}
	a, b := by.Values(r.Trials), by.Values(best.Trials)
	if stats.CanTell(len(a), len(b), alpha) {
		significant = new(stats.P(a, b) <= alpha)
	}
	return stats.Median(a) / stats.Median(b), significant
}

func (v *view) versusBest(r *result) document.Cell {
	c := v.raceOf[r]
	if c == nil || len(c.ranked) == 0 || c.ranked[0].Embedded != r.Embedded {
		return absent
	}
	if r == c.ranked[0] && len(v.leaders(c.ranked)) == 1 {
		return document.Cell{Text: "best", Value: new(1.0)}
	}
	ratio, significant := v.compare(r, c.ranked[0])
	if !(ratio > 0 && ratio < math.Inf(1)) {
		return absent
	}
	mark := when(significant == nil, "? ") + when(significant != nil && !*significant, "~ ")
	return numberCell(&ratio, func(ratio float64) string {
		if ratio < 0.1 {
			return mark + decimals(3)(ratio) + "x"
		}
		return mark + decimals(2)(ratio) + "x"
	})
}
