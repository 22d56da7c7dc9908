package workload

import (
	"iter"
	"math"
	"math/rand/v2"
	"sort"
	"time"
)

// EvenArrivals yields the times, from the start until end, of arrivals at a
// fixed rate. Phase, from 0 to 1, delays them by that part of one interval, so
// that several processes can interleave.
func EvenArrivals(perSecond, phase float64, end time.Duration) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		for n := 0.0; ; n++ {
			at := math.Round((n + phase) / perSecond * float64(time.Second))
			if at >= float64(end) || !yield(time.Duration(at)) {
				return
			}
		}
	}
}

// PoissonArrivals yields independent arrivals. Their number is fixed at count,
// which makes them a Poisson process given that number: as bursty at every
// scale, yet a short trial still gets the rate that was asked for.
func PoissonArrivals(count int64, end time.Duration, random *rand.Rand) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		ahead := 1.0 // the part of the time that is still to come
		for left := count; left > 0; left-- {
			// The earliest of `left` uniform draws from what is ahead.
			ahead *= math.Exp(-random.ExpFloat64() / float64(left))
			if !yield(min(time.Duration((1-ahead)*float64(end)), end-1)) {
				return
			}
		}
	}
}

// SpikeArrival is when a buyer of a spike arrives, as a share of its length, given the
// share of the buyers who come earlier. Half arrive in the first tenth, and the
// rest ever more thinly.
func SpikeArrival(earlier float64) float64 { return math.Pow(earlier, math.Log2(10)) }

// A Surge is a stretch of a steady sale in which buyers arrive Factor times as fast.
type Surge struct {
	At, Length time.Duration
	Factor     float64
}

// Surges are in order of time, and do not overlap. Their arrivals are drawn at the usual
// rate over a stretched time, and then compressed, which keeps them even or random.
type Surges []Surge

// Stretch is how long the usual rate would take to bring the arrivals of a sale of that length.
func (all Surges) Stretch(length time.Duration) time.Duration {
	for _, s := range all {
		length += s.extra()
	}
	return length
}

// Compress gives the real time of an arrival that was drawn over the stretched time.
func (all Surges) Compress(at time.Duration) time.Duration {
	for _, s := range all {
		if at < s.At+s.Length+s.extra() {
			return min(at, s.At+time.Duration(float64(at-s.At)/s.Factor))
		}
		at -= s.extra()
	}
	return at
}

func (s Surge) extra() time.Duration { return time.Duration((s.Factor - 1) * float64(s.Length)) }

// Popularity says how often each item is wanted.
type Popularity struct {
	items      int
	cumulative []float64 // nil when uniform
}

// NewPopularity gives item k the weight 1/(k+1)^skew. rand.Zipf would not do: it
// takes only exponents above 1.
func NewPopularity(items int, skew float64) Popularity {
	p := Popularity{items: items}
	if skew > 0 && items > 1 {
		p.cumulative = make([]float64, items)
		total := 0.0
		for k := range p.cumulative {
			total += math.Pow(float64(k+1), -skew)
			p.cumulative[k] = total
		}
	}
	return p
}

// Pick draws an item.
func (p Popularity) Pick(random *rand.Rand) int {
	switch {
	case p.items <= 1:
		return 0
	case p.cumulative == nil:
		return random.IntN(p.items)
	}
	return sort.SearchFloat64s(p.cumulative, random.Float64()*p.cumulative[p.items-1])
}
