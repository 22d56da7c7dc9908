package view

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// injectsFailures includes a check, which holds requests back.
func (e experiment) injectsFailures() bool {
	return e.ranking == nil || e.names.Faults || e.Settings.During != ""
}

// metEverything tells whether a strategy passed, and was tested wherever that matters.
func (p plan) metEverything(strategy string) bool {
	passed := false
	for _, e := range p.experiments {
		cells := e.cellsOf(strategy)
		outcome := p.outcome(e, strategy)
		matters := e.cells.Tally() != "" || e.injectsFailures()
		untested := outcome == untestedTerm.Cell || has(cells, gate.Cell.Untested) ||
			outcome == leftOutTerm.Cell && matters
		if untested || outcome == missedTerm.Cell {
			return false
		}
		passed = passed || cells.Count(gate.Passed) > 0
	}
	return passed
}

// weakIn has the experiments in which a strategy was not safe, whatever was required.
func (p plan) weakIn(strategy string) []experiment {
	return where(p.experiments, func(e experiment) bool {
		return has(e.cellsOf(strategy), func(c gate.Cell) bool {
			// A search ends beyond its answer, where a step may well be stuck or inconclusive.
			return isWeak(c) && (e.Command != results.CommandCapacity || c.Found == string(results.Unsafe))
		})
	})
}

func quoted(experiments ...experiment) string {
	return display.List(mapped(experiments, func(e experiment) string { return `"` + name(e.name) + `"` }), maxNamed)
}

func (p plan) answer() (a document.Answer) {
	met := where(p.strategies, p.metEverything)
	sound := where(met, func(strategy string) bool {
		return len(except(p.weakIn(strategy), experiment.injectsFailures)) == 0
	})
	chosen := met
	switch {
	case !p.Complete:
		return document.Answer{
			Headline: "The plan has no answer, because it was interrupted or an experiment could not finish.",
		}
	case p.cells.Tally() == "":
		a.Headline = "The plan requires and expects nothing, so it only reports verdicts."
	case len(p.barred) == len(p.strategies) && !has(p.cells, gate.Cell.Untested):
		a.Headline = "No " + p.noun + " met every requirement of the plan."
	case len(met) == 0:
		a.Headline = "No " + p.noun + " was shown to meet every requirement of the plan."
	case len(sound) == 0 || len(p.strategies) == 1:
		a.Headline = coded(met) + " met every requirement of the plan."
	default:
		chosen, a = p.choose(met, sound)
	}
	a.Alerts = nonEmpty(when(has(p.measured, gate.WasBusy), busyMachine))
	for _, strategy := range first(maxNamed, chosen) {
		weak := p.weakIn(strategy)
		if len(weak) > 0 {
			a.Alerts = append(a.Alerts, code(strategy)+" was not safe in "+quoted(weak...)+", which the plan allows.")
		}
	}
	return a
}

// choose takes, of the strategies that met every requirement, those that failures
// harmed in the fewest experiments, and of those the one that no other clearly outran.
func (p plan) choose(met, sound []string) (chosen []string, a document.Answer) {
	weakness := func(strategy string) int { return len(p.weakIn(strategy)) }
	fewest := slices.Min(mapped(sound, weakness))
	safest := where(sound, func(strategy string) bool { return weakness(strategy) == fewest })
	reasons := []string{
		coded(met) + when(len(met) == 1, " alone") + " met every requirement of the plan",
		when(len(safest) < len(met), coded(safest)+" stayed safe in the most experiments"),
	}
	chosen = safest
	for _, e := range p.experiments {
		if !e.compares() || e.injectsFailures() {
			continue
		}
		ranked := orZero(e.decisive()).ranked
		rivals := where(ranked, func(r *result) bool { return slices.Contains(safest, r.Strategy) })
		leaders := e.leaders(rivals)
		ahead := strategiesOf(leaders)
		behind := without(safest, ahead...)
		if len(behind) > 0 && len(ahead) > 0 {
			chosen = without(chosen, behind...)
			reasons = append(reasons, fmt.Sprintf("%s %s clearly ahead in %s, with %s",
				coded(ahead), was(ahead), quoted(e), e.ranking.score(leaders[0])))
		}
	}
	a.Details = []string{display.Join("; ", reasons...) + "."}
	switch len(chosen) {
	case 0:
		a.Headline = "There is no single design to choose: each was outrun in some experiment."
		return safest, a
	case 1:
		a.Headline = "The design to choose is " + coded(chosen) + "."
	default:
		a.Headline = "The figures cannot decide between " + coded(chosen) +
			", so choose the one that is simplest for you."
	}
	return chosen, a
}
