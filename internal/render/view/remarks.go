package view

import (
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// eachResult lists what there is to say of each result.
func (v *view) eachResult(title string, say func(*result) string) document.List {
	list := document.List{Title: title}
	for _, r := range v.measured {
		if text := say(r); text != "" {
			list.Items = append(list.Items, document.Item{About: v.names.Name(r), Text: text})
		}
	}
	return list
}

// unbroken is for a list whose lines people search for.
func unbroken(list document.List) document.List {
	list.Unbroken = true
	return list
}

// remarks says each text once, with the results that it concerns.
func (v *view) remarks(title string, rows []*result, texts func(*result) []string) document.List {
	var all []string
	concerned := map[string][]*result{}
	totals := map[string]int{}
	for _, r := range rows {
		totals[r.Strategy]++
		for _, text := range distinct(texts(r)) {
			all = append(all, text)
			concerned[text] = append(concerned[text], r)
		}
	}
	// A strategy's name stands alone where all of its results are meant.
	brief := func(same []*result) string {
		conditions := display.Shortened(distinct(mapped(same, v.names.Conditions)), 12)
		which := strings.Join(conditions, either(len(v.keyColumns()) > 2, "; ", ", "))
		return same[0].Strategy + when(len(same) < totals[same[0].Strategy], inBrackets(which))
	}
	return document.List{Title: title, Items: mapped(distinct(all), func(text string) document.Item {
		names := mapped(grouped(concerned[text], strategyOf), brief)
		return document.Item{About: when(len(v.all) > 1, commas(names)), Text: text}
	})}
}

// caveats are what was not understood, not tested or warned of.
func (v *view) caveats() block {
	return group(
		v.remarks("Replies that matched no pattern or status", v.measured, unmatched),
		v.remarks("Skipped, and so not tested", v.all, func(r *result) []string {
			return []string{when(!gate.DoesNotApply(r), r.Skipped)}
		}),
		v.remarks("Not applicable", v.all, func(r *result) []string {
			return []string{when(gate.DoesNotApply(r), r.Skipped)}
		}),
		v.warnings())
}

func (v *view) warnings() document.List {
	list := v.remarks("Warnings", v.measured, func(r *result) []string {
		return append(without(r.Warnings, v.Warnings...), commonErrors(r)...)
	})
	list.Items = append(document.Items(distinct(v.Warnings)...), list.Items...)
	return list
}

// commonErrors name why attempts failed, unless a fault was meant to make them or a warning has.
func commonErrors(r *result) []string {
	counts := results.WorstTrial(r.SummaryTrials()).Errors
	texts := where(slices.Sorted(maps.Keys(counts)), func(text string) bool {
		return r.Fault == "" && !strings.Contains(strings.Join(r.Warnings, "\n"), text)
	})
	texts = sortedBy(texts, func(text string) int64 { return -counts[text] })
	return mapped(first(3, texts), func(text string) string {
		return display.Count(counts[text], "attempt") + " ended in an error: " + text
	})
}

// unmatched has a service's replies that meant nothing to lockbench, by status.
func unmatched(r *result) []string {
	all := flat(r.Trials, func(t trial) []results.Unmatched { return t.Unmatched })
	kind := func(u results.Unmatched) string { return whole(u.Status) + fill(" to the step '%s'", u.Step) }
	return mapped(grouped(all, kind), func(same []results.Unmatched) string {
		var n int64
		for _, u := range same {
			n += u.Count
		}
		return display.Count(n, "reply") + " with status " + kind(same[0]) + fill(", such as: %s", same[0].Sample)
	})
}

// tally counts the gate's cells aloud, those that cannot apply among them.
func (v *view) tally() document.Paragraph {
	what := either(v.Settings.Require == "", "Expectations", "Requirements"+inBrackets(v.Settings.Require))
	return document.Paragraph{when(v.cells.Tally() != "", what+": "+v.cells.Tally()+".")}
}

const shownCulprits = 5

// culprits names the buyers behind an unsafe service's violations.
func (v *view) culprits() document.List {
	return unbroken(v.remarks("Buyers to search for in the service's logs", v.measured, func(r *result) []string {
		shown, note := display.FirstOf(worstTrial(r).Culprits, shownCulprits, `"culprits"`)
		return append(mapped(shown, func(c results.Culprit) string { return c.Text }), note)
	}))
}

// counting tells how far a service's counts were put to the test.
func (v *view) counting() document.Aside {
	var watched []float64
	var uncontested, uncounted bool
	for _, t := range flat(v.measured, (*result).SummaryTrials) {
		safe := t.Verdict == results.Safe
		if t.CountsWatchedMs != nil {
			watched = append(watched, *t.CountsWatchedMs)
			uncontested = uncontested || safe && t.Outcomes.SoldOut == 0 && orZero(t.StockLeft) > 0
		}
		// A run saved by an earlier release has no evidence that says so.
		uncounted = uncounted || v.service && safe && t.Evidence == "" && t.LostOrders == nil && t.StockLeft == nil
	}
	return document.Aside{sentences(
		fill("The service's counts were watched for %s after the sale.", span(watched, display.Ms)),
		when(uncounted, "Only the service's replies were checked, and not its orders or its stock."),
		when(uncontested, "The stock did not run out, so the last unit was not contested. "+
			"To test that, run a rush with more buyers than units."))}
}
