package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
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
func (s *session) sell(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	before := s.serverCPU(ctx)
	s.start = clock.Now()
	if s.Fault == nil {
		s.start = s.startTime()
		s.openAt(s.start)
	}
	s.auditor = audit.New(s.setup())
	lost := s.startWatches(ctx)
	s.startFaults(ctx)

	err := s.follow(ctx, lost)
	s.end = clock.Now()
	if err == nil {
		err = s.confirmServers(ctx)
		s.serverCores = s.serverCPU(ctx).coresSince(before)
	}
	cancel()
	s.closeHistory()
	return err
}

func (s *session) follow(ctx context.Context, lost <-chan error) error {
	ticks := time.Tick(tick)
	faultsOver := s.faults.over
	var instanceLost <-chan error
	if s.site != nil {
		instanceLost = s.site.Lost()
	}
	for faultsOver != nil && !s.stopped || slices.ContainsFunc(s.workers, func(w *worker) bool { return !w.gone }) {
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case err = <-lost:
			s.serverLost = true
		case err = <-instanceLost:
		case d := <-s.inbox:
			err = s.receive(d)
		case w := <-s.joining:
			s.workers = append(s.workers, w)
			s.admit(w)
			w.send(wire.Instruction{Kind: wire.Open, At: s.start, Skip: w.arrivals})
			if s.stopped {
				w.send(wire.Instruction{Kind: wire.Stop})
			}
		case failure := <-faultsOver:
			faultsOver = nil
			err = s.afterFaults(failure)
		case <-ticks:
			stuck := s.auditor.Advance(min(s.drain(), clock.Now()))
			s.idle.follow(!stuck && s.auditor.HalfStuck(), s.living())
			if stuck && s.waitsEnd != 0 && s.confirmStuck() {
				s.stop()
			}
			err = s.checkPulse(faultsOver != nil || s.alone.deadline != 0 && !s.stopped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) afterFaults(failure error) error {
	if fault.Skips(failure) {
		return failure
	}
	s.faults.failure = failure
	if failure != nil {
		s.stop() // it spoils the trial, not the run
	}
	if s.Fault != nil {
		start := s.startTime()
		s.faults.mark(audit.FaultOver, start)
		if failure == nil {
			s.openAt(start)
		}
	}
	return nil
}

// startTime leaves the instruction time to reach every worker.
func (s *session) startTime() int64 {
	lead := 10*time.Millisecond + time.Duration(len(s.workers))*500*time.Microsecond
	for _, w := range s.workers {
		if w.Process == nil {
			lead = max(lead, 200*time.Millisecond+4*w.ClockError)
		}
	}
	return clock.Now() + int64(lead)
}

func (s *session) openAt(start int64) {
	for _, w := range s.workers {
		w.send(wire.Instruction{Kind: wire.Open, At: start + w.Offset})
	}
	length := s.Ramp + s.Wait
	if s.Duration > 0 {
		length = s.Warmup + s.Duration + wire.Drain
	}
	s.waitsEnd = start + int64(length)
}

func (s *session) stop() {
	if s.stopped {
		return
	}
	s.stopped = true
	s.waitsEnd = clock.Now()
	s.quiet = 0
	for _, w := range s.living() {
		w.send(wire.Instruction{Kind: wire.Stop})
	}
}

// checkPulse bounds every way in which a sale could hang.
func (s *session) checkPulse(striking bool) error {
	for _, w := range s.living() {
		if w.paused.Load() {
			continue
		}
		w.silence += tick
		if w.silence > lostAfter {
			return fmt.Errorf("%s was lost: silent for %s", w, lostAfter)
		}
	}
	answered, open := s.auditor.Progress()
	if answered > s.answered || open == 0 && !s.stopped || striking || s.waitsEnd == 0 || clock.Now() < s.waitsEnd {
		s.answered = answered
		s.quiet = 0
		return nil
	}
	s.quiet += tick
	limit := hungAfter + s.Hold
	if s.Shop != nil {
		// A request is never cancelled. Each step may be asked again for one --wait, and then take another.
		limit += 2 * time.Duration(len(s.Shop.AsFlow().AllSteps())) * cmp.Or(s.Wait, hungAfter)
		limit += s.Shop.Thinking()
	}
	switch {
	case s.stopped && s.quiet > stoppedWithin+s.Hold:
		for _, w := range s.workers {
			w.bury() // the lock ignores cancellation; the verdict is in
		}
	case s.quiet > limit:
		return fmt.Errorf("attempts were still unanswered %s after their waits had run out: "+
			"the lock or the store hangs", limit)
	}
	return nil
}

func (s *session) setup() audit.Setup {
	setup := audit.Setup{
		Sale: s.Sale, Start: s.start, GuardedWrite: s.Entry.AdmitsInRedis,
		Locked: s.Entry.Holds, NamesLocks: s.Entry.NamesLocks(s.Sale), Model: s.model,
		Lease: s.lease, Expires: s.granted > 0,
		Fault: s.Fault != nil, During: s.During != nil, Trace: s.Trace,
	}
	if shop := s.Shop; shop != nil {
		setup.Service = true
		setup.Silent = shop.AnyReply
		setup.ListsOrders = shop.ListOrders != nil
		setup.AsksPending = shop.CountPending != nil
		setup.Limits = shop.Limits()
	}
	for _, w := range s.workers {
		setup.ClockErrors = append(setup.ClockErrors, w.ClockError)
	}
	return setup
}

// drain gives the audit all that is known to be in order, and returns up to when.
func (s *session) drain() int64 {
	s.faults.stamp()
	return s.merger.Drain(func(e audit.Event) {
		if s.History != nil {
			s.History(e)
		}
		s.auditor.Observe(e)
	})
}

func (s *session) closeHistory() {
	s.faults.running.Wait()
	s.faults.stream.Add(nil, audit.Ended)
	for _, w := range s.workers {
		w.bury()
	}
	for _, w := range s.watches {
		w.stream.Add(nil, audit.Ended)
	}
	s.drain()
}

func (s *session) ending() audit.Ending {
	after := s.auditor.Ending(s.end, func(worker int32, number int64) string {
		return s.workers[worker].plan.OrderID(number)
	})
	after.WorkerCores = s.idle.cores
	after.RefusedAlone = s.alone.refused != nil && *s.alone.refused
	for _, w := range s.watches {
		after.DataLost = cmp.Or(after.DataLost, w.evictions())
	}
	for _, w := range s.workers {
		if w.done.LastOrder != 0 {
			after.LastOrder = max(after.LastOrder, w.done.LastOrder-w.Offset)
		}
		for _, replies := range w.done.Unmatched {
			after.Unmatched += replies.Count
		}
	}
	after.Notes = s.faults.engine.Notes()
	after.Strikes = s.faults.engine.Strikes()
	after.Planned = len(s.During)
	if s.faults.failure != nil {
		after.Spoiled = s.faults.failure.Error()
	}
	return after
}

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
