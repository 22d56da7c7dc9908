package view

import (
	"slices"

	"github.com/lockbench/lockbench/results"
)

// Questions about the rows of a report, each of which is a result.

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

func ofStrategy(strategy string, rows []*result) []*result {
	return where(rows, func(r *result) bool { return r.Strategy == strategy })
}

func isSafe(r *result) bool { return r.Verdict == results.Safe }

func allSafe(rows []*result) bool { return isSafe(worstOf(rows)) }

func isEmbedded(r *result) bool { return r.Embedded }

// worstTrial is the one that stands for a result's verdict and counts.
func worstTrial(r *result) trial { return results.WorstTrial(r.Trials) }
