package view

import (
	"cmp"
	"slices"
)

// A ranking is a command that sets the speeds of its results against each other.
type ranking interface {
	canWin(*result) bool
	// rank sorts results that ran under the same conditions, best first.
	rank([]*result)
	// beats tells whether a result is ahead of another by more than chance would explain.
	beats(best, rival *result) bool
	// score is the figures by which a result is ranked, and doubts are what those leave out.
	score(*result) string
	doubts(*result) []string
	// claim stands between the winner's name and its score.
	claim(*race) string
	// certainty says how sure the gap between two results is.
	certainty(best, rival *result) string
	// noWinner says why no result can win.
	noWinner() string
	charts() block
}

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
	missed := map[*result]bool{}
	for _, c := range where(v.cells, isMissed) {
		missed[c.Result] = true
	}
	// In a sweep of permits, a strategy that has none competes with the largest semaphore.
	mostPermits := highest(v.measured, permitsOf)
	conditions := func(r *result) string {
		rival := *r
		rival.Permits = cmp.Or(r.Permits, mostPermits)
		return v.names.Conditions(&rival)
	}
	eligible := func(r *result) bool { return !missed[r] && !v.barred[r.Strategy] && v.ranking.canWin(r) }
	ran := where(v.measured, func(r *result) bool { return len(r.Trials) > 0 })
	for _, rows := range grouped(ran, conditions) {
		ranked := where(rows, eligible)
		// The stand-in's speeds do not compare with a real server's.
		onReal := except(ranked, isEmbedded)
		if len(onReal) > 0 {
			ranked = onReal
		}
		v.ranking.rank(ranked)
		v.races = append(v.races, &race{conditions(rows[0]), rows, ranked})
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

func permitsOf(r *result) int { return r.Permits }

// leaders are the first of the ranked results, and those that it did not clearly beat.
func (v *view) leaders(ranked []*result) []*result {
	return where(ranked, func(r *result) bool { return r == ranked[0] || !v.ranking.beats(ranked[0], r) })
}

// decisive is the race under the heaviest load that anyone can win, or nil.
func (v *view) decisive() *race {
	for _, c := range v.races {
		if len(c.ranked) > 0 {
			return c
		}
	}
	return nil
}
