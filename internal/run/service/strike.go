package service

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/board"
)

// Nobody tells which instance holds the service's lock. But while the holder is
// stopped, the others have requests open and answer none. So a strike stops a busy
// instance, and if the others go on answering it lets go and tries again.
const (
	mostTries = 6
	// busyWithin is how long a strike waits for an instance to have a request open.
	busyWithin = 3 * time.Second
	lookEvery  = 2 * time.Millisecond
)

// AtHolder is the trigger of a strike at the instance that seems to hold the lock. It
// finds that instance by stopping it, and keeps it stopped until the strike is over.
func (s *Site) AtHolder(kind *fault.Kind, length time.Duration) fault.Trigger {
	return func(ctx context.Context, target *fault.Target) error {
		probe := fault.Pause
		switch {
		case kind.NeedsLinks() && !s.shop.Reaches():
			return errors.New("--service names no server to be cut off from")
		case kind.NeedsLinks():
			probe = fault.Cut
		case !process.CanPause:
			probe = fault.Action{Begin: func(context.Context, fault.Target) (string, error) { return "", nil }}
		}
		held, err := s.aim(ctx, probe, length)
		if err != nil {
			return err
		}
		in := held.instance
		target.Process, target.Name, target.Links, target.HeldSince = held, in.String(), in.firstLinks(), held.at
		target.Replace = func() error {
			err := in.start(ctx, listenWithin)
			held.posted.Down.Store(err != nil)
			return err
		}
		target.Defer(func() error {
			defer s.release(in)
			if kind.Kills() {
				return nil
			}
			held.stopWatching()
			s.note(kind.Name, held)
			return probe.End(held.target)
		})
		return nil
	}
}

// Pause and Resume are left to the trigger, which must stop watching before the instance runs again.
func (*stoppage) Pause() error  { return nil }
func (*stoppage) Resume() error { return nil }

func (s *stoppage) Kill() {
	s.stopWatching()
	s.posted.Down.Store(true)
	s.instance.Kill()
}

// Links are every instance's to the first server that --service names.
func (s *Site) Links() (links []*proxy.Proxy) {
	for _, in := range s.cluster.instances {
		links = append(links, in.firstLinks()...)
	}
	return links
}

func (in *instance) firstLinks() []*proxy.Proxy {
	if len(in.links) == 0 {
		return nil
	}
	return in.links[0].Proxies
}

// Disturb is a trigger that only notes that a strike is under way. Silence at such a
// time says nothing of who holds the lock.
func (s *Site) Disturb(_ context.Context, target *fault.Target) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.strikes++
	s.begun++
	target.Defer(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.strikes--
		return nil
	})
	return nil
}

// A stoppage is one instance held still, and what the others do meanwhile.
type stoppage struct {
	instance *instance
	posted   *board.Instance
	target   fault.Target
	at       int64
	// alone means that no other strike was under way at first, and begun is Site's then.
	alone bool
	begun int
	// pace is the usual time between answers, and zero if that is not known yet.
	pace time.Duration

	// answered is closed when another instance answers, after which waited stands still.
	answered     chan struct{}
	waited       time.Duration
	stopWatching func()
}

func (s *Site) aim(ctx context.Context, action fault.Action, length time.Duration) (*stoppage, error) {
	var last *instance
	for try := 1; ; try++ {
		held, err := s.claim(ctx, last)
		if err != nil {
			return nil, err
		}
		if _, err := action.Begin(ctx, held.target); err != nil {
			s.release(held.instance)
			return nil, err
		}
		held.at = clock.Now()
		// Replies that are on their way, and a hold that is just ending, need their time.
		grace := min(max(2*held.pace, 30*time.Millisecond), length/8)
		s.watch(held, grace)
		if try == mostTries || !held.alone || action.End == nil || len(s.cluster.instances) == 1 {
			return held, nil
		}
		select {
		case <-held.answered:
		case <-time.After(grace + min(max(4*held.pace, 100*time.Millisecond), length/4)):
			return held, nil
		case <-ctx.Done():
			return held, nil
		}
		held.stopWatching()
		err, last = action.End(held.target), held.instance
		if s.release(last); err != nil {
			return nil, err
		}
		// The lock needs a moment to be contended again, and is then held by either.
		_ = clock.Sleep(ctx, rand.N(2*grace+1))
	}
}

// claim picks an instance with a request open, and another than last if it can.
func (s *Site) claim(ctx context.Context, last *instance) (*stoppage, error) {
	for start := clock.Now(); clock.Since(start) < busyWithin; {
		if held := s.claimNow(last); held != nil {
			return held, nil
		}
		if err := clock.Sleep(ctx, lookEvery); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("for %v no instance that was free to be struck had a request open: raise the load, or space the strikes out", busyWithin)
}

func (s *Site) claimNow(last *instance) *stoppage {
	s.mu.Lock()
	defer s.mu.Unlock()
	var busy []*instance
	var answers int64
	for i, in := range s.cluster.instances {
		answers += s.board.Instances[i].Answered.Load()
		if !s.struck[in] && in.running() != nil && s.board.Instances[i].Open.Load() > 0 {
			busy = append(busy, in)
		}
	}
	if len(busy) > 1 {
		busy = slices.DeleteFunc(busy, func(in *instance) bool { return in == last })
	}
	if len(busy) == 0 {
		return nil
	}
	in := busy[rand.IntN(len(busy))]
	s.struck[in] = true
	held := &stoppage{
		instance: in, posted: &s.board.Instances[in.number-1], target: fault.Target{Process: in, Links: in.firstLinks()},
		alone: s.strikes == 1, begun: s.begun, answered: make(chan struct{}),
	}
	if first := s.board.FirstAnswer.Load(); answers > 2 && first != 0 {
		held.pace = max(time.Microsecond, (clock.Since(first)-s.stood)/time.Duration(answers-1))
	}
	return held
}

func (s *Site) release(in *instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.struck, in)
}

// watch measures how long, after grace, other instances keep buyers waiting in vain.
func (s *Site) watch(held *stoppage, grace time.Duration) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	held.stopWatching = func() { close(stop); <-stopped }
	others := func() (open, answered int64) {
		for i, in := range s.cluster.instances {
			if in != held.instance {
				open, answered = open+s.board.Instances[i].Open.Load(), answered+s.board.Instances[i].Answered.Load()
			}
		}
		return open, answered
	}
	s.watching.Go(func() {
		defer close(stopped)
		_, before := others()
		for again := time.Tick(lookEvery); ; {
			select {
			case <-again:
			case <-stop:
				return
			case <-s.closing:
				return
			}
			open, answered := others()
			switch {
			case clock.Since(held.at) < grace:
				before = answered
			case answered > before:
				close(held.answered)
				return
			case open > 0:
				held.waited += lookEvery // not the time gone by, in which the machine may have stalled
			}
		}
	})
}

// note tells the audit what a pause or a partition was seen to do.
func (s *Site) note(kind string, held *stoppage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := audit.Stoppage{
		Kind: kind, Length: clock.Since(held.at), Pace: held.pace, Waited: held.waited,
		Alone: held.alone && held.begun == s.begun,
	}
	select {
	case <-held.answered:
		seen.OthersAnswered = true
	default:
	}
	s.stood += held.waited
	s.stoppages = append(s.stoppages, seen)
}
