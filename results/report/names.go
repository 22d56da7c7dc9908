package report

import (
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// briefNames returns a function that lists some of the given results in few
// words: a strategy alone where all its results are meant, and otherwise with the
// faults or loads that are.
func briefNames(all []results.Result, dimensions []display.Dimension) func([]results.Result) string {
	totals := map[string]int{}
	for _, r := range all {
		totals[r.Strategy]++
	}
	separator := ", "
	if len(dimensions) > 1 {
		separator = "; "
	}
	conditions := func(r results.Result) string {
		return strings.Join(mapped(dimensions, func(d display.Dimension) string { return d.Phrase(r) }), ", ")
	}
	type name struct{ strategy, conditions string }
	return func(some []results.Result) string {
		names := mapped(grouped(some, strategyOf), func(same []results.Result) name {
			if len(same) >= totals[same[0].Strategy] {
				return name{same[0].Strategy, ""}
			}
			return name{same[0].Strategy, " (" + strings.Join(mapped(same, conditions), separator) + ")"}
		})
		return strings.Join(mapped(grouped(names, func(n name) string { return n.conditions }), func(same []name) string {
			return strings.Join(mapped(same, func(n name) string { return n.strategy }), ", ") + same[0].conditions
		}), "; ")
	}
}

func strategyOf(r results.Result) string { return r.Strategy }

func strategyNames(all []results.Result) string {
	return strings.Join(distinct(mapped(all, strategyOf)), ", ")
}
