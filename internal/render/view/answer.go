package view

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// maxNamed is the most strategies that one sentence names.
const maxNamed = 5

func name(text string) string { return display.Clip(text, display.MaxName) }

func code(text string) string { return document.Name(name(text)) }

func listed(names []string, limit int) string { return display.List(mapped(names, name), limit) }

func coded(strategies []string) string { return display.List(mapped(strategies, code), maxNamed) }

func named(rows []*result) string { return coded(strategiesOf(rows)) }

func was(subjects []string) string { return either(len(subjects) == 1, " was", " were") }

func inBrackets(text string) string {
	return when(text != "", " ("+display.Clip(text, display.MaxText)+")")
}

// answerWithDoubts is what the run showed, and what it did not.
func (v *view) answerWithDoubts() document.Answer {
	a := document.Answer{Headline: "Nothing was measured."}
	if len(v.measured) > 0 {
		a = v.command.answer()
	}
	// An interrupted run may not even have a result for a strategy.
	missing := without(distinct(append(strategiesOf(v.all), v.Settings.Strategies...)), strategiesOf(v.measured))
	affected := strategiesOf(where(v.all, func(r *result) bool { return !gate.DoesNotApply(r) }))
	spared := without(strategiesOf(v.all), affected)
	untested := without(missing, spared)
	a.Details = nonEmpty(append(a.Details,
		when(len(untested) > 0, "Nothing is known of "+coded(untested)+", which"+was(untested)+" not tested."),
		when(len(spared) > 0, "This failure does not apply to "+coded(spared)+"."))...)
	a.Alerts = distinct(append(a.Alerts,
		when(!v.Complete, "The run is incomplete, so trials may be missing."),
		when(v.compares() && has(v.measured, isEmbedded),
			"The timings of the embedded Redis are not those of a real server.")))
	return a
}

// damage names the strategies that were not safe everywhere.
func (v *view) damage() string {
	weak := strategiesOf(where(v.measured, func(r *result) bool { return r.Verdict != results.Safe }))
	return when(v.compares() && len(weak) > 0, "These were not safe in every trial: "+coded(weak)+".")
}

// answer names the winner under the heaviest load, if there is one.
func (v *view) answer() document.Answer {
	c := v.decisive()
	if c == nil {
		return document.Answer{Headline: v.ranking.noWinner()}
	}
	leaders := v.leaders(c.ranked)
	best := leaders[0]
	under := inBrackets(c.conditions)
	a := document.Answer{Headline: code(best.Strategy) + v.ranking.claim(c) + v.ranking.score(best) + under + "."}
	switch {
	case len(leaders) > 1:
		a.Headline = "There is no clear winner" + under + ": the figures cannot tell " + named(leaders) + " apart."
		for _, r := range first(maxNamed, leaders) {
			a.Details = append(a.Details, code(r.Strategy)+" was safe, with "+v.ranking.score(r)+".")
		}
		a.Details = append(a.Details, v.ranking.certainty(best, leaders[1]))
	case len(c.ranked) > 1:
		rival := c.ranked[1]
		next := code(rival.Strategy) + " came next, with " + v.ranking.score(rival) + "."
		a.Details = append(a.Details, display.Join(" ", next, v.ranking.certainty(best, rival)))
	}
	a.Details = append(a.Details, v.otherWinners(leaders), v.damage())
	for _, r := range first(maxNamed, leaders) {
		a.Details = append(a.Details, v.testedAgainst(r.Strategy))
		a.Alerts = append(a.Alerts, v.ranking.doubts(r)...)
	}
	return a
}

// otherWinners owns up to the loads of a sweep under which another strategy clearly led.
func (v *view) otherWinners(winners []*result) string {
	var others []string
	for _, c := range v.races {
		leaders := strategiesOf(v.leaders(c.ranked))
		if len(leaders) > 0 && slices.Equal(leaders, without(leaders, strategiesOf(winners))) {
			others = append(others, coded(leaders)+inBrackets(c.conditions))
		}
	}
	return when(len(others) > 0, "Under other conditions another safe "+v.noun+" led: "+display.List(others, 3)+".")
}

// requirements are what kept a safe result from winning.
func (v *view) requirements() string {
	return either(len(v.barred) > 0, "the plan's requirements", "the requirements")
}

// nobody begins a sentence on what no strategy did.
func (v *view) nobody(did, aloneDidNot string) string {
	return either(v.compares(), "No "+did, named(v.measured)+" "+aloneDidNot)
}
