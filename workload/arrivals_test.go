package workload

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestEvenArrivalsOfSeveralProcessesInterleave(t *testing.T) {
	var all []time.Duration
	for process := range 4 {
		all = slices.AppendSeq(all, EvenArrivals(50, float64(process)/4, 4*time.Second))
	}
	slices.Sort(all)
	for i, at := range all {
		if at != time.Duration(i)*5*time.Millisecond {
			t.Fatalf("arrival %d is at %s", i, at)
		}
	}
	if len(all) != 800 {
		t.Errorf("%d arrivals", len(all))
	}
}

func TestPoissonArrivalsKeepTheRateAndHaveExponentialGaps(t *testing.T) {
	const count = 20000
	all := slices.Collect(PoissonArrivals(count, 20*time.Second, rand.New(rand.NewPCG(1, 2))))
	if len(all) != count || !slices.IsSorted(all) || all[count-1] >= 20*time.Second {
		t.Fatalf("%d arrivals, the last at %s", len(all), all[len(all)-1])
	}
	for _, means := range []float64{0.1, 1, 3} {
		longer := 0.0
		for i := 1; i < count; i++ {
			if float64(all[i]-all[i-1]) > means*float64(time.Millisecond) {
				longer++
			}
		}
		if got, want := longer/count, math.Exp(-means); math.Abs(got-want) > 0.01 {
			t.Errorf("%.3f of the gaps exceed %v means, want %.3f", got, means, want)
		}
	}
}

func TestPopularityFollowsZipfForAnyExponent(t *testing.T) {
	for _, skew := range []float64{0, 0.5, 1, 2} {
		popularity, random := NewPopularity(4, skew), rand.New(rand.NewPCG(3, 4))
		var picks [4]float64
		for range 100_000 {
			picks[popularity.Pick(random)]++
		}
		if got, want := picks[0]/picks[3], math.Pow(4, skew); math.Abs(got/want-1) > 0.05 {
			t.Errorf("skew %v: the first item is %.2f times as wanted as the fourth, not %.2f", skew, got, want)
		}
	}
}

func TestHalfOfASpikeArrivesInItsFirstTenthAndTheRestEverMoreThinly(t *testing.T) {
	if got := SpikeArrival(0.5); math.Abs(got-0.1) > 1e-9 || SpikeArrival(0) != 0 || SpikeArrival(1) != 1 {
		t.Errorf("the middle buyer arrives at %v", got)
	}
	for n := 1.0; n < 100; n++ {
		before, at, after := SpikeArrival((n-1)/100), SpikeArrival(n/100), SpikeArrival((n+1)/100)
		if after-at <= at-before {
			t.Fatalf("the gaps shrink at buyer %v", n)
		}
	}
}

func TestASurgeMultipliesTheArrivalsForItsLength(t *testing.T) {
	surges := Surges{
		{At: time.Second, Length: time.Second, Factor: 4},
		{At: 3 * time.Second, Length: 2 * time.Second, Factor: 1.5},
	}
	var bySecond [6]int
	for at := range EvenArrivals(100, 0.5, surges.Stretch(6*time.Second)) {
		bySecond[surges.Compress(at)/time.Second]++
	}
	if bySecond != [...]int{100, 400, 100, 150, 150, 100} {
		t.Errorf("got %v", bySecond)
	}
}
