// Package capacity finds the highest load that passes: it grows the load,
// bisects, and confirms the answer by a longer trial.
package capacity

import (
	"fmt"
	"math"

	"github.com/lockbench/lockbench/results"
)

// A Limit is why a load did not pass. The zero Limit is a pass.
type Limit struct {
	By, Detail string
	// Fatal means that no load can be said to pass.
	Fatal bool
}

func limitBy(by, format string, args ...any) Limit {
	return Limit{By: by, Detail: fmt.Sprintf(format, args...)}
}

// Error lets a Limit end a search before it has begun.
func (l Limit) Error() string { return l.Detail }

// A Probe tries one load, for longer when confirming.
type Probe func(load float64, confirming bool) (Limit, error)

// A Range bounds a search.
type Range struct {
	Start, Highest float64
	// Whole keeps loads to integers.
	Whole bool
}

const (
	lowest = 1
	// precision is the gap between a pass and a miss at which bisecting stops.
	precision = 0.06
)

// Search returns the highest load that was confirmed, or zero, and the limit
// that the nearest load above it met.
func Search(r Range, probe Probe) (float64, Limit, error) {
	limit := limitBy("search limit", "every load passed, up to the highest that lockbench can make")
	passed := 0.0
	missed := math.Inf(1)
	for load := r.round(r.Start); load > passed && load < missed && missed > passed*(1+precision); {
		result, err := probe(load, false)
		if err != nil || result.Fatal {
			return 0, result, err
		}
		if result.By == "" {
			passed = load
		} else {
			missed = load
			limit = result
		}
		switch {
		case math.IsInf(missed, 1):
			load = r.round(2 * passed)
		case passed == 0:
			load = r.round(missed / 4)
		default:
			load = r.round(math.Sqrt(passed * missed))
		}
	}

	// A short trial flatters a load near the limit, since a queue takes time to grow.
	for cut := 0.1; passed >= lowest; cut = min(1.5*cut, 0.5) {
		result, err := probe(passed, true)
		if err != nil || result.Fatal {
			return 0, result, err
		}
		if result.By == "" {
			return passed, limit, nil
		}
		limit = result
		passed = min(r.round(passed*(1-cut)), math.Ceil(passed)-1)
	}
	return 0, limit, nil
}

// round keeps three digits, within the range.
func (r Range) round(load float64) float64 {
	load = min(max(load, lowest), r.Highest)
	unit := math.Pow(10, math.Floor(math.Log10(load))-2)
	if unit >= 1 {
		return math.Round(load/unit) * unit
	}
	if r.Whole {
		return math.Round(load)
	}
	return math.Round(load*10) / 10
}

// Ceiling is permits / (hold + round trips to the store), by the time that the lock was
// held. The lock's own round trips are left out: one that is passed on inside a
// process makes none, and would sell above such a ceiling.
func Ceiling(trial results.Trial, permits int) float64 {
	held := trial.Latency[results.LatencyHold].P50Ms
	if held > 0 {
		return float64(max(1, permits)) * 1000 / held
	}
	return 0
}

// Upheld is a ceiling once a longer sale has served a rate. It is raised to that rate if the
// error of a short measurement explains the difference, and is zero if the sale refutes it.
func Upheld(ceiling, served float64) float64 {
	const accuracy = 0.85
	if ceiling < accuracy*served {
		return 0
	}
	return max(ceiling, served)
}

// Locks is how many locks' worth a sale can keep busy. The most popular item's are the
// first to be full, and they get that item's share of the buyers.
func Locks(items, segments int, skew float64) (locks float64) {
	for rank := 1; rank <= items; rank++ {
		locks += math.Pow(float64(rank), -skew)
	}
	return locks * float64(segments)
}
