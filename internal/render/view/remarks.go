package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// briefNames returns a function that lists some of the given results in few
// words: a strategy alone where all its results are meant, and otherwise with the
// faults or loads that are.
func (v *view) briefNames(all []*result) func([]*result) string {
	totals := map[string]int{}
	for _, r := range all {
		totals[r.Strategy]++
	}
	separator := ", "
	if len(keyColumns(v.names)) > 2 {
		separator = "; "
	}
	type name struct{ strategy, conditions string }
	return func(some []*result) string {
		names := mapped(grouped(some, strategyOf), func(same []*result) name {
			if len(same) >= totals[same[0].Strategy] || v.names.Conditions(same[0]) == "" {
				return name{same[0].Strategy, ""}
			}
			return name{same[0].Strategy, " (" + strings.Join(display.Shortened(mapped(same, v.names.Conditions), 12), separator) + ")"}
		})
		return strings.Join(mapped(grouped(names, func(n name) string { return n.conditions }), func(same []name) string {
			return strings.Join(mapped(same, func(n name) string { return n.strategy }), ", ") + same[0].conditions
		}), "; ")
	}
}

// remarks says each text once, with the results that it concerns.
func (v *view) remarks(title string, rows []*result, texts func(*result) []string) document.List {
	type remark struct {
		text string
		on   *result
	}
	var all []remark
	for _, r := range rows {
		for _, text := range distinct(texts(r)) {
			all = append(all, remark{text, r})
		}
	}
	names := v.briefNames(rows)
	return document.List{Title: title, Items: mapped(grouped(all, func(r remark) string { return r.text }), func(same []remark) document.Item {
		return document.Item{About: when(len(v.all) > 1, names(mapped(same, func(r remark) *result { return r.on }))), Text: same[0].text}
	})}
}

func (v *view) skipped() document.List {
	return v.remarks("Skipped, and so not tested", v.all, func(r *result) []string { return []string{when(!gate.DoesNotApply(r), r.Skipped)} })
}

func (v *view) inapplicable() document.List {
	return v.remarks("Not applicable", v.all, func(r *result) []string { return []string{when(gate.DoesNotApply(r), r.Skipped)} })
}

func (v *view) warnings() document.List {
	list := v.remarks("Warnings", v.measured, func(r *result) []string {
		return where(append(slices.Clone(r.Warnings), commonestError(r)), func(text string) bool { return !slices.Contains(v.Warnings, text) })
	})
	list.Items = append(document.Items(distinct(v.Warnings)...), list.Items...)
	list.Items = where(list.Items, func(item document.Item) bool { return !slices.Contains(v.toldByPlan, item.Text) })
	return list
}

// commonestError names why attempts failed, unless a fault was meant to make them.
func commonestError(r *result) string {
	worst := results.WorstTrial(r.SummaryTrials())
	if r.Fault != "" || len(worst.Errors) == 0 {
		return ""
	}
	text := slices.MaxFunc(slices.Sorted(maps.Keys(worst.Errors)), func(a, b string) int { return cmp.Compare(worst.Errors[a], worst.Errors[b]) })
	told := slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, text) })
	return when(!told, fmt.Sprintf("the most common error ended %s: %s", display.Count(worst.Errors[text], "attempt"), text))
}

func (v *view) errors() document.List {
	return v.remarks("Errors that buyers met", v.measured, func(r *result) []string {
		total := map[string]int64{}
		for i := range r.Trials {
			for text, n := range r.Trials[i].Errors {
				total[text] += n
			}
		}
		return mapped(slices.Sorted(maps.Keys(total)), func(text string) string { return whole(total[text]) + " × " + text })
	})
}

// unmatched has a service's replies that meant nothing to lockbench, by status.
func (v *view) unmatched() document.List {
	return v.remarks("Replies that matched no pattern or status", v.measured, func(r *result) []string {
		all := slices.Concat(mapped(r.Trials, func(t results.Trial) []results.Unmatched { return t.Unmatched })...)
		return mapped(grouped(all, func(u results.Unmatched) string { return fmt.Sprint(u.Status, u.Step) }), func(same []results.Unmatched) string {
			var n int64
			for _, u := range same {
				n += u.Count
			}
			return fmt.Sprintf("%s with status %d%s%s", display.Count(n, "reply"), same[0].Status,
				when(same[0].Step != "", " to the step '"+same[0].Step+"'"), when(same[0].Sample != "", ", such as: "+same[0].Sample))
		})
	})
}

func (v *view) ownTradeOffs() document.List {
	if v.experiment != "" || !v.compares() {
		return document.List{}
	}
	return v.tradeOffs()
}

// tradeOffs are what each design of a comparison gives up, as far as the run shows it.
func (v *view) tradeOffs() document.List {
	drain, longest := figure.Named("drain"), map[string]float64{}
	for _, r := range v.measured {
		for _, ms := range drain.Values(r.SummaryTrials()) {
			longest[r.Strategy] = max(longest[r.Strategy], ms)
		}
	}
	return v.remarks("What each design gives up", v.measured, func(r *result) []string {
		ms, drains := longest[r.Strategy]
		facts := []string{
			when(drains, "Buyers are answered before their orders are stored."+when(ms > 0, " The last order was stored up to "+display.Ms(ms)+" after the last answer.")),
			when(r.LockFree && r.HoldMs > 0, parallelNote),
			when(!r.LockFree && r.Segments > 1, "Each segment has its own lock, so several buyers of one item can work at the same time."),
		}
		for _, s := range r.Servers {
			loss := "after a crash it may forget who holds the lock."
			switch {
			case s.Role == "store" || drains:
				loss = "a crash can lose orders that were already confirmed."
			case r.LockFree && r.LeaseMs == 0:
				loss = "after a crash it may admit buyers for whom the store has no unit left."
			}
			facts = append(facts, when(s.Durable != nil && !*s.Durable, s.Product+" replies before a write is on disk, so "+loss))
		}
		if len(nonEmpty(facts...)) == 0 {
			return []string{when(!r.LockFree && r.Verdict == results.Safe, "Buyers of one item take turns, so the work of a purchase limits the throughput.")}
		}
		return facts
	})
}

// tally counts the gate's cells aloud, those that cannot apply among them.
func (v *view) tally() document.Paragraph {
	what := "Requirements" + inBrackets(v.Settings.Require)
	if v.Settings.Require == "" {
		what = "Expectations"
	}
	return document.Paragraph{when(v.cells.Tally() != "", what+": "+v.cells.Tally()+".")}
}
