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
	return "arrivals a second" + when(v.hasTarget(), " for each instance")
}

// score is the figures by which a result is ranked.
func (v *view) score(r *result) string {
	p99 := "a p99 latency of " + display.Ms(r.Summary.P99Ms)
	switch {
	case orZero(targetOf(r)).Reachable:
		return instances(targetOf(r).Procs) + " for " + buyersASecond(targetOf(r).Rate)
	case v.isSearch():
		return display.Number(gate.Capacity(r)) + " " + v.capacityUnit()
	case v.isPaced(r):
		return p99 + when(r.Rate > 0 && !slices.Contains(v.names.Swept, label.Rate), " at "+label.Rate.Value(r)+" arrivals a second")
	}
	return display.Number(r.Summary.SalesPerSec) + " sales a second and " + p99
}

func (v *view) speedAnswer() document.Answer {
	c := v.decisive()
	if c == nil {
		return v.noWinner()
	}
	leaders := v.leaders(c.ranked)
	a := document.Answer{Headline: v.winnerHeadline(c)}
	if len(leaders) > 1 {
		a.Headline = "There is no clear winner" + inBrackets(c.conditions) + ": the figures cannot tell " + named(leaders) + " apart."
		a.Details = mapped(leaders[:min(len(leaders), maxNamed)], func(r *result) string { return code(r.Strategy) + " was safe, with " + v.score(r) + "." })
	}
	a.Details = append(a.Details,
		when(v.isPaced(leaders[0]) && len(c.ranked) > 1, "The arrivals set the rate of sales, so the strategies are compared by latency."),
		v.margin(c.ranked), v.bestLock(c.ranked))
	for _, r := range leaders[:min(len(leaders), maxNamed)] {
		a.Alerts = append(a.Alerts, v.doubts(r)...)
		a.Details = append(a.Details, v.testedAgainst(r.Strategy))
	}
	a.Details = append(a.Details, v.fellBehind(), v.otherWinners(leaders))
	return a
}

// winnerHeadline says among which strategies the first of a race is the best.
func (v *view) winnerHeadline(c *race) string {
	best, safe, alone := c.ranked[0], v.alwaysSafe(), !v.compares()
	claim := "was the fastest safe strategy"
	switch rivals := where(safe, func(r *result) bool { return v.raceOf[r] == c }); {
	case v.isSearch() && alone:
		return code(best.Strategy) + " has a capacity of " + v.score(best) + inBrackets(c.conditions) + "."
	case v.isSearch():
		claim = "had the highest capacity" + when(len(v.barred) > 0, " of those that met the plan's requirements")
	case alone:
		claim = "was safe"
	case len(strategiesOf(safe)) == 1:
		claim = "was the only safe strategy" + when(len(v.races) > 1, " throughout") + when(len(v.measured) < len(v.all), " of those that ran")
	case !best.Embedded && slices.ContainsFunc(v.measured, func(r *result) bool { return r.Embedded }):
		claim += " on a real server"
	case v.isPaced(best) && slices.ContainsFunc(c.ranked, func(r *result) bool { return r.Summary.P99Ms < best.Summary.P99Ms }):
		claim = "was the safe strategy that served the most buyers"
	case len(where(rivals, keptUp)) > len(c.ranked):
		if len(c.ranked) == 1 {
			claim = "was the only safe strategy"
		}
		claim += " that met the " + when(len(v.barred) > 0, "plan's ") + "requirements"
	}
	return code(best.Strategy) + " " + claim + ", with " + v.score(best) + inBrackets(c.conditions) + "."
}

// doubts are what a leader's score leaves out.
func (v *view) doubts(r *result) []string {
	who, fairness := code(r.Strategy), r.Summary.Fairness
	return []string{
		when(searchCutShort(r), "The search of "+who+" ended at lockbench's own limit, so its real capacity may be higher."),
		when(!v.isSearch() && slices.ContainsFunc(r.Trials, func(t results.Trial) bool { return t.GeneratorLimited }),
			"lockbench could not send requests any faster, so "+who+" may be faster than it was here."),
		when(r.Summary.Unserved > 0, who+" left "+display.Count(r.Summary.Unserved, "attempt")+" unserved."),
		when(fairness != nil && *fairness < 0.5, who+" is unfair: a few buyers made most of the purchases (fairness "+decimals(2)(orZero(fairness))+")."),
	}
}

