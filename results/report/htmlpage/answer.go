package htmlpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// maxNamed is the most strategies that one sentence names.
const maxNamed = 5

// An answer is what the run showed. Alerts are reasons to doubt the whole of it;
// caveats qualify it.
type answer struct {
	Headline                 string
	Details, Alerts, Caveats []string
}

func named(rows []*results.Result) string {
	var names []string
	for _, g := range groupBy(rows, strategyOf) {
		names = append(names, code(g.key))
	}
	return list(names, maxNamed)
}

// agree picks the verb for the rows' strategies.
func agree(rows []*results.Result, one, many string) string {
	if len(groupBy(rows, strategyOf)) == 1 {
		return named(rows) + " " + one
	}
	return named(rows) + " " + many
}

func withVerdict(rows []*results.Result, v results.Verdict) []*results.Result {
	return filter(rows, func(r *results.Result) bool { return r.Verdict == v })
}

// alwaysSafe are the results of the strategies that were safe wherever they ran.
func (s *study) alwaysSafe(rows []*results.Result) []*results.Result {
	tainted := map[string]bool{}
	for _, r := range s.measured {
		tainted[r.Strategy] = tainted[r.Strategy] || r.Verdict != results.Safe
	}
	return filter(rows, func(r *results.Result) bool { return !tainted[r.Strategy] })
}

func (s *study) answer() answer {
	var a answer
	switch {
	case len(s.measured) == 0:
		a.Headline = "Nothing was measured."
	case s.Command == results.CommandFaults:
		a = s.faultAnswer()
	default:
		a = s.speedAnswer()
	}
	a.Details = nonEmpty(append(a.Details, s.damage(), s.coverage())...)
	if !s.Complete {
		a.Alerts = append(a.Alerts, "The run is incomplete: it was interrupted or could not finish, so trials may be missing.")
	}
	if embedded := filter(s.measured, func(r *results.Result) bool { return r.Embedded }); len(embedded) > 0 {
		a.Alerts = append(a.Alerts, cmp.Or(when(len(embedded) < len(s.measured), named(embedded)), "Everything")+
			" ran on the embedded stand-in for Redis. The verdicts hold, but the speeds are not Redis's.")
	}
	a.Caveats = nonEmpty(append(a.Caveats, s.requirement(), s.absentees(),
		when(len(withVerdict(s.measured, results.Safe)) > 0, "“Safe” means that nothing went wrong in this run. It is evidence, not proof."))...)
	return a
}

// damage says what was not safe, and by how much.
func (s *study) damage() string {
	var sentences []string
	if unsafe := withVerdict(s.measured, results.Unsafe); len(unsafe) > 0 {
		slices.SortStableFunc(unsafe, func(a, b *results.Result) int {
			return cmp.Or(cmp.Compare(orZero(b.Summary.Oversold), orZero(a.Summary.Oversold)), cmp.Compare(orZero(b.Summary.LostUpdates), orZero(a.Summary.LostUpdates)))
		})
		worst := unsafe[0]
		amount := cmp.Or(harm(worst.Summary), clip(results.WorstTrial(worst.Trials).Evidence, maxText))
		who := joined(", ", when(len(groupBy(unsafe, strategyOf)) > 1, code(worst.Strategy)), s.describe(sceneOf(worst)))
		sentences = append(sentences, agree(unsafe, "was", "were")+" unsafe"+
			when(amount != "", ": "+when(len(unsafe) > 1, "at worst ")+amount+when(who != "", " ("+who+")"))+".")
	}
	for _, v := range []struct {
		verdict results.Verdict
		deed    string
	}{
		{results.Stuck, "got stuck"},
		{results.Overlap, "let two hold the lock at once, with no harm to the data"},
		{results.Inconclusive, "had at least one inconclusive trial"},
	} {
		if rows := withVerdict(s.measured, v.verdict); len(rows) > 0 {
			faults := strings.Join(shortened(namesOf(rows, faultOf), 3), ", ")
			sentences = append(sentences, named(rows)+" "+v.deed+when(faults != "", " ("+faults+")")+".")
		}
	}
	return joined(" ", sentences...)
}

// coverage says what the run did not put the strategies through. With faults,
// that differs by strategy: see testedAgainst.
func (s *study) coverage() string {
	return when(len(s.measured) > 0 && len(namesOf(s.measured, faultOf)) == 0,
		"No fault was injected: pauses, crashes and failovers were not tested.")
}

