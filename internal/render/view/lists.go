package view

import (
	"cmp"
	"slices"
)

// The operations on slices that views are written in. None changes the slice that it is given.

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

// flat joins the parts of all elements into one slice.
func flat[T, U any](all []T, parts func(T) []U) []U { return slices.Concat(mapped(all, parts)...) }

// first is the first n, or all if there are fewer.
func first[T any](n int, all []T) []T { return all[:min(n, len(all))] }

// sortedBy puts the lowest first, and keeps equals in their order.
func sortedBy[T any, K cmp.Ordered](all []T, key func(T) K) []T {
	return slices.SortedStableFunc(slices.Values(all), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

// highest is the highest value of any element, and never below zero.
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

// distinct has the first of each text, and no empty one.
func distinct(texts []string) []string {
	equals := grouped(nonEmpty(texts...), func(s string) string { return s })
	return flat(equals, slices.Compact)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
