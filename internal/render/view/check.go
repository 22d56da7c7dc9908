package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

var statusTerms = document.Legend{
	term("kept", results.Safe, "No experiment broke the promise."),
	term("BROKEN", results.Broken, "An experiment broke the promise."),
	term("inconclusive", results.Inconclusive, "The promise could not be tested."),
	term(document.Absent, "", "The promise does not apply."),
	term("skipped", "", "It was not tested, for the reason that is given below."),
}

func statusCell(status results.Status) document.Cell {
	switch status {
	case results.StatusKept:
		return document.Cell{Text: string(status), Verdict: results.Safe}
	case results.StatusNotApplicable:
		return absent
	}
	return document.VerdictCell(results.Verdict(status))
}

// promiseMatrix sets locks against promises.
func (v *view) promiseMatrix() document.Table {
	var promises []string
	for _, r := range v.all {
		promises = append(promises, mapped(r.Promises, func(p results.Promise) string { return p.Name })...)
	}
	if promises = distinct(promises); len(promises) == 0 {
		promises = []string{"verdict"}
	}
	t := newMatrix(cmp.Or(when(v.isService(), "service"), "lock"), mapped(v.all, v.names.Name), promises, func(row, column int) document.Cell {
		r := v.all[row]
		cell := absent
		if i := slices.IndexFunc(r.Promises, func(p results.Promise) bool { return p.Name == promises[column] }); i >= 0 {
			cell = statusCell(r.Promises[i].Status)
		} else if len(r.Promises) == 0 {
			cell = VerdictCell(r)
		}
		cell.Link = when(cell.Verdict.WorseThan(results.Safe), v.explanation(r))
		return cell
	})
	t.Columns = append(t.Columns, numbers("experiments")...)
	for i, r := range v.all {
		t.Rows[i] = append(t.Rows[i], numberCell(new(float64(r.Experiments)), display.Exact))
	}
	return t
}

// brokenPromises has a finding for each way in which a lock broke one, and for
// each reason that kept some from the test.
func (v *view) brokenPromises(r *result) (all []finding) {
	for _, p := range r.Promises {
		for _, f := range p.Findings {
			// One finding can break several promises, and is told once.
			broken := mapped(where(r.Promises, func(other results.Promise) bool {
				return slices.ContainsFunc(other.Findings, func(g results.Finding) bool { return g.Experiment == f.Experiment && g.Evidence == f.Evidence })
			}), func(other results.Promise) string { return other.Name })
			if broken[0] != p.Name {
				continue
			}
			text := listed(broken, len(broken)) + when(len(broken) == 1, " is") + when(len(broken) > 1, " are") + " BROKEN. " + f.Evidence
			found := finding{result: r, shade: true, Item: document.Item{About: v.names.Name(r), Text: text, Sides: statements(f), Again: f.Again, Verdict: results.Broken}}
			if last := len(f.Events) - 1; last >= 0 {
				found.stories = []results.Violation{{Text: f.Experiment, AtMs: f.Events[last].AtMs, Events: f.Events}}
			}
			all = append(all, found)
		}
	}
	untested := where(r.Promises, func(p results.Promise) bool { return p.Status == results.StatusInconclusive })
	for _, same := range grouped(untested, func(p results.Promise) string { return p.Reason }) {
		names := strings.Join(mapped(same, func(p results.Promise) string { return p.Name }), ", ")
		all = append(all, finding{result: r, Item: document.Item{
			About: v.names.Name(r), Text: display.Join(": ", names+" could not be tested, and so "+when(len(same) == 1, "is")+when(len(same) > 1, "are")+" inconclusive", same[0].Reason), Verdict: results.Inconclusive,
		}})
	}
	return all
}

func (v *view) checkAnswer() document.Answer {
	var claims []string
	broken := withVerdict(v.measured, results.Broken)
	for _, r := range broken[:min(len(broken), maxNamed)] {
		promises := where(r.Promises, func(p results.Promise) bool { return p.Status == results.StatusBroken })
		claims = append(claims, code(r.Strategy)+" broke the promise"+when(len(promises) > 1, "s")+" of "+listed(mapped(promises, func(p results.Promise) string { return p.Name }), 8)+".")
	}
	if len(broken) > 1 {
		claims = slices.Insert(claims, 0, named(broken)+" broke promises.")
	}
	if void := withVerdict(v.measured, results.Inconclusive); len(void) > 0 {
		claims = append(claims, "The check of "+named(void)+" is inconclusive.")
	}
	if sound := withVerdict(v.measured, results.Safe); len(sound) > 0 {
		claims = append(claims, named(sound)+" kept every promise that was checked.")
	}
	if len(claims) == 0 {
		return document.Answer{Headline: "No promise was checked."}
	}
	return document.Answer{Headline: claims[0], Details: claims[1:]}
}
