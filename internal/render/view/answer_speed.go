package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

func (v *view) capacityUnit() string {
	if v.Settings.Search == "clients" {
		return "buyers in one rush"
	}
	return "arrivals a second"
}

// score is a result's claim to its place.
func (v *view) score(r *result) string {
	p99 := "p99 " + display.Ms(r.Summary.P99Ms)
	switch {
	case v.isSearch():
		return display.Number(gate.Capacity(r)) + " " + v.capacityUnit()
	case r.Rate > 0:
		return p99 + when(!slices.Contains(v.names.Swept, label.Rate), " at "+label.Rate.Value(r)+" arrivals a second")
	}
	return display.Number(r.Summary.SalesPerSec) + " sales a second, " + p99
}

func (v *view) speedAnswer() document.Answer {
	c, alone := v.decisive(), !v.compares()
	if c == nil {
		return v.noWinner(alone)
	}
	best, safe := c.ranked[0], v.alwaysSafe()
	claim := "was the fastest safe strategy"
	switch rivals := where(safe, func(r *result) bool { return v.raceOf[r] == c }); {
	case v.isSearch() && alone:
		claim = "has a capacity of"
	case v.isSearch():
		claim = "had the highest capacity" + when(len(v.barred) > 0, " of those that met the plan's requirements")
	case alone:
		claim = "was safe"
	case len(strategiesOf(safe)) == 1:
		claim = "was the only safe strategy" + when(len(v.races) > 1, " throughout")
	case !best.Embedded && slices.ContainsFunc(v.measured, func(r *result) bool { return r.Embedded }):
		claim += " on a real server"
	case best.Rate > 0 && slices.ContainsFunc(c.ranked, func(r *result) bool { return r.Summary.P99Ms < best.Summary.P99Ms }):
		claim = "was the safe strategy that served the most buyers"
	case len(where(rivals, keptUp)) > len(c.ranked):
		claim += " that met the requirements"
	}
	a := document.Answer{Headline: code(best.Strategy) + " " + claim + when(!v.isSearch() || !alone, ":") + " " + v.score(best) + inBrackets(c.conditions) + "."}
	if by := orZero(best.Capacity).LimitedBy; by == "generator" || by == "search limit" {
		a.Alerts = append(a.Alerts, "The "+by+" ended the search, not the strategy: its real capacity may be higher.")
	} else if !v.isSearch() && slices.ContainsFunc(best.Trials, func(t results.Trial) bool { return t.GeneratorLimited }) {
		a.Details = append(a.Details, "lockbench itself, not "+code(best.Strategy)+", set the pace: it may be faster still.")
	}
	if n := best.Summary.Unserved; n > 0 {
		a.Alerts = append(a.Alerts, code(best.Strategy)+" left "+display.Count(n, "attempt")+" unserved.")
	}
	if fairness := best.Summary.Fairness; fairness != nil && *fairness < 0.5 {
		a.Details = append(a.Details, code(best.Strategy)+" is unfair (index "+display.Number(*fairness)+"): a few buyers made most of the purchases.")
	}
	margin := v.margin(c.ranked)
	a.Details = append([]string{when(margin != tooFew, margin), v.bestLock(c.ranked), when(margin == tooFew, margin)},
		append(a.Details, v.fellBehind(), v.otherWinners(best), v.testedAgainst(best.Strategy))...)
	return a
}

func (v *view) noWinner(alone bool) document.Answer {
	safe, a := v.alwaysSafe(), document.Answer{Details: []string{v.fellBehind()}}
	switch {
	case v.isSearch() && !slices.ContainsFunc(v.measured, func(r *result) bool { return r.Capacity != nil }):
		a.Headline = "The search ended without an answer."
	case v.isSearch() && !slices.ContainsFunc(v.measured, func(r *result) bool { return gate.Capacity(r) > 0 && r.Verdict != results.Unsafe }):
		a.Headline = "No load was found at which " + cmp.Or(when(alone, named(v.measured)), "any strategy") + " is safe and meets the requirement."
	case len(safe) > 0 && !v.isSearch() && len(where(safe, keptUp)) == 0:
		a.Headline = cmp.Or(when(alone, named(safe)+" was safe, but did not keep up"), "No safe strategy kept up") + " with the arrivals."
		a.Details = nil
	case len(safe) > 0 || v.isSearch():
		a.Headline = cmp.Or(when(alone, named(v.measured)+" did not meet the requirements."), "No safe strategy met the requirements, so none is named best.")
	case alone:
		a.Headline = "The verdict on " + named(v.measured) + " is " + name(VerdictCell(worstOf(v.measured)).Text) + when(len(v.races) > 1, " at worst") + "."
	default:
		a.Headline = "No strategy was shown to be safe" + when(len(v.races) > 1, " throughout") + "."
	}
	return a
}

func (v *view) fellBehind() string {
	behind := where(v.alwaysSafe(), func(r *result) bool { return !v.isSearch() && !keptUp(r) })
	return when(len(behind) > 0, "Fell behind the arrivals: "+quoted(v.briefNames(v.measured)(behind))+".")
}

var tooFew = "There were too few trials to tell which differences in speed are significant; that takes " + code(enoughTrials) + "."

// margin says how far the first of the ranked results can be trusted to be ahead.
func (v *view) margin(ranked []*result) string {
	if len(ranked) < 2 {
		return ""
	}
	best, next := ranked[0], ranked[1]
	if v.isSearch() {
		return code(next.Strategy) + " reached " + display.Number(gate.Capacity(next)) + "; each figure is one search, so a small difference may be chance."
	}
	if best.Rate > 0 && next.Summary.Unserved > best.Summary.Unserved {
		return code(next.Strategy) + " came next, with " + display.Count(next.Summary.Unserved, "attempt") + " unserved."
	}
	if _, significant := compare(next, best); significant == nil {
		return tooFew
	}
	level := where(ranked[1:min(len(ranked), maxBars)], func(r *result) bool {
		_, significant := compare(r, best)
		return !orZero(significant)
	})
	if len(level) > 0 {
		return "Its lead over " + named(level) + " is not significant."
	}
	return "Its lead over " + code(next.Strategy) + " is significant."
}

// bestLock keeps a winner without a lock from being read as the fastest lock.
func (v *view) bestLock(ranked []*result) string {
	locks := where(ranked, func(r *result) bool { return !r.LockFree })
	if !ranked[0].LockFree || len(locks) == 0 {
		return ""
	}
	margin := v.margin(locks)
	return display.Join(" ", fmt.Sprintf("%s takes no lock on the item. The best safe lock was %s: %s.", code(ranked[0].Strategy), code(locks[0].Strategy), v.score(locks[0])),
		when(margin != tooFew, margin))
}

// otherWinners owns up to the loads of a sweep under which another strategy led.
func (v *view) otherWinners(best *result) string {
	others := where(v.races, func(c *race) bool { return len(c.ranked) > 0 && c.ranked[0].Strategy != best.Strategy })
	return when(len(others) > 0, "Under other conditions another safe strategy led: "+
		display.List(mapped(others, func(c *race) string { return code(c.ranked[0].Strategy) + inBrackets(c.conditions) }), 3)+".")
}
