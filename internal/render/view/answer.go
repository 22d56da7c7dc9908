package view

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
)

// answerWithDoubts is what the run showed, and what it did not.
func (v *view) answerWithDoubts() document.Answer {
	a := document.Answer{Headline: "Nothing was measured."}
	if len(v.measured) > 0 {
		a = v.command.answer()
	}
	// An interrupted run may not even have a result for a strategy.
	asked := distinct(append(strategiesOf(v.all), v.Settings.Strategies...))
	spared := without(strategiesOf(v.all), strategiesOf(except(v.all, gate.DoesNotApply))...)
	untested := without(asked, append(strategiesOf(v.measured), spared...)...)
	a.Details = nonEmpty(append(a.Details,
		fill("Nothing is known of %s, which "+was(untested)+" not tested.", coded(untested)),
		fill("This failure does not apply to %s.", coded(spared)))...)
	a.Alerts = distinct(append(a.Alerts,
		when(!v.Complete, "The run is incomplete, so trials may be missing."),
		when(v.compares() && has(v.measured, isEmbedded),
			"The timings of the embedded Redis are not those of a real server.")))
	return a
}

// answer names the winner under the heaviest load, if there is one.
func (v *view) answer() (a document.Answer) {
	c := v.decisive()
	if c == nil {
		a.Headline = v.ranking.noWinner()
		if has(v.measured, v.ranking.canWin) {
			a.Headline = v.nobody("met ", "did not meet ") + v.requirements() + "."
		}
		return a
	}
	leaders := v.leaders(c.ranked)
	best := leaders[0]
	under := inBrackets(c.conditions)
	a.Headline = code(best.Strategy) + v.ranking.claim(c) + v.ranking.score(best) + under + "."
	switch {
	case len(leaders) > 1:
		a.Headline = fmt.Sprintf("There is no clear winner%s: the figures cannot tell %s apart.", under, named(leaders))
		for _, r := range first(maxNamed, leaders) {
			a.Details = append(a.Details, code(r.Strategy)+" was safe, with "+v.ranking.score(r)+".")
		}
		a.Details = append(a.Details, v.ranking.certainty(best, leaders[1]))
	case len(c.ranked) > 1:
		rival := c.ranked[1]
		next := code(rival.Strategy) + " came next, with " + v.ranking.score(rival) + "."
		a.Details = []string{sentences(next, v.ranking.certainty(best, rival))}
	}
	weak := fill("These were not safe in every trial: %s.", named(except(v.measured, isSafe)))
	a.Details = append(a.Details, v.otherWinners(leaders), when(v.compares(), weak))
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
		if len(leaders) > 0 && slices.Equal(leaders, without(leaders, strategiesOf(winners)...)) {
			others = append(others, coded(leaders)+inBrackets(c.conditions))
		}
	}
	return fill("Under other conditions another safe "+v.noun+" led: %s.", display.List(others, 3))
}

// requirements are what kept a safe result from winning.
func (v *view) requirements() string {
	return either(len(v.barred) > 0, "the plan's requirements", "the requirements")
}

// nobody begins a sentence on what no safe strategy did.
func (v *view) nobody(did, aloneDidNot string) string {
	return either(v.compares(), "No safe "+v.noun+" "+did, named(v.measured)+" "+aloneDidNot)
}