func (v *view) noWinner() document.Answer {
	safe, alone, a := v.alwaysSafe(), !v.compares(), document.Answer{Details: []string{v.fellBehind()}}
	requirements := "the requirements"
	if len(v.barred) > 0 {
		requirements = "all of the plan's requirements"
	}
	switch {
	case v.isSearch() && !slices.ContainsFunc(v.measured, func(r *result) bool { return r.Capacity != nil }):
		a.Headline = "The search ended without an answer."
	case v.isSearch() && !slices.ContainsFunc(v.measured, func(r *result) bool { return gate.Capacity(r) > 0 && r.Verdict != results.Unsafe }):
		a.Headline = "No load was found at which " + cmp.Or(when(alone, named(v.measured)), "any strategy") + " is safe and meets the requirement."
	case len(safe) > 0 && !v.isSearch() && len(where(safe, keptUp)) == 0:
		a.Headline = cmp.Or(when(alone, named(safe)+" was safe, but did not keep up"), "No safe strategy kept up") + " with the arrivals."
		a.Details = nil
	case len(safe) > 0 || v.isSearch():
		a.Headline = cmp.Or(when(alone, named(v.measured)+" did not meet "+requirements+"."), "No safe strategy met "+requirements+", so there is no winner.")
	case alone:
		a.Headline = "The " + when(len(v.races) > 1, "worst ") + "verdict on " + named(v.measured) + " is " + name(VerdictCell(worstOf(v.measured)).Text) + "."
	default:
		a.Headline = "No strategy was shown to be safe" + when(len(v.races) > 1, " throughout") + "."
	}
	return a
}

func (v *view) fellBehind() string {
	behind := where(v.alwaysSafe(), func(r *result) bool { return !v.isSearch() && !keptUp(r) })
	return when(len(behind) > 0, "These did not keep up with the arrivals: "+quoted(v.briefNames(v.measured)(behind))+".")
}

// margin says why the first of the ranked results is the winner, or why it is not.
func (v *view) margin(ranked []*result) string {
	if len(ranked) < 2 {
		return ""
	}
	best, leaders := ranked[0], v.leaders(ranked)
	rival := ranked[1]
	if len(leaders) > 1 {
		rival = leaders[1]
	}
	_, significant := v.compare(rival, best)
	next := code(rival.Strategy) + " came next, with " + v.score(rival) + "."
	switch tied := len(leaders) > 1; {
	case v.isSearch() && tied:
		return when(!searchCutShort(rival), "Each capacity comes from one search, so a difference this small may be chance.")
	case v.isSearch():
		return next
	case tied && significant == nil:
		return "With so few trials, a difference this small may be chance. Use " + code(enoughTrials) + " to tell."
	case tied:
		return "The difference between them is not statistically significant."
	case v.servedFewer(rival, unservedShare(best)):
		return code(rival.Strategy) + " came next, with " + display.Count(rival.Summary.Unserved, "attempt") + " unserved."
	case significant == nil:
		return next + " The gap between the two is wide, but there were too few trials for a test of significance; that takes " + code(enoughTrials) + "."
	}
	return next + " The gap between the two is statistically significant."
}

// bestLock keeps a winner without a lock from being read as the fastest lock.
func (v *view) bestLock(ranked []*result) string {
	locks := where(ranked, func(r *result) bool { return !r.LockFree })
	if len(locks) == 0 || slices.Contains(v.leaders(ranked), locks[0]) {
		return ""
	}
	lockFree := code(ranked[0].Strategy) + " takes no lock on the item."
	switch leaders := v.leaders(locks); {
	case len(locks) == 1: // the only one is not the best of anything
		return lockFree
	case len(leaders) > 1:
		return fmt.Sprintf("%s Among the safe locks, the figures cannot tell %s apart.", lockFree, named(leaders))
	case locks[0] == ranked[1]: // its score has just been given
		return fmt.Sprintf("%s The fastest safe lock was %s.", lockFree, code(locks[0].Strategy))
	}
	return fmt.Sprintf("%s The fastest safe lock was %s, with %s.", lockFree, code(locks[0].Strategy), v.score(locks[0]))
}

// otherWinners owns up to the loads of a sweep under which another strategy clearly led.
func (v *view) otherWinners(winners []*result) string {
	others := where(v.races, func(c *race) bool {
		return len(c.ranked) > 0 && !slices.ContainsFunc(v.leaders(c.ranked), func(r *result) bool { return slices.Contains(strategiesOf(winners), r.Strategy) })
	})
	return when(len(others) > 0, "Under other conditions another safe strategy led: "+
		display.List(mapped(others, func(c *race) string { return named(v.leaders(c.ranked)) + inBrackets(c.conditions) }), 3)+".")
}
