package handofflock

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/strategies"
)

// The server's clock judges this, so a stall of the test cannot fail it.
func TestSeveralDeadProcessesBlockALockForOneLeaseInAll(t *testing.T) {
	s := newStage(t)
	dead := []*actor{s.actor(shortLease), s.actor(shortLease), s.actor(shortLease), s.actor(shortLease)}
	rival := s.actor(shortLease)
	dead[0].take()
	for _, a := range dead[1:] {
		a.queue(t.Context())
		a.queue(t.Context())
	}
	for _, a := range dead {
		a.cutOff.Store(true)
		a.deaf.Store(true)
	}
	for _, a := range dead {
		s.eventually("its last request has ended", func() bool {
			a.mu.Lock()
			defer a.mu.Unlock()
			return a.lines[s.key] == nil || a.lines[s.key].failures > 0
		})
	}
	died := s.admin.Time(t.Context()).Val()
	s.eventually("the rival is admitted", func() bool {
		asked := s.admin.Time(t.Context()).Val()
		_, err := rival.try()
		if errors.Is(err, strategies.ErrNotAcquired) && asked.Sub(died) > shortLease {
			t.Fatalf("refused %v after the deaths", asked.Sub(died))
		}
		return err == nil
	})
}

func TestAWaiterNeedsNoMessageOrHeartbeatToOutliveADeadHolder(t *testing.T) {
	s := newStage(t)
	dead := s.actor(shortLease)
	hold := dead.take()
	waiter := s.actor(longLease).queue(t.Context())
	dead.cutOff.Store(true)
	if next := s.granted(waiter); next.Fence() < hold.Fence()+maxTurn {
		t.Errorf("token %d is within the dead holder's block from %d", next.Fence(), hold.Fence())
	}
	receive(s, hold.Lost())
	if err := hold.Release(); !errors.Is(err, strategies.ErrNotHeld) {
		t.Errorf("got %v", err)
	}
}

func TestTheLockIsNotPassedOnALeaseThatMayHaveRunOut(t *testing.T) {
	for name, left := range map[string]time.Duration{"expired": -time.Second, "nearly expired": longLease / 4} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			paused, other := s.actor(longLease), s.actor(longLease)
			first, second, third := other.take(), paused.queue(t.Context()), paused.queue(t.Context())
			s.must(first.Release())
			hold := s.granted(second)
			rival := other.queue(t.Context())

			// This is how a process wakes from a pause: no timer has fired yet.
			paused.mu.Lock()
			hold.turn.expiry = paused.now() + left
			paused.mu.Unlock()
			if err := hold.Release(); errors.Is(err, strategies.ErrNotHeld) != (left < 0) {
				t.Errorf("got %v", err)
			}
			s.must(s.granted(rival).Release())
			s.granted(third)
		})
	}
}

func TestAGrantThatIsOlderThanItsLeaseIsNotBelieved(t *testing.T) {
	s := newStage(t)
	s.actor(longLease).take()
	a := s.actor(longLease)
	waiter := a.queue(t.Context())
	a.granted(grant{ticket: 1, stamp: a.now() - longLease, fence: 7, key: s.key})
	s.eventually("it asks again", func() bool { return a.requests.Load() == 2 })
	select {
	case got := <-waiter:
		t.Errorf("got %+v", got)
	default:
	}
}

func TestALostMessageIsMadeUpForByTheNextHeartbeat(t *testing.T) {
	s := newStage(t)
	hold, deaf := s.actor(longLease).take(), s.actor(shortLease)
	deaf.deaf.Store(true)
	waiter := deaf.queue(t.Context())
	s.must(hold.Release())
	s.granted(waiter)
}

func TestAReconnectFindsTheGrantThatItMissed(t *testing.T) {
	s := newStage(t)
	hold, a := s.actor(longLease).take(), s.actor(longLease)
	a.deaf.Store(true)
	waiter := a.queue(t.Context())
	s.must(hold.Release())
	s.must(s.admin.ClientKillByFilter(t.Context(), "TYPE", "pubsub").Err())
	s.granted(waiter)
}

