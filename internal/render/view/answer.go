package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

func namedWas(rows []*result) string {
	if len(strategiesOf(rows)) == 1 {
		return named(rows) + " was"
	}
	return named(rows) + " were"
}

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
	default:
		a = v.speedAnswer()
	}
	ran := strategiesOf(v.measured)
	// An interrupted run may have no result for some.
	absentees := distinct(slices.Concat(ran, mapped(v.all, strategyOf), v.Settings.Strategies))[len(ran):]
	a.Details = nonEmpty(append(a.Details, when(len(absentees) > 0, "Not run, and so not compared: "+display.List(mapped(absentees, code), maxNamed)+"."))...)
	a.Alerts = nonEmpty(append(a.Alerts, when(!v.Complete, "The run is incomplete, so trials may be missing."),
		when(slices.ContainsFunc(v.measured, func(r *result) bool { return r.Embedded }) && v.compares(), "The speeds on the embedded stand-in are not Redis's."))...)
	return a
}

// damage says what was not safe, and by how much.
func (v *view) damage() string {
	var sentences []string
	if unsafe := withVerdict(v.measured, results.Unsafe); len(unsafe) > 0 {
		worst := slices.MaxFunc(unsafe, func(a, b *result) int {
			return cmp.Or(cmp.Compare(orZero(a.Summary.Oversold), orZero(b.Summary.Oversold)), cmp.Compare(orZero(a.Summary.LostUpdates), orZero(b.Summary.LostUpdates)))
		})
		some := func(n *int64, noun string) string { return when(orZero(n) != 0, display.Count(orZero(n), noun)) }
		s := worst.Summary
		amount := cmp.Or(display.Join(", ", when(orZero(s.Oversold) != 0, whole(orZero(s.Oversold))+" oversold"),
			some(s.LostUpdates, "lost update"), some(s.Duplicates, "duplicate order"), some(s.LostOrders, "lost order")), quoted(gate.Evidence(worst)))
		sentences = append(sentences, namedWas(unsafe)+" unsafe"+when(amount != "", ": "+when(len(unsafe) > 1, "at worst ")+amount+
			inBrackets(display.Join(", ", when(len(strategiesOf(unsafe)) > 1, worst.Strategy), v.names.Conditions(worst))))+".")
	}
	for _, other := range []struct {
		verdict results.Verdict
		deed    string
	}{
		{results.Stuck, "got stuck"},
		{results.Overlap, "let two hold the lock at once, with no harm to the data"},
		{results.Inconclusive, "had at least one inconclusive trial"},
	} {
		if rows := withVerdict(v.measured, other.verdict); len(rows) > 0 && v.Command != results.CommandCheck {
			sentences = append(sentences, named(rows)+" "+other.deed+inBrackets(strings.Join(display.Shortened(faultsOf(rows), 3), ", "))+".")
		}
	}
	return strings.Join(sentences, " ")
}

// testedAgainst names the faults that a strategy met, and the run's others.
func (v *view) testedAgainst(strategy string) string {
	met := faultsOf(where(v.measured, func(r *result) bool { return r.Strategy == strategy }))
	if len(met) == 0 {
		return when(len(faultsOf(v.measured)) > 0, code(strategy)+" was tested against no fault.")
	}
	unmet := distinct(slices.Concat(met, v.faults))[len(met):]
	return fmt.Sprintf("%s was tested against %s, and no other fault%s.", code(strategy), listed(met, 16), when(len(unmet) > 0, ": "+listed(unmet, 16)+" did not run on it"))
}

func (v *view) faultAnswer() document.Answer {
	var safe, partly, unharmed []*result
	var gaps []string
	for _, rows := range grouped(v.measured, strategyOf) {
		switch worst, metAll := worstOf(rows).Verdict, len(faultsOf(rows)) == len(v.faults); {
		case worst == results.Safe && metAll:
			safe = append(safe, rows...)
		case worst == results.Overlap && metAll: // the verdict of a fence that did its work
			unharmed = append(unharmed, rows...)
		case worst == results.Safe:
			if partly = append(partly, rows...); len(gaps) < maxNamed {
				gaps = append(gaps, v.testedAgainst(rows[0].Strategy))
			}
		}
	}
	all := "all " + display.Count(len(v.faults), "fault")
	if len(v.faults) <= 2 {
		all = cmp.Or(listed(v.faults, 2), "no fault")
	}
	none := "No strategy was shown safe under " + all + "."
	if ran := len(faultsOf(v.measured)); len(strategiesOf(v.measured)) == 1 {
		failed := faultsOf(where(v.measured, func(r *result) bool { return r.Verdict != results.Safe }))
		none = fmt.Sprintf("%s was safe under %d of the %s that ran.", named(v.measured), ran-len(failed), display.Count(ran, "fault"))
	}
	claims := nonEmpty(
		when(len(safe) > 0, namedWas(safe)+" safe under "+all+"."),
		when(len(unharmed) > 0, named(unharmed)+" kept the data right under "+all+"."),
		when(len(partly) > 0, namedWas(partly)+" safe wherever tested, but not tested against every fault."),
		when(len(safe)+len(unharmed)+len(partly) == 0, none))
	return document.Answer{Headline: claims[0], Details: append(claims[1:], gaps...)}
}
