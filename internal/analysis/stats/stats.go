// Package stats compares repeated trials without assuming a distribution.
package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// Median is the median of values, or zero if there are none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2 // halved first, so that it cannot overflow
}

// Interval is the median's 95% confidence interval, or nil with fewer than six values.
func Interval(values []float64) *[2]float64 {
	if len(values) < 6 {
		return nil
	}
	s := benchmath.AssumeNothing.Summary(sample(values), 0.95)
	if math.IsInf(s.Lo, 0) || math.IsInf(s.Hi, 0) {
		return nil
	}
	return &[2]float64{s.Lo, s.Hi}
}

// CanTell reports whether samples of n and m values could reach a P of alpha at
// all. Where they cannot, "no difference" would be a foregone conclusion.
func CanTell(n, m int, alpha float64) bool {
	orderings := 1.0
	for i := 1; i <= n; i++ {
		orderings *= float64(m+i) / float64(i)
	}
	return 2/orderings <= alpha // the two orderings that keep the samples wholly apart
}

// DiffersFromBest tells whether two samples differ significantly, and is nil if they are too small to tell. It is
// stricter than the usual 0.05 because the best is picked after the fact, so among equals it is the luckiest.
func DiffersFromBest(a, best []float64) *bool {
	const alpha = 0.01
	if !CanTell(len(a), len(best), alpha) {
		return nil
	}
	return new(P(a, best) <= alpha)
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds) // it sorts in place
}
