package script

import (
	"time"
)

const (
	// queueTime lets an acquire take its place among the waiters.
	queueTime = 150 * time.Millisecond
	// tryPause is the time between a newcomer's tries.
	tryPause = 60 * time.Millisecond
	// visitTime is how long a visitor keeps the lock.
	visitTime = 5 * time.Millisecond
	// lastPatience outlasts the timeouts and retries of a client whose request was lost.
	lastPatience = 15 * time.Second
)

// Play plays steps that break nothing.
func (s *Stage) Play(steps []Step) {
	for _, step := range steps {
		s.Do(step)
	}
}

// Do plays a step, unless it is a fault.
func (s *Stage) Do(step Step) (played bool) {
	var seat string
	if len(step.Arguments) > 0 {
		seat = step.Arguments[0]
	}
	lease := s.traits.Lease
	switch step.Verb {
	case "take":
		s.await(s.ask(seat, 0))
	case "ask":
		s.Wait(s.ask(seat, step.time(lease)).idle, queueTime)
	case "visit":
		s.Wait(s.visit(s.newOwner(seat, seat), step.time(lease)).idle, queueTime/2)
	case "claim":
		s.repeat(seat, step.time(lease), tryPause, func() bool {
			o := s.ask(seat, 0)
			return !s.await(o) || len(o.holds) > 0
		})
	case "await":
		s.await(s.owner(seat))
	case "bear":
		s.Wait(s.owner(seat).idle, step.time(lease))
	case "leave":
		s.leave(s.owner(seat))
	case "free":
		s.await(s.leave(s.owner(seat)))
	case "probe":
		s.probe(seat)
	case "watch":
		s.watch(seat, step.time(lease))
	case "outlast":
		s.outlast(seat)
	case "vacant":
		s.repeat(seat, s.patience(), tryPause, func() bool { return s.probe(seat) })
	case "sleep":
		s.Wait(nil, step.time(lease))
	case "drop":
		s.drop()
	case "settle":
		s.settle()
	default:
		return false
	}
	return true
}

// patience is how long past its time something is waited for: enough to prove it late.
func (s *Stage) patience() time.Duration {
	return 2*s.traits.Lease + s.traits.Sweep + 4*s.traits.Slack
}

func (s *Stage) owner(seat string) *owner {
	if s.owners[seat] == nil {
		s.owners[seat] = s.newOwner(seat, seat)
	}
	return s.owners[seat]
}

func (s *Stage) await(o *owner) bool { return s.Wait(o.idle, time.Until(o.due)+s.patience()) }

// ask starts an acquire: a re-entry if the seat's owner holds, and otherwise a new owner's.
func (s *Stage) ask(seat string, wait time.Duration) *owner {
	o := s.owners[seat]
	// A lock that is not reentrant would grant a lost hold's owner a second one, which nothing promises to keep apart.
	if o != nil && (!isClosed(o.idle) || len(o.holds) > 0 && !s.traits.Reentrant && s.disturbed()) {
		return o
	}
	if o == nil || len(o.holds) == 0 {
		o = s.newOwner(seat, seat)
		s.owners[seat] = o
	}
	s.start(o, wait, func() { s.acquire(o, wait) })
	return o
}

func (s *Stage) leave(o *owner) *owner {
	if isClosed(o.idle) && len(o.holds) > 0 {
		s.start(o, 0, func() { s.release(o) })
	}
	return o
}

func (s *Stage) visit(o *owner, wait time.Duration) *owner {
	s.start(o, wait, func() {
		if s.acquire(o, wait); len(o.holds) > 0 {
			time.Sleep(visitTime)
			s.release(o)
		}
	})
	return o
}

// probe has a newcomer beside the seat try once, and leave at once. It tells
// whether there is no more to learn: the lock was granted, or no answer came.
func (s *Stage) probe(seat string) bool {
	o := s.newOwner("N", seat)
	s.start(o, 0, func() { s.acquire(o, 0) })
	if !s.await(o) {
		return true
	}
	granted := len(o.holds) > 0
	s.await(s.leave(o))
	return granted
}

func (s *Stage) repeat(seat string, limit, pause time.Duration, done func() bool) {
	for end := s.Now() + limit; !s.Dead(seats[seat].process) && s.ctx.Err() == nil && !done() && s.Now() < end; {
		s.Wait(nil, min(pause, end-s.Now()))
	}
}

func (s *Stage) watch(seat string, length time.Duration) {
	s.repeat(seat, length, s.traits.Lease/6, func() bool { return s.probe(seat) })
}

// outlast keeps asking for as long as a hold should last without further ado.
func (s *Stage) outlast(seat string) {
	if s.traits.Renewed {
		s.watch(seat, s.traits.Lease*7/5+s.traits.Sweep)
		return
	}
	s.Wait(nil, s.traits.Lease*11/20)
	s.probe(seat)
}

// drop has all holders release, but for those who are busy.
func (s *Stage) drop() (released bool) {
	for _, o := range s.all {
		for isClosed(o.idle) && len(o.holds) > 0 && !s.Dead(o.process) && s.ctx.Err() == nil {
			s.await(s.leave(o))
			released = true
		}
	}
	return released
}

// settle ends every hold, and waits for every call.
func (s *Stage) settle() {
	for s.ctx.Err() == nil {
		s.drop()
		var open *owner
		for _, o := range s.all {
			if !isClosed(o.idle) && !s.Dead(o.process) && time.Since(o.due) < s.patience()+lastPatience {
				open = o
			}
		}
		if open != nil {
			s.Wait(open.idle, visitTime*4)
		} else if !s.drop() {
			return
		}
	}
}
