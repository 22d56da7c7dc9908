package fault

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// The scripts of the faults that strike between the holder and the lock's
// server. They aim at single requests on the wire, so they need no help from the
// lock, and cannot be misled by it.

// traffic is how many requests one uncontended call sends through each link.
type traffic struct{ acquire, release []int }

// The first rehearsal may load scripts, and any may meet a renewal; the least
// count is the call's own.
const rehearsals = 3

func (s *Script) rehearse(ctx context.Context) (traffic, error) {
	var t traffic
	for range s.Links {
		t.acquire, t.release = append(t.acquire, math.MaxInt), append(t.release, math.MaxInt)
	}
	for range rehearsals {
		for _, least := range [][]int{t.acquire, t.release} {
			before := s.counts(requests)
			if err := s.rehearseCall(ctx); err != nil {
				return t, err
			}
			now := s.counts(requests)
			for i, after := range now {
				sent := after - before[i]
				if s.Server.Kind == strategies.Etcd {
					sent = sum(now) - sum(before) // its client takes the endpoints in turn
				}
				least[i] = min(least[i], sent)
			}
		}
	}
	if sum(t.acquire) == 0 {
		return t, OutOfReach("this lock sent nothing to the server that lockbench gave it" + nameTheServer)
	}
	return t, nil
}

const nameTheServer = "; say where it lives, as in --exec NAME:mysql=COMMAND, and take its address from the environment"

// rehearsalWait is ample for a free lock, and far below the longest leases.
const rehearsalWait = 5 * time.Second

func (s *Script) rehearseCall(ctx context.Context) error {
	news, err := s.rehearseIn(ctx, victimsWorker, rehearsalWait)
	switch {
	case err != nil || news.Err == "":
		return err
	case news.Outcome == workload.GaveUp:
		return Hopeless(fmt.Sprintf("with nobody else about, the lock stayed taken for %s: its release may free nothing; try lockbench check", rehearsalWait))
	}
	return fmt.Errorf("the lock failed with nobody else about: %s", news.Err)
}

func (s *Script) rehearseIn(ctx context.Context, worker int, wait time.Duration) (wire.Progress, error) {
	s.Send(worker, wire.Instruction{Kind: wire.Rehearse, Wait: wait})
	select {
	case <-ctx.Done():
		return wire.Progress{}, ctx.Err()
	case <-time.After(patience + wait):
		return wire.Progress{}, errTooSlow
	case news := <-s.News:
		return news, nil
	}
}

func requests(link *proxy.Proxy) *proxy.Valve { return link.Requests }
func replies(link *proxy.Proxy) *proxy.Valve  { return link.Replies }

