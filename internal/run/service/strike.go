package service

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/strategies"
)

// A strike tests a lock only while its instance holds it: a crash at any other moment would pass a lock that
// never expires. While the holder is stopped, the others have requests open and answer none. So a strike stops
// the instance that it names, or else a busy one, and if the others go on answering it lets go and tries again.
const (
	mostTries = 6
	// busyWithin is how long a strike waits for an instance to have a request open.
	busyWithin = 3 * time.Second
	lookEvery  = 2 * time.Millisecond
)

// A stoppage is one instance held still, and what the others do meanwhile.
type stoppage struct {
	audit.Stoppage
	*instance
	// begun is the Site's when it was stopped, and answers the others' once it had taken effect.
	begun, answers int64
}

// AtHolder is the trigger of a strike at an instance. It leaves that instance stopped, or cut off.
func (s *Site) AtHolder(kind *fault.Kind, length time.Duration) fault.Trigger {
	probe := fault.Pause
	if kind.NeedsLinks() || !process.CanPause { // with no links, a cut does nothing
		probe = fault.Cut
	}
	return func(ctx context.Context, target *fault.Target) error {
		for try := 1; ; try++ {
			held, err := s.claim(ctx, kind.Instance, try)
			if err != nil {
				return err
			}
			held.Kind = kind.Name
			held.Length = length
			target.Process = held.instance
			target.Links = s.linksOf(held.instance, kind)
			if _, err := probe.Begin(ctx, *target); err != nil {
				return err
			}
			target.HeldSince = clock.Now()
			// Replies that are on their way, and a hold that is just ending, need their time.
			grace := min(max(2*held.Pace, 30*time.Millisecond), length/8)
			_ = clock.Sleep(ctx, grace)
			_, held.answers = s.others(held.instance)
			s.watch(ctx, held, clock.Now()+int64(min(max(4*held.Pace, 100*time.Millisecond), length/4)))
			if !held.OthersAnswered || !held.Alone || try == mostTries {
				if kind.NeedsLinks() { // each cut needs a heal of its own
					target.Defer(func() error { return probe.End(*target) })
				}
				s.follow(ctx, held, kind, target)
				return nil
			}
			s.struck.Delete(held.instance)
			if err := probe.End(*target); err != nil {
				return err
			}
			// The lock needs a moment to be contended again, and is then held by any of them.
			_ = clock.Sleep(ctx, rand.N(2*grace+1))
		}
	}
}

// follow replaces an instance that is killed, and tells the audit what a pause or a partition was seen to do.
func (s *Site) follow(ctx context.Context, held *stoppage, kind *fault.Kind, target *fault.Target) {
	target.Name = held.String()
	down := &s.board.Instances[held.number-1].Down
	down.Store(kind.Kills())
	target.Replace = func() error {
		err := held.start(ctx, listenWithin)
		down.Store(err != nil)
		return err
	}
	var watching sync.WaitGroup
	watching.Go(func() { s.watch(ctx, held, target.HeldSince+int64(held.Length)) })
	target.Defer(func() error {
		watching.Wait()
		s.struck.Delete(held.instance)
		s.mu.Lock()
		defer s.mu.Unlock()
		held.Alone = held.Alone && held.begun == s.begun.Load()
		if !kind.Kills() {
			s.stood += held.Waited
			s.stoppages = append(s.stoppages, held.Stoppage)
		}
		return nil
	})
}

// Links are every instance's to the server that a kind of strike cuts off.
func (s *Site) Links(kind *fault.Kind) (links []*proxy.Proxy) {
	for _, in := range s.instances {
		links = append(links, s.linksOf(in, kind)...)
	}
	return links
}

func (s *Site) linksOf(in *instance, kind *fault.Kind) (links []*proxy.Proxy) {
	for _, tap := range in.taps {
		if s.cuts(kind, tap.Server) {
			links = append(links, tap.Link)
		}
	}
	return links
}

// cuts tells whether a kind strikes the way to a server. One that names none means the first of --service.
func (s *Shop) cuts(kind *fault.Kind, server strategies.Server) bool {
	return kind.NeedsLinks() && server == cmp.Or(kind.Server, named(s.Command)[0])
}

// Disturb is a trigger that only notes that a strike is under way. Silence at such a
// time says nothing of who holds the lock.
func (s *Site) Disturb(_ context.Context, target *fault.Target) error {
	s.begun.Add(1)
	target.Defer(func() error {
		s.ended.Add(1)
		return nil
	})
	return nil
}

// claim waits for an instance with a request open: the one of that number, or with zero another at each try.
func (s *Site) claim(ctx context.Context, number, try int) (*stoppage, error) {
	for start := clock.Now(); clock.Since(start) < busyWithin; {
		for i := range s.instances {
			in := s.instances[(try+i)%s.Copies]
			busy := in.Running() != nil && s.board.Instances[in.number-1].Open.Load() > 0
			if !busy || number != 0 && number != in.number {
				continue
			}
			if _, taken := s.struck.LoadOrStore(in, true); !taken {
				begun := s.begun.Load()
				seen := audit.Stoppage{Alone: begun-s.ended.Load() == 1, Pace: s.pace()}
				return &stoppage{Stoppage: seen, instance: in, begun: begun}, nil
			}
		}
		if err := clock.Sleep(ctx, lookEvery); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("for %v no instance that it could strike had a request open: "+
		"raise the load, or space the strikes out", busyWithin)
}

// pace is the usual time between answers, and zero if that is not known yet.
func (s *Site) pace() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, answers := s.others(nil)
	if first := s.board.FirstAnswer.Load(); answers > 2 && first != 0 {
		return max(time.Microsecond, (clock.Since(first)-s.stood)/time.Duration(answers-1))
	}
	return 0
}

// others sums up the requests that all instances but one have open, and have answered.
func (s *Site) others(but *instance) (open, answered int64) {
	for i, in := range s.instances {
		if in != but {
			open += s.board.Instances[i].Open.Load()
			answered += s.board.Instances[i].Answered.Load()
		}
	}
	return open, answered
}

// watch measures how long the other instances keep buyers waiting in vain, until one answers or the time is up.
func (s *Site) watch(ctx context.Context, held *stoppage, until int64) {
	for range time.Tick(lookEvery) {
		open, answered := s.others(held.instance)
		if ctx.Err() != nil || clock.Now() >= until {
			return
		}
		if answered > held.answers {
			held.OthersAnswered = true
			return
		}
		if open > 0 {
			held.Waited += lookEvery // not the time gone by, in which the machine may have stalled
		}
	}
}
