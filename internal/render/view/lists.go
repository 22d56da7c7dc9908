package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/results"
)

func where[T any](all []T, keep func(T) bool) []T {
	return except(all, func(v T) bool { return !keep(v) })
}

func except[T any](all []T, drop func(T) bool) []T { return slices.DeleteFunc(slices.Clone(all), drop) }

func without[T comparable](all []T, unwanted ...T) []T {
	return except(all, func(v T) bool { return slices.Contains(unwanted, v) })
}

func mapped[T, U any](all []T, change func(T) U) []U {
	changed := make([]U, len(all))
	for i, v := range all {
		changed[i] = change(v)
	}
	return changed
}

func has[T any](all []T, test func(T) bool) bool { return slices.ContainsFunc(all, test) }

func flat[T, U any](all []T, parts func(T) []U) []U { return slices.Concat(mapped(all, parts)...) }

func first[T any](n int, all []T) []T { return all[:min(n, len(all))] }

// sortedBy puts the lowest first, and keeps equals in their order.
func sortedBy[T any, K cmp.Ordered](all []T, key func(T) K) []T {
	return slices.SortedStableFunc(slices.Values(all), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

// highest is never below zero.
func highest[T any, N int | float64](all []T, of func(T) N) N {
	return slices.Max(append(mapped(all, of), 0))
}

func pointers[T any](all []T) []*T {
	each := make([]*T, len(all))
	for i := range all {
		each[i] = &all[i]
	}
	return each
}

// grouped keeps groups and members in the order of their first appearance.
func grouped[T any, K comparable](all []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, v := range all {
		k := key(v)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], v)
	}
	return groups
}

func nonEmpty(texts ...string) []string { return without(texts, "") }

// distinct also leaves out what is empty.
func distinct(texts []string) []string {
	return flat(grouped(nonEmpty(texts...), func(s string) string { return s }), slices.Compact)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func strategyOf(r *result) string { return r.Strategy }

func strategiesOf(rows []*result) []string { return distinct(mapped(rows, strategyOf)) }

func faultsOf(rows []*result) []string {
	return distinct(mapped(rows, func(r *result) string { return r.Fault }))
}

func withVerdict(rows []*result, verdict results.Verdict) []*result {
	return where(rows, func(r *result) bool { return r.Verdict == verdict })
}

func worseFirst(a, b results.Verdict) int { return b.Severity() - a.Severity() }

func worstOf(rows []*result) *result {
	return slices.MinFunc(rows, func(a, b *result) int { return worseFirst(a.Verdict, b.Verdict) })
}

func of(strategy string, rows []*result) []*result {
	return where(rows, func(r *result) bool { return r.Strategy == strategy })
}

func isSafe(r *result) bool { return r.Verdict == results.Safe }

func allSafe(rows []*result) bool { return isSafe(worstOf(rows)) }

func isEmbedded(r *result) bool { return r.Embedded }

// worstTrial is the one that stands for a result's verdict and counts.
func worstTrial(r *result) trial { return results.WorstTrial(r.Trials) }
