package fault

import (
	"math/rand/v2"
	"slices"
	"time"
)

// LeasesToDrawIn is how many leases a sale must last for a drawn pause to outlast
// one, with calm before and after it.
const LeasesToDrawIn = 3

// Draw returns the schedule of a seed: two to four strikes, which may overlap. The
// sale's first tenth gives the usual rate, and its end the time to recover.
func Draw(kinds []*Kind, seed int64, sale, lease time.Duration) (s Schedule) {
	random := rand.New(rand.NewPCG(uint64(seed)*0x9e3779b97f4a7c15, 0x5eed))
	between := func(low, high time.Duration) time.Duration {
		return (low + time.Duration(random.Float64()*float64(high-low))).Round(10 * time.Millisecond)
	}
	first := sale / 10
	last := max(sale*7/10-lease/2, sale/10+lease*5/4)
	for range 2 + random.IntN(3) {
		strike := Scheduled{Kind: kinds[random.IntN(len(kinds))]}
		switch {
		case strike.Leases > 0 && random.IntN(4) > 0:
			strike.Length = between(lease*5/4, min(2*lease, last-first))
		case strike.Leases > 0 || strike.Kind.Length > 0 && !strike.Lags:
			strike.Length = max(10*time.Millisecond, between(lease/10, lease))
		}
		strike.At = between(first, max(first, min(last-strike.Length, sale/2)))
		s = append(s, strike)
	}
	s.sort()
	return s.landing(sale-lease/4, lease)
}

// landing leaves out the strikes that might not be over by the end: one at a holder
// waits for a holder, and after each strike there may be none for a lease.
func (s Schedule) landing(end, lease time.Duration) (kept Schedule) {
	var heldAgain time.Duration
	for _, strike := range s {
		lands := strike.At
		if strike.Aim == AtHolder || strike.Aim == AtHoldersLink {
			lands = max(lands, heldAgain)
		}
		if lands+strike.Lasts(lease) <= end {
			kept = append(kept, strike)
			heldAgain = max(heldAgain, lands+lease)
		}
	}
	return kept
}

// Shrink returns the fewest of the strikes that still show a failure: one alone if
// that will do, and otherwise those of which none can be left out.
func (s Schedule) Shrink(shows func(Schedule) (bool, error)) (Schedule, error) {
	for i := 0; len(s) > 1 && i < len(s); i++ {
		alone, err := shows(s[i : i+1])
		if alone || err != nil {
			return s[i : i+1], err
		}
	}
	for i := 0; len(s) > 2 && i < len(s); {
		without := slices.Delete(slices.Clone(s), i, i+1)
		still, err := shows(without)
		switch {
		case err != nil:
			return s, err
		case still:
			s = without
		default:
			i++
		}
	}
	return s, nil
}
