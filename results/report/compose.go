package report

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// null stands for a figure that was not measured.
const null = "-"

// compose is the report for people, which Table and Markdown share.
func compose(run *results.Run) []document.Block {
	blocks := []document.Block{headline(run)}
	dimensions := display.Dimensions(run.Results)
	switch {
	case len(run.Results) == 0:
		blocks = append(blocks, document.Paragraph{"No result was finished."})
	case run.Command == results.CommandFaults:
		blocks = append(blocks, matrix(run)...)
	case run.Command == results.CommandCapacity:
		blocks = append(blocks, capacity(run, dimensions)...)
	default:
		blocks = append(blocks, comparison(run, dimensions)...)
		if len(run.Results) == 1 {
			blocks = append(blocks, detail(run.Results[0])...)
		}
	}
	return slices.Concat(blocks, traces(run, dimensions), []document.Block{
		evidence(run, dimensions),
		skipped(run, dimensions),
		warnings(run, dimensions),
		document.List{Title: "Notes", Items: notes(run)},
		closing(run),
	})
}

func orNull[T any](value *T, spell func(T) string) string {
	if value == nil {
		return null
	}
	return spell(*value)
}

func whole(n int64) string { return display.Exact(float64(n)) }

// ran gives the results that have trials.
func ran(run *results.Run) []results.Result {
	return where(run.Results, func(r results.Result) bool { return len(r.Trials) > 0 })
}

func where[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, v := range all {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

func mapped[T, U any](all []T, change func(T) U) []U {
	changed := make([]U, len(all))
	for i, v := range all {
		changed[i] = change(v)
	}
	return changed
}

// grouped keeps groups and members in the order of their first appearance.
func grouped[T any, K comparable](all []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, v := range all {
		i, seen := index[key(v)]
		if !seen {
			i, index[key(v)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], v)
	}
	return groups
}

func distinct(texts []string) []string {
	return mapped(grouped(texts, func(s string) string { return s }), func(same []string) string { return same[0] })
}
