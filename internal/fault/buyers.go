package fault

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

const (
	// The victim is always in the first worker, and rivals come from the second.
	victimsWorker = 0
	rivalsWorker  = 1
	queuedWaiters = 3
	// rivalsPerLease is how often rivals try while a holder is stalled.
	rivalsPerLease = 6
	// patience bounds the wait for a step that should take no time.
	patience = 30 * time.Second
)

// MaxBuyers bounds the buyers that one script starts, and MaxAtOnce those at
// work in one process.
const (
	MaxBuyers = 1000
	MaxAtOnce = 1 + queuedWaiters
)

var errTooSlow = errors.New("a buyer did not take its next step in time")

// A buyer is the script's view of one of its buyers: the last news of it.
type buyer struct {
	wire.Progress
	worker int
}

func (b *buyer) silent() bool   { return b.State == 0 }
func (b *buyer) halted() bool   { return b.State == wire.Halted }
func (b *buyer) finished() bool { return b.State == wire.Finished }

// stopped tells whether the buyer can get no further by itself.
func (b *buyer) stopped() bool { return b.halted() || b.finished() }

func (s *Script) start(worker int, wait time.Duration, haltAt workload.Point) *buyer {
	s.Send(worker, wire.Instruction{Kind: wire.Buy, Buyer: s.FirstBuyer + len(s.buyers), Wait: wait, Point: haltAt})
	b := &buyer{worker: worker}
	s.buyers = append(s.buyers, b)
	return b
}

// awaitAtMost follows the news until done holds, and is false if the time ran out.
// It also looks when a request is caught.
func (s *Script) awaitAtMost(limit time.Duration, done func() bool) bool {
	var caught <-chan struct{}
	if s.catch != nil {
		caught = s.catch.Caught()
	}
	timeout := time.After(limit)
	for s.err == nil && !done() {
		select {
		case <-s.ctx.Done():
			s.fail(s.ctx.Err())
		case <-timeout:
			return false
		case <-caught:
			caught = nil
		case news := <-s.News:
			i := news.Buyer - s.FirstBuyer
			if i >= 0 && i < len(s.buyers) && news.State >= s.buyers[i].State {
				s.buyers[i].Progress = news
			}
		}
	}
	return true
}

// await is awaitAtMost for something that must happen.
func (s *Script) await(limit time.Duration, done func() bool) {
	if !s.awaitAtMost(limit, done) {
		s.fail(errTooSlow)
	}
}

func (s *Script) idle(d time.Duration) { s.awaitAtMost(d, func() bool { return false }) }

// haltVictim brings a fresh buyer to a point, on a lock that is free.
func (s *Script) haltVictim(point workload.Point) {
	s.victim = s.start(victimsWorker, s.Wait, point)
	s.awaitHalt()
}

func (s *Script) awaitHalt() {
	s.await(patience+s.Wait, s.victim.stopped)
	if !s.victim.halted() {
		s.fail(fmt.Errorf("the holder did not get as far as the fault (%s %s)", s.victim.Outcome, s.victim.Err))
	}
}

func (s *Script) resume(b *buyer, action workload.Action) {
	b.State = wire.Waiting
	s.Send(b.worker, wire.Instruction{Kind: wire.Resume, Buyer: b.Buyer, Action: action})
}

// misstep has the victim take an action before its write.
func (s *Script) misstep(action workload.Action) {
	s.resume(s.victim, action)
	s.awaitHalt()
}

// finish lets a buyer go on to its answer, if there is one.
func (s *Script) finish(b *buyer) {
	if b == nil {
		return
	}
	if b.halted() {
		s.resume(b, workload.GoOn)
	}
	s.await(patience+s.Wait, b.finished)
}

// queueWaiters puts buyers behind the holder, in its own process. A lock that
// does not say when a buyer waits gets a fifth of the lease to queue them.
func (s *Script) queueWaiters() {
	for range queuedWaiters {
		s.waiters = append(s.waiters, s.start(victimsWorker, s.Wait, 0))
	}
	s.awaitAtMost(s.Lease/5, func() bool { return !slices.ContainsFunc(s.waiters, (*buyer).silent) })
}

// rival tries once, as a fresh buyer, and is returned if it got in. One that meets an error
// has shown nothing, so another follows it until one is admitted or refused.
func (s *Script) rival(worker int, haltAt workload.Point) *buyer {
	// Only a server that was broken needs long to answer again.
	deadline := time.Now().Add(3 * time.Second)
	if s.Break != nil {
		deadline = time.Now().Add(patience)
	}
	// On Redis a grant outlives the connection that asked for it. The other
	// servers' locks go with their sessions, and tries do fail during an election.
	onRedis := s.Server != nil && servers.IsRedis(s.Server.Kind)
	var failed *buyer
	for s.err == nil {
		b := s.start(worker, 0, haltAt)
		s.await(patience, b.stopped)
		switch {
		case b.halted() || b.Admitted:
			return b
		case b.Outcome == workload.GaveUp && failed != nil && onRedis:
			s.fail(fmt.Errorf("a rival was refused, perhaps only because a failed try before it took the lock (%s)",
				failed.Err))
		case b.Outcome == workload.GaveUp:
			return nil
		case time.Now().After(deadline) || len(s.buyers) >= MaxBuyers/2:
			s.fail(Hopeless(fmt.Sprintf("no rival got an answer from the lock (%s)", b.Err)))
		}
		s.idle(100 * time.Millisecond)
		failed = b
	}
	return nil
}

// rivalsUntilAdmitted sends rivals until one is admitted, or the time is over.
func (s *Script) rivalsUntilAdmitted(limit time.Duration, haltAt workload.Point) {
	deadline := time.Now().Add(limit)
	for {
		last := time.Now().After(deadline)
		s.second = s.rival(rivalsWorker, haltAt)
		if s.second != nil || s.err != nil {
			return
		}
		if last {
			s.Note("two leases have passed, and no rival got in")
			return
		}
		s.idle(min(s.Lease/rivalsPerLease, time.Until(deadline)))
	}
}