// testedAgainst names the faults that a strategy met, and the run's others.
func (s *study) testedAgainst(strategy string) string {
	met := namesOf(filter(s.measured, func(r *results.Result) bool { return r.Strategy == strategy }), faultOf)
	if len(namesOf(s.measured, faultOf)) == 0 {
		return ""
	}
	if len(met) == 0 {
		return code(strategy) + " was tested against no fault."
	}
	isMet := map[string]bool{}
	for _, fault := range met {
		isMet[fault] = true
	}
	unmet := slices.DeleteFunc(slices.Clone(s.faults), func(fault string) bool { return isMet[fault] })
	return fmt.Sprintf("%s was tested against %s, and no other fault%s.", code(strategy), list(met, maxMatrixColumns),
		when(len(unmet) > 0, ": "+list(unmet, maxMatrixColumns)+" did not run on it"))
}

func (s *study) faultAnswer() answer {
	safe := groupBy(s.alwaysSafe(s.measured), strategyOf)
	var a answer
	var whole, partly []*results.Result
	for _, g := range safe {
		if len(namesOf(g.rows, faultOf)) == len(s.faults) {
			whole = append(whole, g.rows...)
		} else if partly = append(partly, g.rows...); len(a.Caveats) < maxNamed {
			a.Caveats = append(a.Caveats, s.testedAgainst(g.key))
		}
	}
	all := "all " + display.Count(len(s.faults), "fault")
	if len(s.faults) <= 2 {
		all = cmp.Or(list(s.faults, 2), "no fault")
	}
	// Overlap is the verdict of a fence that did its work.
	var unharmed []*results.Result
	for _, g := range groupBy(s.measured, strategyOf) {
		if worstFirst(g.rows)[0].Verdict == results.Overlap && len(namesOf(g.rows, faultOf)) == len(s.faults) {
			unharmed = append(unharmed, g.rows...)
		}
	}
	var claims []string
	if len(whole) > 0 {
		claims = append(claims, agree(whole, "was", "were")+" safe under "+all+".")
	}
	if len(unharmed) > 0 {
		claims = append(claims, named(unharmed)+" kept the data right under "+all+".")
	}
	if len(partly) > 0 {
		claims = append(claims, agree(partly, "was", "were")+" safe wherever tested, but not tested against every fault.")
	}
	if len(claims) == 0 {
		claims = []string{"No strategy was shown safe under " + all + "."}
		if len(groupBy(s.measured, strategyOf)) == 1 {
			held := len(namesOf(s.measured, faultOf)) - len(namesOf(filter(s.measured, func(r *results.Result) bool { return r.Verdict != results.Safe }), faultOf))
			claims[0] = fmt.Sprintf("%s was safe under %d of the %s that ran.", named(s.measured), held, display.Count(len(namesOf(s.measured, faultOf)), "fault"))
		}
	}
	a.Headline, a.Details = claims[0], claims[1:]
	a.Caveats = append(a.Caveats, "Only the faults in the matrix were tested, one at a time. Speed was not compared.")
	return a
}

// requirement says who met the gate. A search's answer already does.
func (s *study) requirement() string {
	if s.gate == nil || s.Command == results.CommandCapacity || len(s.measured) == 0 {
		return ""
	}
	missed := filter(s.measured, func(r *results.Result) bool { return len(s.gate.Misses(*r)) > 0 })
	text := "The requirement " + s.required()
	if len(missed) == 0 {
		return text + " was met by every result that ran."
	}
	return fmt.Sprintf("%s was missed by %s, in %d of %s. For %s: %s.", text, named(missed), len(missed), display.Count(len(s.measured), "result"),
		joined(", ", code(missed[0].Strategy), s.describe(sceneOf(missed[0]))), clip(s.gate.Misses(*missed[0])[0].Text, maxText))
}

func (s *study) required() string { return openCode + clip(s.Settings.Require, maxText) + closeCode }

// absentees are the strategies that never ran.
func (s *study) absentees() string {
	rows := slices.Clone(s.rows)
	for _, strategy := range s.Settings.Strategies { // an interrupted run may have no result for some
		rows = append(rows, &results.Result{Strategy: strategy})
	}
	present := map[string]bool{}
	for _, r := range s.measured {
		present[r.Strategy] = true
	}
	rows = filter(rows, func(r *results.Result) bool { return !present[r.Strategy] })
	return when(len(rows) > 0, "Not run, and so not compared: "+named(rows)+".")
}
