package results

import "slices"

// A Verdict is what a trial showed.
type Verdict string

// The verdicts, worst first. Broken is for check alone.
const (
	Broken       Verdict = "broken"
	Unsafe       Verdict = "unsafe"
	Stuck        Verdict = "stuck"
	Inconclusive Verdict = "inconclusive"
	Overlap      Verdict = "overlap"
	Safe         Verdict = "safe"
)

var bestFirst = []Verdict{Safe, Overlap, Inconclusive, Stuck, Unsafe, Broken}

// WorseThan orders verdicts. Every verdict is worse than none.
func (v Verdict) WorseThan(other Verdict) bool { return v.Severity() > other.Severity() }

// Severity is higher for a worse verdict, and zero for none.
func (v Verdict) Severity() int { return slices.Index(bestFirst, v) + 1 }
