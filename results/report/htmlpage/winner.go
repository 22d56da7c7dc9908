package htmlpage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

// betterFirst ranks by capacity or by sales. In an open loop all who keep up
// sell as fast as buyers arrive, so there it ranks by how the buyers fared.
func (s *study) betterFirst(a, b *results.Result) int {
	switch {
	case s.Command == results.CommandCapacity:
		return cmp.Compare(capacityOf(b), capacityOf(a))
	case a.Rate > 0:
		return cmp.Or(cmp.Compare(a.Summary.Unserved, b.Summary.Unserved), cmp.Compare(p99Of(a), p99Of(b)))
	}
	return cmp.Compare(salesOf(b), salesOf(a))
}

func (s *study) capacityUnit() string {
	if s.Settings.Search == "clients" {
		return "buyers in one rush"
	}
	return "arrivals a second"
}

// contenders are the safe results under the heaviest load that has any, best first.
func (s *study) contenders() []*results.Result {
	safe := map[*results.Result]bool{}
	for _, r := range s.alwaysSafe(s.measured) {
		safe[r] = true
	}
	if s.Command == results.CommandCapacity {
		// A step beyond the answer may well be stuck or inconclusive.
		for _, r := range s.measured {
			safe[r] = capacityOf(r) > 0 && r.Verdict != results.Unsafe
		}
	}
	for _, c := range s.scenes {
		rows := filter(c.rows, func(r *results.Result) bool { return safe[r] })
		// The stand-in's speeds do not compare with a real server's.
		if onReal := filter(rows, func(r *results.Result) bool { return !r.Embedded }); len(onReal) > 0 {
			rows = onReal
		}
		if len(rows) > 0 {
			slices.SortStableFunc(rows, s.betterFirst)
			return rows
		}
	}
	return nil
}

// score is a result's claim to its place.
func (s *study) score(r *results.Result) string {
	switch {
	case s.Command == results.CommandCapacity:
		return number(capacityOf(r)) + " " + s.capacityUnit()
	case r.Rate > 0:
		return "p99 " + duration(p99Of(r)) + when(!s.manyRates, " at "+exact(r.Rate)+" arrivals a second")
	}
	return number(salesOf(r)) + " sales a second, p99 " + duration(p99Of(r))
}

func (s *study) speedAnswer() answer {
	search, alone := s.Command == results.CommandCapacity, len(groupBy(s.measured, strategyOf)) == 1
	ranked := s.contenders()
	if len(ranked) == 0 {
		return s.noWinner(search, alone)
	}
	best := ranked[0]
	claim := "was the fastest safe strategy"
	switch {
	case search && alone:
		claim = "has a capacity of"
	case search:
		claim = "had the highest capacity"
	case alone:
		claim = "was safe"
	case len(groupBy(s.alwaysSafe(s.measured), strategyOf)) == 1:
		claim = "was the only safe strategy" + when(len(s.scenes) > 1, " throughout")
	case !best.Embedded && slices.ContainsFunc(s.measured, func(r *results.Result) bool { return r.Embedded }):
		claim += " on a real server"
	case best.Rate > 0 && slices.ContainsFunc(ranked, func(r *results.Result) bool { return p99Of(r) < p99Of(best) }):
		claim = "was the safe strategy that served the most buyers"
	}
	load := s.describe(sceneOf(best))
	a := answer{Headline: fmt.Sprintf("%s %s%s %s%s.", code(best.Strategy), claim, when(!search || !alone, ":"), s.score(best), when(load != "", " ("+load+")"))}
	if search {
		a.Details = []string{when(s.Settings.Require != "", "That is the highest load found to stay safe and meet "+s.required()+". ") + "What limited it: " + limitOf(best) + "."}
		if by := best.Capacity.LimitedBy; by == "generator" || by == "search limit" {
			a.Alerts = append(a.Alerts, "The "+by+" ended the search, not the strategy: its real capacity may be higher.")
		}
	} else if slices.ContainsFunc(best.Trials, func(t results.Trial) bool { return t.GeneratorLimited }) {
		a.Caveats = append(a.Caveats, "lockbench itself, not "+code(best.Strategy)+", set the pace: it may be faster still.")
	}
	margin := s.margin(ranked)
	a.Details = append(a.Details, when(margin != tooFew, margin), s.lockFree(ranked), when(margin == tooFew, margin), s.testedAgainst(best.Strategy))
	if n := best.Summary.Unserved; n > 0 {
		a.Alerts = append(a.Alerts, code(best.Strategy)+" left "+display.Count(n, "attempt")+" unserved.")
	}
	if fairness := best.Summary.Fairness; fairness != nil && *fairness < 0.5 {
		a.Caveats = append(a.Caveats, code(best.Strategy)+" is unfair (index "+number(*fairness)+"): a few buyers made most of the purchases.")
	}
	a.Caveats = append(a.Caveats, s.otherWinners(best))
	return a
}

