package audit

import (
	"time"
)

// A Stoppage is a pause or a partition of one instance of a service, with what the
// other instances did meanwhile.
type Stoppage struct {
	Kind   string
	Length time.Duration
	// Pace is the usual time between answers before it, or zero if there were too few.
	Pace time.Duration
	// Waited is how long the others had requests open before any answered one.
	Waited         time.Duration
	OthersAnswered bool
	// Alone means that no other strike could have held them up.
	Alone bool
}

// heldOthersUp is the only sign that the instance held the lock.
func (s Stoppage) heldOthersUp() bool {
	return s.Alone && s.Pace > 0 && s.Waited >= max(5*s.Pace, 100*time.Millisecond)
}

// judgeStoppages doubts a trial unless a holder was stopped, and kept its lock. One
// that lost it may have been past its write, and then no harm proves nothing.
func judgeStoppages(all []Stoppage) string {
	var kept, passedOn int
	for _, s := range all {
		switch {
		case !s.heldOthersUp():
		case s.OthersAnswered:
			passedOn++
		case s.Waited >= s.Length/4:
			kept++
		}
	}
	switch {
	case passedOn > 0:
		return "the lock seems to have passed on to another instance while its holder was stopped. " +
			"No harm showed, but that may be luck, since the holder may have finished its write already. " +
			"Strike more often, or test the lock through --exec"
	case kept == 0 && len(all) > 0:
		return "no " + all[0].Kind + " is known to have hit a holder of the lock, because the other instances were " +
			"never held up. Keep two or more instances busy, with stock to sell, or test the lock through --exec"
	}
	return ""
}
