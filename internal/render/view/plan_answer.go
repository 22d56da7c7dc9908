package view

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A record is how one strategy did in a plan. Its lists name experiments.
type record struct {
	strategy                  string
	passed                    bool
	missed, untested, leftOut []string
	// weak has a cell for each in which it was unsafe, stuck or inconclusive, whatever was required.
	weak []gate.Cell
	// unsafeUnstruck means that it went wrong even without a failure.
	unsafeUnstruck bool
}

func (p *plan) record(strategy string) record {
	r := record{strategy: strategy}
	for _, v := range p.views {
		cells := v.cellsOf(strategy)
		r.passed = r.passed || cells.Count(gate.Passed) > 0
		switch outcome := p.outcome(v, strategy); {
		case outcome == missedTerm.Cell:
			r.missed = append(r.missed, v.experiment)
		case outcome == untestedTerm.Cell, slices.ContainsFunc(cells, gate.Cell.Untested):
			r.untested = append(r.untested, v.experiment)
		case outcome == leftOutTerm.Cell && (v.cells.Tally() != "" || v.injectsFailures()):
			r.leftOut = append(r.leftOut, v.experiment)
		}
		// A search ends beyond its answer, where a step may well be stuck or inconclusive.
		if weak := where(cells, func(c gate.Cell) bool { return isWeak(c) && (!v.isSearch() || c.Found == string(results.Unsafe)) }); len(weak) > 0 {
			r.weak = append(r.weak, slices.MinFunc(weak, func(a, b gate.Cell) int { return worseFirst(results.Verdict(a.Found), results.Verdict(b.Found)) }))
			r.unsafeUnstruck = r.unsafeUnstruck || !v.injectsFailures()
		}
	}
	return r
}

func (v *view) injectsFailures() bool {
	return v.Settings.During != "" || v.names.Faults || v.Command == results.CommandCheck
}

func (r record) metEverything() bool {
	return r.passed && len(r.missed)+len(r.untested)+len(r.leftOut) == 0
}

// shortfall says what keeps a strategy, or several with the same record, from having
// met every requirement.
func (r record) shortfall(was string) string {
	return display.Join(", and ",
		when(len(r.missed) > 0, "missed the requirements of "+quotedNames(r.missed...)),
		when(len(r.untested) > 0, was+" not tested in "+quotedNames(r.untested...)),
		when(len(r.leftOut) > 0, was+" left out of "+quotedNames(r.leftOut...)))
}

func namesOf(records []record) string {
	return display.List(mapped(records, func(r record) string { return code(r.strategy) }), 2*maxNamed)
}

func (p *plan) answer() document.Answer {
	records := mapped(p.strategies, p.record)
	switch {
	case !p.Complete:
		return document.Answer{Headline: "The plan has no answer, because it was interrupted or an experiment could not finish."}
	case p.cells.Tally() == "":
		return document.Answer{Headline: "The plan requires and expects nothing, so it only reports verdicts."}
	}
	a := document.Answer{Headline: "No strategy met every requirement of the plan."}
	met := where(records, record.metEverything)
	switch sound := where(met, func(r record) bool { return !r.unsafeUnstruck }); {
	case len(sound) > 0 && len(records) > 1:
		a = p.choose(met, sound)
	case len(met) > 0:
		a.Headline = namesOf(met) + " met every requirement of the plan."
		a.Alerts = mapped(met, record.weakness)
	case slices.ContainsFunc(records, func(r record) bool { return len(r.missed) == 0 }):
		a.Headline = "No strategy was shown to meet every requirement of the plan."
	}
	for _, same := range grouped(records, func(r record) string { return r.shortfall("") }) {
		shortfall := same[0].shortfall(was(same))
		a.Details = append(a.Details, when(shortfall != "", namesOf(same)+" "+shortfall+"."))
	}
	a.Details, a.Alerts = nonEmpty(a.Details...), nonEmpty(a.Alerts...)
	return a
}

func (r record) weakness() string {
	verdicts := mapped(grouped(r.weak, func(c gate.Cell) string { return c.Found }), func(same []gate.Cell) string {
		return same[0].Found + " in " + quotedNames(mapped(same, func(c gate.Cell) string { return c.Experiment })...)
	})
	return when(len(verdicts) > 0, code(r.strategy)+" was "+display.List(verdicts, len(verdicts))+", where the plan does not require it to be safe.")
}

// choose takes, of the strategies that met every requirement, those that failures
// harmed in the fewest experiments, and of those the one that no other clearly outran.
func (p *plan) choose(met, sound []record) document.Answer {
	fewest := slices.Min(mapped(sound, func(r record) int { return len(r.weak) }))
	safest := where(sound, func(r record) bool { return len(r.weak) == fewest })
	a := document.Answer{Details: []string{
		namesOf(met) + when(len(met) == 1, " alone") + " met every requirement of the plan.",
		when(len(safest) < len(met), "Of these, "+namesOf(safest)+" stayed safe in the most experiments."),
	}}
	outrun := map[string]bool{}
	for _, v := range where(p.views, func(v *view) bool { return v.compares() && !v.injectsFailures() && v.decisive() != nil }) {
		rivals := where(v.decisive().ranked, func(r *result) bool {
			return slices.ContainsFunc(safest, func(s record) bool { return s.strategy == r.Strategy })
		})
		if len(rivals) == 0 {
			continue
		}
		leaders := v.leaders(rivals)
		behind := where(safest, func(s record) bool { return !slices.Contains(strategiesOf(leaders), s.strategy) })
		for _, r := range behind {
			outrun[r.strategy] = true
		}
		a.Details = append(a.Details, when(len(behind) > 0,
			"In "+quotedNames(v.experiment)+", "+namedWas(leaders)+" clearly ahead of "+namesOf(behind)+", with "+v.score(leaders[0])+"."))
	}
	chosen := where(safest, func(r record) bool { return !outrun[r.strategy] })
	switch len(chosen) {
	case 0:
		a.Headline, chosen = "There is no single design to choose: each was outrun in some experiment.", safest
	case 1:
		a.Headline = "The design to choose is " + namesOf(chosen) + "."
	default:
		a.Headline = "The figures cannot decide between " + namesOf(chosen) + ", so choose the one that is simplest for you."
	}
	for _, v := range where(p.views, (*view).hasTarget) {
		own := where(v.measured, func(r *result) bool {
			return slices.ContainsFunc(chosen, func(c record) bool { return c.strategy == r.Strategy })
		})
		a.Details = append(a.Details, mapped(own[:min(len(own), maxNamed)], v.targetSentence)...)
	}
	a.Alerts = mapped(chosen, record.weakness)
	return a
}
