package handofflock

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

func TestATurnServesThoseWhoWaitedWithoutARoundTripAndThenMovesOn(t *testing.T) {
	s := newStage(t)
	a, b, c := s.actor(longLease), s.actor(longLease), s.actor(longLease)
	hold := a.take()
	order := []<-chan outcome{b.queue(t.Context()), b.queue(t.Context()), b.queue(t.Context()), c.queue(t.Context())}
	for i := 0; i < len(order); i++ {
		s.must(hold.Release())
		next := s.granted(order[i])
		if next.Fence() <= hold.Fence() {
			t.Errorf("holder %d has token %d after %d", i, next.Fence(), hold.Fence())
		}
		hold = next
		if i == 0 {
			order = append(order, b.queue(t.Context())) // too late for this turn
		}
		if i == 2 && (b.requests.Load() != 1 || c.requests.Load() != 1) {
			t.Errorf("the waiting processes sent %d and %d requests, want one each", b.requests.Load(),
				c.requests.Load())
		}
	}
	s.must(hold.Release())
}

func TestATurnEndsWithItsBlockOfTokens(t *testing.T) {
	s := newStage(t)
	a, b := s.actor(longLease), s.actor(longLease)
	first := a.take()
	var waiters []<-chan outcome
	for range maxTurn + 1 {
		waiters = append(waiters, b.queue(t.Context()))
	}
	other := a.queue(t.Context())
	s.must(first.Release())
	s.eventually("the first process queues again", func() bool { return s.entries() == 2 && a.requests.Load() == 2 })
	last := first.Fence()
	for _, waiter := range append(waiters[:maxTurn:maxTurn], other, waiters[maxTurn]) {
		hold := s.granted(waiter)
		if hold.Fence() <= last {
			t.Fatalf("token %d after %d", hold.Fence(), last)
		}
		last = hold.Fence()
		s.must(hold.Release())
	}
}

// Each buyer is back in line before the next one releases, so the shares do not
// depend on the scheduler.
func TestBuyersGetEqualSharesHoweverCrowdedTheirProcessIs(t *testing.T) {
	const rounds = 5
	s := newStage(t)
	type buyer struct {
		process *actor
		waiter  <-chan outcome
	}
	hold := s.actor(longLease).take()
	var buyers []buyer
	for _, crowd := range []int{200, 1, 20} {
		process := s.actor(longLease)
		for range crowd {
			buyers = append(buyers, buyer{process, process.queue(t.Context())})
		}
	}
	s.must(hold.Release())
	for range rounds {
		for i, b := range buyers {
			hold := s.granted(b.waiter)
			s.eventually("every process is in the queue", func() bool { return s.entries() == 3 })
			s.must(hold.Release())
			buyers[i].waiter = b.process.queue(t.Context())
		}
	}
}

func TestACallerWhoTriesOnceLeavesNoEntry(t *testing.T) {
	s := newStage(t)
	s.actor(longLease).take()
	rival := s.actor(longLease)
	if _, err := rival.try(); !errors.Is(err, strategies.ErrNotAcquired) || s.entries() != 1 ||
		rival.requests.Load() != 1 {
		t.Errorf("got %v, %d entries, %d requests", err, s.entries(), rival.requests.Load())
	}
}

func TestTheShortestWaitStillGetsAFreeLock(t *testing.T) {
	s := newStage(t)
	_, err := s.actor(longLease).Acquire(t.Context(), strategies.Request{Key: s.key, Wait: time.Nanosecond})
	s.must(err)
}

func TestACrowdThatIsCancelledCostsOneRequestAndLeavesNothing(t *testing.T) {
	s := newStage(t)
	hold, crowd := s.actor(longLease).take(), s.actor(longLease)
	ctx, cancel := context.WithCancel(t.Context())
	var waiters []<-chan outcome
	for range 2000 {
		waiters = append(waiters, crowd.queue(ctx))
	}
	cancel()
	for _, waiter := range waiters {
		if got := receive(s, waiter); !errors.Is(got.err, context.Canceled) {
			t.Fatalf("got %v", got.err)
		}
	}
	s.eventually("the line is forgotten", func() bool { return crowd.lineCount() == 0 })
	if s.entries() != 1 || crowd.requests.Load() != 2 {
		t.Errorf("%d entries after %d requests", s.entries(), crowd.requests.Load())
	}
	s.must(hold.Release())
}

func TestIdleLocksLeaveNothingInRedisOrInTheProcess(t *testing.T) {
	s := newStage(t)
	a := s.actor(longLease)
	var running sync.WaitGroup
	for i := range 100 {
		running.Go(func() {
			hold, err := a.Acquire(t.Context(), strategies.Request{Key: strings.Repeat("k", i+1)})
			if err != nil || hold.Release() != nil {
				t.Error("lock", i, "failed:", err)
			}
		})
	}
	running.Wait()
	for _, key := range s.admin.Keys(t.Context(), "*").Val() {
		t.Errorf("left %q = %q", key, s.admin.Get(t.Context(), key).Val())
	}
	if a.lineCount() != 0 {
		t.Errorf("%d lines are left", a.lineCount())
	}
}

func TestAHoldIsReleasedOnlyOnce(t *testing.T) {
	s := newStage(t)
	a, b := s.actor(longLease), s.actor(longLease)
	first, second, third := b.take(), a.queue(t.Context()), a.queue(t.Context())
	s.must(first.Release())
	hold := s.granted(second)
	s.must(hold.Release())
	next := s.granted(third)
	if err := hold.Release(); !errors.Is(err, strategies.ErrNotHeld) {
		t.Errorf("got %v", err)
	}
	s.must(next.Release())
}

func TestCloseTurnsWaitersAwayButDoesNotFreeAHeldLock(t *testing.T) {
	s := newStage(t)
	a, b := s.actor(longLease), s.actor(longLease)
	hold, waiter := a.take(), b.queue(t.Context())
	s.must(errors.Join(b.Close(), a.Close()))
	receive(s, hold.Lost())
	_, err := a.try()
	if got := receive(s, waiter); !errors.Is(got.err, ErrClosed) || !errors.Is(err, ErrClosed) || s.entries() != 1 {
		t.Errorf("got %v and %v with %d entries", got.err, err, s.entries())
	}
}

func TestAKeyThatIsNoLockIsReportedAndLeftAlone(t *testing.T) {
	s := newStage(t)
	a := s.actor(longLease)
	for _, value := range []string{"precious", "42", "42 apples"} {
		s.must(s.admin.Set(t.Context(), s.key, value, 0).Err())
		_, err := a.Acquire(t.Context(), strategies.Request{Key: s.key, Wait: time.Hour})
		if err == nil || !strings.Contains(err.Error(), "other than a handoff lock") ||
			s.admin.Get(t.Context(), s.key).Val() != value {
			t.Errorf("%q: got %v", value, err)
		}
	}
}

func TestUnusableOptionsAreRefused(t *testing.T) {
	for _, options := range []Options{{Lease: time.Millisecond}, {Lease: -time.Second}, {ChannelPrefix: "my locks"}} {
		if _, err := New(t.Context(), nil, options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}

func FuzzAGrantKeepsItsKeyWhateverItHolds(f *testing.F) {
	f.Add("a key {with} spaces ")
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := parseGrant("1 2 3 " + text); !ok || got != (grant{1, 2, 3, text}) {
			t.Errorf("got %+v", got)
		}
		if got, ok := parseGrant(text); ok && !strings.HasSuffix(text, " "+got.key) {
			t.Errorf("got %+v", got)
		}
	})
}
