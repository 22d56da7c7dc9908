package htmlpage

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/results"
)

const maxBars = 30

// A glance is the picture under the answer: two bars for each strategy. They
// are HTML, so that names of any length wrap on a page of any width.
type glance struct {
	First, Second string
	Rows          []glanceRow
	Note          string
}

type glanceRow struct {
	Strategy      string
	Badge         badge
	First, Second bar
}

type bar struct {
	Text, Class string
	// Share is of the longest bar.
	Share float64
}

func (s *study) glance() glance {
	if s.Command == results.CommandFaults || len(s.scenes) == 0 {
		return glance{}
	}
	search := s.Command == results.CommandCapacity
	g, score := glance{First: "Sales a second", Second: "p99 latency"}, salesOf
	if search {
		g, score = glance{First: "Capacity, in " + s.capacityUnit(), Second: "Limited by"}, capacityOf
	}
	rows := slices.SortedStableFunc(slices.Values(s.scenes[0].rows), func(a, b *results.Result) int {
		return cmp.Or(cmp.Compare(badgeOf(a).Rank, badgeOf(b).Rank), s.betterFirst(a, b))
	})
	if len(rows) < 2 {
		return glance{}
	}
	rows, note := firstOf(rows, maxBars, "strategies")
	first, cut := bars(rows, score, number, true)
	second, _ := bars(rows, p99Of, duration, false)
	for i, r := range rows {
		if search {
			first[i].Text, second[i] = capacityCell(r).Text, bar{Text: limitOf(r)}
		}
		g.Rows = append(g.Rows, glanceRow{name(r.Strategy), badgeOf(r), first[i], second[i]})
	}
	load := s.describe(s.scenes[0].key)
	g.Note = joined(" ", when(load != "", "With "+load+"."),
		when(slices.ContainsFunc(rows, func(r *results.Result) bool { return r.LockFree && r.Verdict == results.Safe }), "Pale bars take no lock."),
		when(slices.ContainsFunc(first, func(b bar) bool { return b.Share > 0 && strings.HasPrefix(b.Class, "suspect") }), "Striped bars were not safe."),
		when(cut, "A torn bar runs off the scale."), note)
	return g
}

func salesOf(r *results.Result) float64 { return r.Summary.SalesPerSec }

func p99Of(r *results.Result) float64 { return r.Summary.P99Ms }

func limitOf(r *results.Result) string {
	if r.Capacity == nil {
		return "the search did not finish"
	}
	return joined("; ", clip(cmp.Or(r.Capacity.Detail, r.Capacity.LimitedBy), maxText/2),
		when(r.Capacity.CeilingPerSec > 0, "one lock's ceiling is "+number(r.Capacity.CeilingPerSec)+"/s"))
}

// bars may cut the longest short: beside a sale without a lock, every lock's bar
// would be a sliver.
func bars(rows []*results.Result, value func(*results.Result) float64, spell func(float64) string, mayCut bool) (out []bar, cut bool) {
	var full, bestLock float64
	for _, r := range rows {
		full = max(full, sane(value(r)))
		if r.Verdict == results.Safe && !r.LockFree {
			bestLock = max(bestLock, sane(value(r)))
		}
	}
	if cut = mayCut && bestLock > 0 && full > 4*bestLock; cut {
		full = 1.5 * bestLock
	}
	for _, r := range rows {
		v := sane(value(r))
		b := bar{Text: spell(v), Class: "locked"}
		if r.Verdict != results.Safe {
			b.Class = "suspect"
		} else if r.LockFree {
			b.Class = "parallel"
		}
		if v > 0 {
			b.Share = math.Ceil(1000*min(v/full, 1)) / 1000
		}
		b.Class += when(v > full, " cut")
		out = append(out, b)
	}
	return out, cut
}
