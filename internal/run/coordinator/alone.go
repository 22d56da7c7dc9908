package coordinator

import (
	"cmp"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A loneAcquire tells a lock that stays taken from a crowd that is too busy to take it.
// The buyers leave, and then one owner asks alone. Every worker stays meanwhile, because
// a lock that lives with its holder's process would be freed by its exit.
type loneAcquire struct {
	// deadline is zero until the buyers have been told to leave.
	deadline int64
	asked    bool
	refused  *bool
}

// confirmStuck takes the next step of the lone acquire, if the verdict needs one. It tells
// whether the sale can be stopped.
func (s *session) confirmStuck() (done bool) {
	lock, inDoubt := s.auditor.StuckInDoubt(s.idle.cores)
	if !inDoubt || !s.Entry.HasLocker() {
		return true
	}
	// Whatever the crowd left behind by accident is gone within a lease.
	wait := s.lease + s.Retry.Max
	s.alone.deadline = cmp.Or(s.alone.deadline, clock.Now()+int64(s.Wait+wait+hungAfter))
	living := s.living()
	allLeft := len(living) > 0
	for _, w := range living {
		if !w.withdrawing {
			w.withdrawing = true
			w.send(wire.Instruction{Kind: wire.Withdraw})
		}
		allLeft = allLeft && w.withdrawn
	}
	if allLeft && !s.alone.asked {
		s.alone.asked = true
		living[0].send(wire.Instruction{Kind: wire.TryAlone, Lock: lock, Wait: wait})
	}
	return s.alone.refused != nil || clock.Now() > s.alone.deadline
}
