package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
)

// keptUp tells whether most trials of an open loop answered buyers as fast as
// they came. Turning them away is no answer, unless a fault was meant to.
func keptUp(r *result) bool {
	behind := where(r.Trials, func(t trial) bool {
		_, grew := figure.Backlog(t)
		return grew || r.Fault == "" && len(t.Struck) == 0 && t.Unserved > t.Attempts/100
	})
	return r.Rate == 0 || 2*len(behind) < len(r.Trials)
}

// isPaced tells whether the arrivals set a sale's rate. All who keep up then sell
// equally fast, and differ only in how their buyers fare.
func (s sale) isPaced(r *result) bool { return r.Rate > 0 || s.Settings.RampMs > 0 }

func unservedShare(r *result) float64 {
	return highest(r.Trials, func(t trial) float64 { return float64(t.Unserved) / float64(max(t.Attempts, 1)) })
}

// servedFewer tells whether a paced sale left clearly more than this share unserved.
// Turning buyers away is quick, and must not count as low latency.
func (s sale) servedFewer(r *result, share float64) bool {
	return s.isPaced(r) && unservedShare(r) >= max(share+clearUnservedShare, share*clearRateFactor)
}

func (s sale) rank(rows []*result) {
	least := slices.Min(append(mapped(rows, unservedShare), 1))
	neglect := func(r *result) float64 {
		if s.servedFewer(r, least) {
			return unservedShare(r)
		}
		return 0
	}
	slices.SortStableFunc(rows, func(a, b *result) int {
		return cmp.Or(cmp.Compare(neglect(a), neglect(b)), s.fasterFirst(a, b))
	})
}

func (s sale) fasterFirst(a, b *result) int {
	if s.isPaced(a) {
		return cmp.Compare(a.Summary.P99Ms, b.Summary.P99Ms)
	}
	return cmp.Compare(b.Summary.SalesPerSec, a.Summary.SalesPerSec)
}

func (s sale) beats(best, r *result) bool {
	_, significant := s.compare(r, best)
	switch {
	case s.servedFewer(r, unservedShare(best)):
		return true
	case s.fasterFirst(best, r) >= 0:
		return false
	case significant != nil:
		return *significant
	case s.isPaced(best):
		clearlySlower := max(clearLatencyFactor*best.Summary.P99Ms, best.Summary.P99Ms+clearLatencyMs)
		return r.Summary.P99Ms >= clearlySlower && allBelow(p99Figure, best, r)
	}
	return best.Summary.SalesPerSec >= clearRateFactor*r.Summary.SalesPerSec && allBelow(salesFigure, r, best)
}

// allBelow tells whether a figure is lower in every trial of one result than in any of another.
func allBelow(f figure.Figure, low, high *result) bool {
	lows, highs := f.Values(low.Trials), f.Values(high.Trials)
	return len(lows) > 0 && len(highs) > 0 && slices.Max(lows) < slices.Min(highs)
}

// compare sets a result against the best, in the figure that ranks them. Its
// significance is nil where there are too few trials to tell.
func (s sale) compare(r, best *result) (ratio float64, significant *bool) {
	by := salesFigure
	if s.isPaced(best) {
		by = p99Figure
	}
	a, b := by.Values(r.Trials), by.Values(best.Trials)
	return stats.Median(a) / stats.Median(b), stats.DiffersFromBest(a, b)
}

func (s sale) versusBest(r *result) document.Cell {
	i := slices.IndexFunc(s.races, func(c *race) bool { return slices.Contains(c.rows, r) })
	if i < 0 || len(s.races[i].ranked) == 0 {
		return absent
	}
	leaders := s.leaders(s.races[i].ranked)
	ratio, significant := s.compare(r, leaders[0])
	switch {
	case len(leaders) == 1 && r == leaders[0]:
		return document.Cell{Text: "best", Value: new(1.0)}
	case leaders[0].Embedded != r.Embedded || !(ratio > 0 && ratio < math.Inf(1)):
		return absent
	}
	mark := either(significant == nil, "? ", when(!orZero(significant), "~ "))
	return document.Cell{Text: mark + either(ratio < 0.1, decimals(3)(ratio), decimals(2)(ratio)) + "x", Value: &ratio}
}