func TestALostReplyNeitherRefusesTheCallerNorStrandsTheLock(t *testing.T) {
	s := newStage(t)
	a := s.actor(longLease)
	a.lostReplies.Store(1)
	hold, err := a.try()
	s.must(err)
	a.lostReplies.Store(1)
	s.must(hold.Release())
	_, err = s.actor(longLease).try()
	s.must(err)
}

func TestAnUnreachableServerIsAnErrorAndNotARefusal(t *testing.T) {
	s := newStage(t)
	a := s.actor(longLease)
	a.cutOff.Store(true)
	for _, wait := range []time.Duration{0, time.Millisecond} {
		if _, err := a.Acquire(t.Context(), strategies.Request{Key: s.key, Wait: wait}); err == nil ||
			errors.Is(err, strategies.ErrNotAcquired) {
			t.Errorf("wait %v: got %v", wait, err)
		}
	}
	s.eventually("the line is forgotten", func() bool { return a.lineCount() == 0 })
	waiter := a.queue(t.Context())
	a.cutOff.Store(false)
	s.granted(waiter)
}

func TestRequestsThatArriveLateDoNotTouchALaterTurn(t *testing.T) {
	s := newStage(t)
	a := s.actor(longLease)
	s.must(a.take().Release())
	hold := a.take()
	before := s.admin.Get(t.Context(), s.key).Val()
	for _, late := range []request{{want: wantWait, ticket: 1}, {want: wantRenew, ticket: 1},
		{want: wantLeave, ticket: 2}} {
		_, err := a.ask(s.key, late)
		if after := s.admin.Get(t.Context(), s.key).Val(); err != nil || after != before {
			t.Errorf("%+v: %v; %q became %q", late, err, before, after)
		}
	}
	s.must(hold.Release())
}

func TestATurnThatNobodyWaitsForIsPassedOn(t *testing.T) {
	s := newStage(t)
	hold, gone := s.actor(longLease).take(), s.actor(longLease)
	_, err := gone.ask(s.key, request{want: wantWait}) // as if it arrived after its caller had left
	s.must(err)
	waiter := s.actor(longLease).queue(t.Context())
	s.must(hold.Release())
	s.granted(waiter)
}

func TestTokensStillRiseWhenRedisComesBackEmpty(t *testing.T) {
	s := newStage(t)
	hold := s.actor(longLease).take()
	s.must(errors.Join(s.admin.FlushAll(t.Context()).Err(), s.admin.ScriptFlush(t.Context()).Err()))
	if next := s.actor(longLease).take(); next.Fence() <= hold.Fence() {
		t.Errorf("token %d after %d", next.Fence(), hold.Fence())
	}
	s.must(s.admin.ClientKillByFilter(t.Context(), "TYPE", "pubsub").Err())
	receive(s, hold.Lost())
}

func TestTokensRiseAheadOfTheClockAndStopAtTheLimit(t *testing.T) {
	s := newStage(t)
	a := s.actor(longLease)
	last := int64(strategies.MaxFence - maxTurn - 1)
	s.must(s.admin.Set(t.Context(), s.key, "handoff:"+strconv.FormatInt(last, 10), 0).Err())
	for range 2 {
		hold := a.take()
		last++
		if hold.Fence() != last {
			t.Errorf("token %d, want %d", hold.Fence(), last)
		}
		s.must(hold.Release())
	}
	if _, err := a.Acquire(t.Context(), strategies.Request{Key: s.key, Wait: time.Hour}); err == nil ||
		!strings.Contains(err.Error(), "used up") {
		t.Errorf("got %v", err)
	}
}

func TestAWaiterIsToldWhatTheServerRefuses(t *testing.T) {
	for refusal, command := range map[string][]any{
		"ACL":        {"ACL", "SETUSER", "default", "-time"},
		"OOM":        {"CONFIG", "SET", "maxmemory", "1"},
		"NOREPLICAS": {"CONFIG", "SET", "min-replicas-to-write", "1"},
	} {
		t.Run(refusal, func(t *testing.T) {
			s := newStage(t)
			waiter := s.actor(shortLease)
			s.must(s.admin.Do(t.Context(), command...).Err())
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			_, err := waiter.Acquire(ctx, strategies.Request{Key: s.key, Wait: longLease})
			if !conn.Is[redis.Error](err) {
				t.Errorf("got %v, want the server's error", err)
			}
		})
	}
}
