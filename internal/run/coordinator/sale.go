package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

const (
	tick = 25 * time.Millisecond
	// hungAfter is how long attempts may stay unanswered once every wait is over.
	// It is above the clients' own timeouts.
	hungAfter = 25 * time.Second
	// stoppedWithin is the same for the waiters of a sale that was stopped.
	stoppedWithin = 5 * time.Second
)

// pace is what the sale's loop knows of its own progress.
type pace struct {
	// waitsEnd is when the last wait should be over; zero until the crowd is in.
	waitsEnd int64
	stopped  bool
	answered int64
	quiet    time.Duration
}

// sell runs the sale and feeds the audit its whole history.
func (s *session) sell(ctx context.Context, links []*proxy.Proxy) error {
	ctx, cancel := context.WithCancel(ctx)
	var p pace
	var scriptOver <-chan error
	s.usage.begin(ctx, s.services())
	start := clock.Now()
	if s.Fault == nil {
		start = s.startTime()
		s.openAt(&p, start)
		s.merger.Add(s.scriptStream(), nil, audit.Ended)
	}
	s.auditor = audit.New(s.setup(start))
	lost := s.startWatches(ctx)
	if s.Fault != nil {
		scriptOver = s.startScript(ctx, links)
	}

	err := s.follow(ctx, &p, lost, scriptOver)
	s.end = clock.Now()
	if err == nil {
		err = s.confirmServers(ctx)
		s.usage.finish(ctx, s.services())
	}
	cancel()
	s.closeHistory()
	return err
}

func (s *session) follow(ctx context.Context, p *pace, lost <-chan error, scriptOver <-chan error) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for slices.ContainsFunc(s.workers, func(w *worker) bool { return !w.gone }) {
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case err = <-lost:
			s.serverLost = true
		case d := <-s.inbox:
			err = s.receive(d)
		case scriptErr := <-scriptOver:
			err = s.afterScript(p, scriptErr)
		case <-ticker.C:
			if s.auditor.Advance(min(s.drain(), clock.Now())) && p.waitsEnd != 0 {
				s.stop(p)
			}
			err = s.checkPulse(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) afterScript(p *pace, err error) error {
	if _, skipped := errors.AsType[fault.NotApplicable](err); skipped {
		return err
	}
	if s.script.failure = err; err != nil {
		s.script.mark(audit.FaultOver, clock.Now())
		s.stop(p)
		return nil //nolint:nilerr // it spoils the trial, not the run
	}
	start := s.startTime()
	s.script.mark(audit.FaultOver, start)
	s.openAt(p, start)
	return nil
}

// startTime leaves the order time to reach every worker.
func (s *session) startTime() int64 {
	lead := 10*time.Millisecond + time.Duration(len(s.workers))*500*time.Microsecond
	for _, w := range s.workers {
		if w.Process == nil {
			lead = max(lead, 200*time.Millisecond+4*w.ClockError)
		}
	}
	return clock.Now() + int64(lead)
}

func (s *session) openAt(p *pace, start int64) {
	for _, w := range s.workers {
		w.send(wire.Instruction{Kind: wire.Open, At: start + w.Offset})
	}
	p.waitsEnd = start + int64(s.expectedLength())
}

func (t Trial) expectedLength() time.Duration {
	if t.Duration > 0 {
		return t.Warmup + t.Duration + wire.Drain
	}
	return t.Ramp + t.Wait
}

func (s *session) stop(p *pace) {
	if p.stopped {
		return
	}
	p.stopped, p.waitsEnd, p.quiet = true, clock.Now(), 0
	for _, w := range s.workers {
		if !w.gone {
			w.send(wire.Instruction{Kind: wire.Stop})
		}
	}
}

// checkPulse bounds every way in which a sale could hang.
func (s *session) checkPulse(p *pace) error {
	for _, w := range s.workers {
		if w.gone || w.paused.Load() {
			continue
		}
		if w.silence += tick; w.silence > lostAfter {
			return fmt.Errorf("%s was lost: silent for %s", w, lostAfter)
		}
	}
	if answered := s.auditor.Answered(); answered > p.answered || p.waitsEnd == 0 || clock.Now() < p.waitsEnd {
		p.answered, p.quiet = answered, 0
		return nil
	}
	p.quiet += tick
	limit := hungAfter + s.Hold
	if s.Shop != nil {
		limit += s.Wait // a request is never cancelled, and this is its timeout
	}
	switch {
	case p.stopped && p.quiet > stoppedWithin+s.Hold:
		for _, w := range s.workers {
			s.bury(w) // the lock ignores cancellation; the verdict is in
		}
	case p.quiet > limit:
		return fmt.Errorf("attempts were still unanswered %s after their waits had run out: the lock or the store hangs", limit)
	}
	return nil
}

func (s *session) setup(start int64) audit.Setup {
	// A lock that has no lease is given the time of one all the same.
	lease := cmp.Or(s.lease(), s.TTL)
	setup := audit.Setup{
		Start: start, Warmup: s.Warmup, Duration: s.Duration, OpenLoop: s.Rate > 0, Expected: cmp.Or(s.Duration, s.Ramp),
		Buyers: s.Clients, Clicks: s.Clicks, Items: s.Items, Stock: s.InitialStock(), Unlimited: s.Stock == 0,
		Locked: s.Entry.Holds, Lease: lease, Expires: s.lease() > 0, StuckAfter: audit.StuckAfter(lease, s.Retry.Max),
		Fault: s.Fault != nil, PausesVictim: s.Fault != nil && s.Fault.Pauses, Trace: s.Trace,
	}
	for _, w := range s.workers {
		setup.ClockErrors = append(setup.ClockErrors, w.ClockError)
	}
	return setup
}

func (s *session) scriptStream() int { return len(s.workers) + len(s.services()) }

// drain gives the audit all that is known to be in order, and returns up to when.
func (s *session) drain() int64 {
	for i, w := range s.watches {
		events, watermark := w.log.take()
		s.merger.Add(len(s.workers)+i, events, watermark)
	}
	if s.script != nil {
		events, watermark := s.script.log.takeUntilNow()
		s.merger.Add(s.scriptStream(), events, watermark)
	}
	return s.merger.Drain(s.auditor.Observe)
}

func (s *session) closeHistory() {
	if s.script != nil {
		s.script.running.Wait()
	}
	for _, w := range s.workers {
		s.bury(w)
	}
	s.drain()
	for stream := len(s.workers); stream <= s.scriptStream(); stream++ {
		s.merger.Add(stream, nil, audit.Ended)
	}
	s.merger.Drain(s.auditor.Observe)
}

func (s *session) ending() audit.Ending {
	after := audit.Ending{End: s.end}
	if s.script != nil {
		after.Notes = s.script.notes
		if s.script.failure != nil {
			after.Spoiled = s.script.failure.Error()
		}
	}
	return after
}
