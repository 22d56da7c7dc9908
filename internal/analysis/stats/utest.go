package stats

import (
	"slices"
	"sort"

	"golang.org/x/perf/benchmath"
)

// maxExact bounds the smaller sample's size times both together: 50 trials
// against 50. Counting takes the square of that in steps.
const maxExact = 5000

// P is the Mann-Whitney U test's chance of seeing samples this far apart if they
// came from one distribution: twice the smaller tail. It is counted here because
// benchmath's is wrong with ties and unequal sizes: it gives 0.143 for four times
// 100 against six times 50, where 1 of the 210 orderings is that extreme.
func P(a, b []float64) float64 {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) == 0 {
		return 1
	}
	if len(a)*(len(a)+len(b)) > maxExact { // one has over 50 values, for which benchmath approximates, and rightly
		return benchmath.AssumeNothing.Compare(sample(a), sample(b)).P
	}
	pooled := slices.Sorted(slices.Values(slices.Concat(a, b)))
	// Equal values share the mean of their ranks, which doubled is a whole number.
	rank := func(v float64) int {
		return sort.SearchFloat64s(pooled, v) + sort.Search(len(pooled), func(i int) bool { return pooled[i] > v })
	}
	ranks := make([]int, len(pooled))
	observed := 0
	for i, v := range pooled {
		ranks[i] = rank(v)
	}
	for _, v := range a {
		observed += rank(v)
	}

	var below, above, all float64
	for sum, ways := range waysToSum(ranks, len(a)) {
		all += ways
		if sum <= observed {
			below += ways
		}
		if sum >= observed {
			above += ways
		}
	}
	return min(1, 2*min(below, above)/all)
}

// waysToSum counts, for each sum, the ways to pick n of the ranks that give it.
func waysToSum(ranks []int, n int) []float64 {
	highest := slices.Max(ranks)
	ways := make([][]float64, n+1)
	for picked := range ways {
		ways[picked] = make([]float64, picked*highest+1)
	}
	ways[0][0] = 1
	for i, rank := range ranks {
		for picked := min(i+1, n); picked > 0; picked-- {
			for sum, count := range ways[picked-1] {
				ways[picked][sum+rank] += count
			}
		}
	}
	return ways[n]
}
