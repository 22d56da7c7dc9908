package view

import (
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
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

func nonEmpty(texts ...string) []string { return where(texts, func(s string) bool { return s != "" }) }

// distinct also leaves out what is empty.
func distinct(texts []string) []string {
	return flat(grouped(nonEmpty(texts...), func(s string) string { return s }), slices.Compact)
}

func either(condition bool, text, otherwise string) string {
	if condition {
		return text
	}
	return otherwise
}

// when is the text if the condition holds, and otherwise empty.
func when(condition bool, text string) string { return either(condition, text, "") }

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func whole[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func strategyOf(r *result) string { return r.Strategy }

func strategiesOf(rows []*result) []string { return distinct(mapped(rows, strategyOf)) }

func faultsOf(rows []*result) []string {
	return distinct(mapped(rows, func(r *result) string { return r.Fault }))
}

func withVerdict(rows []*result, verdict results.Verdict) []*result {
	return where(rows, func(r *result) bool { return r.Verdict == verdict })
}

func worseFirst(a, b results.Verdict) int { return document.Rank(b) - document.Rank(a) }

func worstOf(rows []*result) *result {
	return slices.MinFunc(rows, func(a, b *result) int { return worseFirst(a.Verdict, b.Verdict) })
}

func of(strategy string, rows []*result) []*result {
	return where(rows, func(r *result) bool { return r.Strategy == strategy })
}

func isEmbedded(r *result) bool { return r.Embedded }

func without(names, unwanted []string) []string {
	return where(names, func(name string) bool { return !slices.Contains(unwanted, name) })
}