func (s *Script) counts(valve func(*proxy.Proxy) *proxy.Valve) []int {
	counts := make([]int, len(s.Links))
	for i, link := range s.Links {
		counts[i] = valve(link).Count()
	}
	return counts
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (s *Script) heal() {
	for _, link := range s.Links {
		link.Requests.Open()
		link.Replies.Open()
	}
}

// A tripwire hears from valves, which call it from their own goroutines.
type tripwire struct {
	tripped atomic.Bool
	wake    chan struct{}
}

func newTripwire() *tripwire { return &tripwire{wake: make(chan struct{})} }

func (t *tripwire) trip() {
	if !t.tripped.Swap(true) {
		close(t.wake)
	}
}

// awaitTrip fails if the victim's call ended without the trap having sprung.
func (s *Script) awaitTrip(ctx context.Context, t *tripwire, victim *buyer) error {
	err := s.await(ctx, patience, t.wake, func() bool { return t.tripped.Load() || victim.finished })
	if err == nil && !t.tripped.Load() {
		err = errors.New("the fault never struck: the request that it waited for was not sent")
	}
	return err
}

func partition(ctx context.Context, s *Script) error {
	if _, err := s.rehearse(ctx); err != nil {
		return err
	}
	return s.whileHolding(ctx, func(*buyer) error {
		return s.strike(ctx, Cut, "the holder's process is cut off from the lock's server", "the network heals", func() error {
			_, err := s.rivalsUntilAdmitted(ctx, 0)
			return err
		})
	})
}

func lostReply(ctx context.Context, s *Script) error {
	sent, err := s.rehearse(ctx)
	if err != nil {
		return err
	}
	lost := newTripwire()
	for i, link := range s.Links {
		// In SQL the grant follows BEGIN or SET; elsewhere it is the first request.
		grant := 1
		if s.Server.Kind == strategies.MySQL || s.Server.Kind == strategies.Postgres {
			grant = sent.acquire[i]
		}
		if sent.acquire[i] > 0 {
			link.Replies.DropAt(grant, lost.trip)
		}
	}
	victim := s.start(victimsWorker, s.Wait, 0)
	if err := s.awaitTrip(ctx, lost, victim); err != nil {
		return err
	}
	_, _ = s.Inject(ctx, Injection{Target: s.Target, Story: "the server's reply to an acquire is lost"})
	// A library that tries again may now wait for its own lease to run out.
	err = s.awaitAtMost(ctx, s.Lease/2, func() bool { return victim.finished || victim.waited })
	s.heal()
	return err
}

func lateRelease(ctx context.Context, s *Script) error {
	return s.stalledRelease(ctx, "the holder's release is held up", func(int) int { return 1 })
}

func splitRelease(ctx context.Context, s *Script) error {
	return s.stalledRelease(ctx, "the last command of the holder's release is held up", func(all int) int { return all })
}

// stalledRelease holds back one of a release's requests, which `which` picks
// given their number, until someone else holds the lock.
func (s *Script) stalledRelease(ctx context.Context, story string, which func(all int) int) error {
	victim, err := s.stallRelease(ctx, which)
	if err != nil {
		return err
	}
	_, _ = s.Inject(ctx, Injection{Target: s.Target, Story: story})
	second, err := s.rivalsUntilAdmitted(ctx, workload.AfterRead)
	if err != nil {
		return err
	}
	s.Note("the stale release goes on")
	if err := s.completeRelease(ctx, victim); err != nil {
		return err
	}
	if _, err := s.rival(ctx, (rivalsWorker+1)%s.Workers, 0); err != nil || second == nil || !second.halted {
		return err
	}
	return s.finish(ctx, second)
}

// stallRelease returns a victim that is stalled inside its release. With no link
// to hold a request in, it is stalled just before the first.
func (s *Script) stallRelease(ctx context.Context, which func(all int) int) (*buyer, error) {
	if len(s.Links) == 0 {
		return s.haltVictim(ctx, workload.BeforeRelease)
	}
	sent, err := s.rehearse(ctx)
	if err != nil {
		return nil, err
	}
	if sum(sent.release) == 0 {
		return nil, OutOfReach("this lock's release returns without having sent anything")
	}
	victim, err := s.haltVictim(ctx, workload.BeforeRelease)
	if err != nil {
		return nil, err
	}
	stalled := newTripwire()
	for i, link := range s.Links {
		if sent.release[i] > 0 {
			link.Requests.ShutAt(which(sent.release[i]), stalled.trip)
		}
	}
	s.resume(victim, workload.GoOn)
	return victim, s.awaitTrip(ctx, stalled, victim)
}

func (s *Script) completeRelease(ctx context.Context, victim *buyer) error {
	if victim.halted {
		return s.finish(ctx, victim)
	}
	repliesBefore, gaveUp := sum(s.counts(replies)), victim.finished
	s.heal()
	if !gaveUp {
		return s.await(ctx, patience, nil, func() bool { return victim.finished })
	}
	// The client has timed out, so only the server's reply shows that it ran.
	for deadline := time.Now().Add(s.Lease / 4); sum(s.counts(replies)) == repliesBefore && time.Now().Before(deadline); {
		if err := s.idle(ctx, time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
