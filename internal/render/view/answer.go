package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// maxNamed is the most strategies that one sentence names.
const maxNamed = 5

func name(text string) string { return display.Clip(text, display.MaxName) }

func quoted(text string) string { return display.Clip(text, display.MaxText) }

func code(text string) string { return document.Name(name(text)) }

func listed(names []string, limit int) string { return display.List(mapped(names, name), limit) }

func named(rows []*result) string { return display.List(mapped(strategiesOf(rows), code), maxNamed) }

func was[T any](subjects []T) string {
	if len(subjects) == 1 {
		return "was"
	}
	return "were"
}

func namedWas(rows []*result) string { return named(rows) + " " + was(strategiesOf(rows)) }

func inBrackets(text string) string { return when(text != "", " ("+quoted(text)+")") }

// answer is what the run showed.
func (v *view) answer() (a document.Answer) {
	switch {
	case len(v.measured) == 0:
		a.Headline = "Nothing was measured."
	case v.Command == results.CommandCheck:
		a = v.checkAnswer()
	case v.Command == results.CommandFaults:
		a = v.faultAnswer()
	case v.hasTarget():
		a = v.targetAnswer()
	default:
		a = v.speedAnswer()
	}
	a.Details = nonEmpty(append(a.Details, v.absentees()...)...)
	a.Alerts = nonEmpty(append(a.Alerts, when(!v.Complete, "The run is incomplete, so trials may be missing."),
		when(slices.ContainsFunc(v.measured, func(r *result) bool { return r.Embedded }) && v.compares(), "The timings of the embedded Redis are not those of a real server."))...)
	return a
}

// absentees names the strategies without any verdict. An interrupted run may not even have a result for them.
func (v *view) absentees() []string {
	ran := strategiesOf(v.measured)
	var untested, unaffected []string
	for _, strategy := range distinct(slices.Concat(ran, mapped(v.all, strategyOf), v.Settings.Strategies))[len(ran):] {
		if own := where(v.all, func(r *result) bool { return r.Strategy == strategy }); len(own) > 0 && len(where(own, gate.DoesNotApply)) == len(own) {
			unaffected = append(unaffected, code(strategy))
		} else {
			untested = append(untested, code(strategy))
		}
	}
	return []string{
		when(len(untested) > 0, "Nothing is known of "+display.List(untested, maxNamed)+", which "+was(untested)+" not tested."),
		when(len(unaffected) > 0, "This failure does not apply to "+display.List(unaffected, maxNamed)+"."),
	}
}

// damage names the strategies that were not safe, each under its worst verdict.
func (v *view) damage() (sentences []string) {
	if v.Command == results.CommandCheck || !v.compares() && len(v.all) == 1 {
		return nil // the headline has said it
	}
	worst := mapped(grouped(v.measured, strategyOf), worstOf)
	for _, kind := range []struct {
		verdict results.Verdict
		deed    string
	}{
		{results.Unsafe, "had at least one unsafe trial"},
		{results.Stuck, "got stuck"},
		{results.Overlap, "let two buyers hold the lock at once, with no harm to the data"},
		{results.Inconclusive, "had at least one inconclusive trial"},
	} {
		if rows := withVerdict(worst, kind.verdict); len(rows) > 0 {
			sentences = append(sentences, named(rows)+" "+kind.deed+".")
		}
	}
	return sentences
}

// testedAgainst names the faults that a strategy met, and the run's others.
func (v *view) testedAgainst(strategy string) string {
	met := faultsOf(where(v.measured, func(r *result) bool { return r.Strategy == strategy }))
	if len(met) == 0 {
		return when(len(faultsOf(v.measured)) > 0, code(strategy)+" was tested against no fault.")
	}
	spared, untested := v.sparedFaults(strategy), v.untestedFaults(strategy)
	return fmt.Sprintf("%s was tested against %s, and no other fault.", code(strategy), listed(met, 16)) +
		when(len(untested) > 0, " It was not tested against "+listed(untested, 16)+".") +
		when(len(spared) > 0, " It has no part that "+listed(spared, 16)+" could strike.")
}

// sparedFaults are those that do not apply to a strategy.
func (v *view) sparedFaults(strategy string) []string {
	return faultsOf(where(v.all, func(r *result) bool { return r.Strategy == strategy && gate.DoesNotApply(r) }))
}

func (v *view) untestedFaults(strategy string) []string {
	known := append(faultsOf(where(v.measured, func(r *result) bool { return r.Strategy == strategy })), v.sparedFaults(strategy)...)
	return where(v.faults, func(fault string) bool { return !slices.Contains(known, fault) })
}

// faultAnswer ranks no strategy above another for having more parts that a fault can strike.
func (v *view) faultAnswer() document.Answer {
	var sound, partly []*result
	var gaps []string
	for _, rows := range grouped(v.measured, strategyOf) {
		if worstOf(rows).Verdict.WorseThan(results.Overlap) { // an overlap is a fence that did its work
			continue
		}
		if len(v.untestedFaults(rows[0].Strategy)) > 0 {
			partly = append(partly, rows...)
		} else {
			sound = append(sound, rows...)
		}
		if len(faultsOf(rows)) < len(v.faults) && len(gaps) < maxNamed {
			gaps = append(gaps, v.testedAgainst(rows[0].Strategy))
		}
	}
	all := "all " + display.Count(len(v.faults), "fault")
	if len(v.faults) <= 2 {
		all = cmp.Or(listed(v.faults, 2), "no fault")
	}
	none := "No strategy was shown to be safe under " + all + "."
	if ran := len(faultsOf(v.measured)); len(strategiesOf(v.measured)) == 1 {
		failed := faultsOf(where(v.measured, func(r *result) bool { return r.Verdict != results.Safe }))
		none = fmt.Sprintf("%s was safe under %d of the %s that ran.", named(v.measured), ran-len(failed), display.Count(ran, "fault"))
	}
	if slices.ContainsFunc(grouped(sound, strategyOf), func(rows []*result) bool { return len(faultsOf(rows)) < len(v.faults) }) {
		all = "every fault that applies"
	}
	claims := nonEmpty(
		when(len(sound) > 0, heldUp(sound)+" under "+all+"."),
		when(len(partly) > 0, heldUp(partly)+" so far, but some faults were not tested."),
		when(len(sound)+len(partly) == 0, none))
	return document.Answer{Headline: claims[0], Details: append(claims[1:], gaps...)}
}

func heldUp(rows []*result) string {
	if len(withVerdict(rows, results.Safe)) == len(rows) {
		return namedWas(rows) + " safe"
	}
	return named(rows) + " kept the data right"
}