func (s *study) noWinner(search, alone bool) answer {
	switch {
	case search && !slices.ContainsFunc(s.measured, func(r *results.Result) bool { return r.Capacity != nil }):
		return answer{Headline: "The search ended without an answer."}
	case search && alone:
		return answer{Headline: "No load was found at which " + named(s.measured) + " is safe and meets the requirement.", Details: []string{"What limited it: " + limitOf(s.measured[0]) + "."}}
	case search:
		return answer{Headline: "No load was found at which any strategy is safe and meets the requirement."}
	case alone:
		return answer{Headline: "The verdict on " + named(s.measured) + " is " + badgeOf(worstFirst(s.measured)[0]).Word + when(len(s.scenes) > 1, " at worst") + "."}
	}
	return answer{Headline: "No strategy was shown to be safe" + when(len(s.scenes) > 1, " throughout") + "."}
}

// alpha is that of the table's "~".
const alpha = 0.01

const tooFew = "There were too few trials to tell which differences in speed are significant; " + openCode + "--repeat 10" + closeCode + " gives enough."

// margin says how far the first of the ranked results can be trusted to be ahead.
func (s *study) margin(ranked []*results.Result) string {
	if len(ranked) < 2 {
		return ""
	}
	best, next := ranked[0], ranked[1]
	if s.Command == results.CommandCapacity {
		return fmt.Sprintf("%s reached %s; each figure is one search, so a small difference may be chance.", code(next.Strategy), number(capacityOf(next)))
	}
	if best.Rate > 0 && next.Summary.Unserved > best.Summary.Unserved {
		return code(next.Strategy) + " came next, with " + display.Count(next.Summary.Unserved, "attempt") + " unserved."
	}
	if !stats.CanTell(len(best.Trials), len(next.Trials), alpha) {
		return tooFew
	}
	// Summary.Significant will not do: it compares only sales, and only with the
	// scene's best, which may be lock-free or unsafe under another load.
	measure := figure.Named(cmp.Or(when(best.Rate > 0, "p99"), "sales_per_sec"))
	level := filter(ranked[1:min(len(ranked), maxBars)], func(r *results.Result) bool {
		return stats.P(measure.Values(best.Trials), measure.Values(r.Trials)) > alpha
	})
	if len(level) > 0 {
		return "Its lead over " + named(level) + " is not significant."
	}
	return "Its lead over " + code(next.Strategy) + " is significant."
}

// lockFree keeps a winner without a lock from being read as the fastest lock.
func (s *study) lockFree(ranked []*results.Result) string {
	if !ranked[0].LockFree {
		return ""
	}
	text := code(ranked[0].Strategy) + " takes no lock, so its buyers spend the hold in parallel"
	locks := filter(ranked, func(r *results.Result) bool { return !r.LockFree })
	if len(locks) == 0 {
		return text + "."
	}
	return fmt.Sprintf("%s. The best safe lock was %s: %s.", text, code(locks[0].Strategy), s.score(locks[0])) +
		when(s.margin(locks) != tooFew, when(len(locks) > 1, " "+s.margin(locks)))
}

// otherWinners owns up to the loads of a sweep under which another strategy led.
func (s *study) otherWinners(best *results.Result) string {
	var others []string
	for _, c := range groupBy(s.alwaysSafe(s.measured), sceneOf) {
		rows := filter(c.rows, func(r *results.Result) bool { return r.Embedded == best.Embedded })
		if len(rows) == 0 || c.key == sceneOf(best) {
			continue
		}
		if first := slices.MinFunc(rows, s.betterFirst); first.Strategy != best.Strategy {
			others = append(others, code(first.Strategy)+" ("+s.describe(c.key)+")")
		}
	}
	return when(len(others) > 0, "Under other conditions another safe strategy led: "+list(others, 3)+".")
}
