package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// The victim is always in the first worker, and rivals come from the second.
const (
	victimsWorker = 0
	rivalsWorker  = 1
)

// MaxBuyers bounds the buyers that one script starts, and MaxAtOnce those at
// work in one process.
const (
	MaxBuyers = 1000
	MaxAtOnce = 1 + queuedWaiters
)

// patience bounds the wait for a step that should take no time.
const patience = 30 * time.Second

// A Script is a fault's script as it is played: what it can see and do.
type Script struct {
	Workers int
	// FirstBuyer is the victim's number; the script's other buyers follow it.
	FirstBuyer  int
	Lease, Wait time.Duration

	Send func(worker int, instruction wire.Instruction)
	News <-chan wire.Progress
	*Engine

	// Target is the victim's process, its links to the lock's servers, and those servers.
	Target
	Server *servers.Service

	buyers []*buyer
}

// strike does an action to the target, and ends it once meanwhile has returned.
func (s *Script) strike(ctx context.Context, action Action, story, ending string, meanwhile func() error) error {
	active, err := s.Inject(ctx, Injection{Action: action, Target: s.Target, Story: story})
	if err != nil {
		return err
	}
	err = meanwhile()
	if ending != "" {
		s.Note(ending)
	}
	return errors.Join(err, active.End())
}

// A buyer is the script's view of one of its buyers.
type buyer struct {
	number, worker           int
	waited, halted, finished bool
	admitted                 bool
	outcome                  workload.Outcome
	err                      string
}

// stopped tells whether the buyer can get no further by itself.
func (b *buyer) stopped() bool { return b.halted || b.finished }

func (s *Script) start(worker int, wait time.Duration, haltAt workload.Point) *buyer {
	b := &buyer{number: s.FirstBuyer + len(s.buyers), worker: worker}
	s.buyers = append(s.buyers, b)
	s.Send(worker, wire.Instruction{Kind: wire.Buy, Buyer: b.number, Wait: wait, Point: haltAt})
	return b
}

var errTooSlow = errors.New("a buyer did not take its next step in time")

// await follows the news until done holds. It also looks again on wake.
func (s *Script) await(ctx context.Context, limit time.Duration, wake <-chan struct{}, done func() bool) error {
	timeout := time.After(limit)
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return errTooSlow
		case <-wake:
		case news := <-s.News:
			if i := news.Buyer - s.FirstBuyer; i >= 0 && i < len(s.buyers) {
				s.buyers[i].hear(news)
			}
		}
	}
	return nil
}

func (b *buyer) hear(news wire.Progress) {
	switch news.State {
	case wire.Waiting:
		b.waited = true
	case wire.Halted:
		b.halted = true
	case wire.Finished:
		b.finished, b.admitted, b.outcome, b.err = true, news.Admitted, news.Outcome, news.Err
	}
}

// haltVictim brings a fresh buyer to a point, on a lock that is free.
func (s *Script) haltVictim(ctx context.Context, point workload.Point) (*buyer, error) {
	victim := s.start(victimsWorker, s.Wait, point)
	return victim, s.awaitHalt(ctx, victim)
}

func (s *Script) awaitHalt(ctx context.Context, b *buyer) error {
	if err := s.await(ctx, patience+s.Wait, nil, b.stopped); err != nil || b.halted {
		return err
	}
	return fmt.Errorf("the holder did not get as far as the fault (%s %s)", b.outcome, b.err)
}

func (s *Script) resume(b *buyer, action workload.Action) {
	b.halted = false
	s.Send(b.worker, wire.Instruction{Kind: wire.Resume, Buyer: b.number, Action: action})
}

// finish lets a halted buyer go on to its answer.
func (s *Script) finish(ctx context.Context, b *buyer) error {
	s.resume(b, workload.GoOn)
	return s.await(ctx, patience+s.Wait, nil, func() bool { return b.finished })
}

// rival tries once, as a fresh buyer. One that meets an error has shown nothing,
// so another follows it until one is admitted or refused.
func (s *Script) rival(ctx context.Context, worker int, haltAt workload.Point) (*buyer, error) {
	var failed *buyer
	// Only a server that was broken needs long to answer again.
	deadline := time.Now().Add(3 * time.Second)
	if s.Break != nil {
		deadline = time.Now().Add(patience)
	}
	for {
		b := s.start(worker, 0, haltAt)
		if err := s.await(ctx, patience, nil, b.stopped); err != nil {
			return nil, err
		}
		if b.outcome == workload.GaveUp && failed != nil && s.onRedis() {
			return nil, fmt.Errorf("a rival was refused, perhaps only because a failed try before it took the lock (%s)", failed.err)
		}
		if b.halted || b.admitted || b.outcome == workload.GaveUp {
			return b, nil
		}
		if time.Now().After(deadline) || len(s.buyers) >= MaxBuyers/2 {
			return nil, Hopeless(fmt.Sprintf("no rival got an answer from the lock (%s)", b.err))
		}
		if err := s.idle(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
		failed = b
	}
}

// onRedis tells whether a grant outlives the connection that asked for it. The
// other servers' locks go with their sessions, and tries do fail during an election.
func (s *Script) onRedis() bool {
	return s.Server != nil && (s.Server.Kind == strategies.Redis || s.Server.Kind == strategies.Redlock)
}

// rivalsPerLease is how often rivals try while a holder is stalled.
const rivalsPerLease = 6

// rivalsUntilAdmitted sends rivals until one is admitted, and returns it; or
// until two leases have passed, and returns nil.
func (s *Script) rivalsUntilAdmitted(ctx context.Context, haltAt workload.Point) (*buyer, error) {
	for deadline := time.Now().Add(2 * s.Lease); ; {
		last := time.Now().After(deadline)
		b, err := s.rival(ctx, rivalsWorker, haltAt)
		if err != nil || b.halted || b.admitted {
			return b, err
		}
		if last {
			s.Note("two leases have passed, and no rival got in")
			return nil, nil
		}
		if err := s.idle(ctx, min(s.Lease/rivalsPerLease, time.Until(deadline))); err != nil {
			return nil, err
		}
	}
}

// awaitAtMost is await for something that need not happen.
func (s *Script) awaitAtMost(ctx context.Context, limit time.Duration, done func() bool) error {
	if err := s.await(ctx, limit, nil, done); !errors.Is(err, errTooSlow) {
		return err
	}
	return nil
}

func (s *Script) idle(ctx context.Context, d time.Duration) error {
	return s.awaitAtMost(ctx, d, func() bool { return false })
}
