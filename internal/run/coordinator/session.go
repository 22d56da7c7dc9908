package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

const (
	// lostAfter is the silence after which a worker or a server counts as lost.
	lostAfter = 10 * time.Second
	// readyWithin allows for many adapters that each start a JVM.
	readyWithin = 2 * time.Minute
)

// A session is one trial under way. One goroutine owns it.
type session struct {
	Trial
	// proxies are all that the trial has. links has those that only one worker uses, by
	// its place, which lead to the lock's servers and which a fault can cut.
	proxies []*proxy.Set
	links   map[int][]*proxy.Proxy
	// site is nil unless the buyers go to a service.
	site *service.Site
	// mirrors is the folder of the workers' unsent events, where one may be killed.
	mirrors string

	// workers has the first Procs in their places, and then those that replaced one.
	workers []*worker
	inbox   chan delivery
	joining chan *worker
	closed  chan struct{}
	talking sync.WaitGroup

	// The merger has a stream for each worker, each server, and the faults.
	merger  audit.Merger
	auditor *audit.Auditor
	decoded []audit.Event

	// model says who may hold the lock together. Every worker runs the same lock.
	model lockmodel.Model
	// granted is the longest lease, and zero for a lock without one, which has the time of the TTL as its lease.
	granted, lease time.Duration

	watches     []*watch
	faults      *faults
	serverLost  bool
	serverCores *float64
	idle        idleUsage
	machine     *process.Load
	alone       loneAcquire
	start, end  int64
	pace
}

// prepareWorkers waits until every worker is connected.
func (s *session) prepareWorkers(ctx context.Context, plans []wire.Plan) error {
	launched, err := s.Launcher.Launch(ctx, len(plans))
	if err != nil {
		return err
	}
	preparing, untilFailure := errgroup.WithContext(ctx)
	for place, plan := range plans {
		w := newWorker(launched[place], place, plan)
		s.workers = append(s.workers, w)
		preparing.Go(func() error { return s.prepare(untilFailure, w) })
	}
	err = preparing.Wait()
	if err == nil && s.Shop != nil {
		err = connectToService(ctx, s.workers)
	}
	if err != nil {
		return err
	}
	for _, w := range s.workers {
		s.admit(w)
		s.model = w.ready.Model
		s.granted = max(s.granted, w.ready.Lease)
	}
	s.lease = cmp.Or(s.granted, s.TTL)
	return nil
}

// admit gives a ready worker its place in the history, and delivers its reports up to the last.
func (s *session) admit(w *worker) {
	w.stream = s.merger.Grow()
	s.talking.Go(func() {
		for last := false; !last; {
			d := delivery{from: w}
			d.err = w.Conn.Receive(&d.Report)
			last = d.err != nil || d.Done != nil || d.Failed != ""
			select {
			case s.inbox <- d:
			case <-s.closed:
				return
			}
		}
	})
}

// dismiss ends every worker.
func (s *session) dismiss() {
	close(s.closed)
	for _, w := range s.workers {
		s.talking.Go(w.Dismiss)
	}
	s.talking.Wait()
}

func (s *session) receive(d delivery) error {
	w := d.from
	switch {
	case w.gone:
		return nil
	case w.doomed.Load() && (d.err != nil || d.Failed != ""):
		return s.buryKilled(w)
	case d.err != nil:
		return w.lost(d.err)
	case d.Failed != "":
		return fmt.Errorf("%s: %s", w, d.Failed)
	}
	if err := s.record(w, d.Events, d.Watermark-w.Offset); err != nil {
		return err
	}
	switch {
	case d.Progress != nil:
		select {
		case s.faults.news <- *d.Progress:
		default: // the faults are over, and nobody listens
		}
	case d.Withdrawn:
		w.withdrawn = true
	case d.RefusedAlone != nil:
		s.alone.refused = d.RefusedAlone
	case d.Done != nil:
		w.done = *d.Done
		w.finished = true
		w.leave()
	}
	return nil
}

// record adds a batch of a worker's events to the history.
func (s *session) record(w *worker, batch []byte, watermark int64) (err error) {
	if s.decoded, err = wire.DecodeEvents(s.decoded[:0], batch, int32(w.index), w.Offset); err != nil {
		return fmt.Errorf("%s sent %w", w, err)
	}
	for _, e := range s.decoded {
		watermark = max(watermark, e.At)
		switch e.Step {
		case workload.Arrived:
			w.arrivals++
		case workload.Retried:
			w.arrivals-- // it was no arrival of the schedule
		}
	}
	w.silence = 0
	w.lastSign = watermark
	w.received += int64(len(batch))
	w.stream.Add(s.decoded, watermark)
	return nil
}

// buryKilled first takes the events that the worker had no time to send.
func (s *session) buryKilled(w *worker) error {
	defer w.bury()
	unsent, err := wire.Unsent(w.plan.Mirror, w.received)
	if err != nil {
		return fmt.Errorf("the last events of %s cannot be read: %w", w, err)
	}
	return s.record(w, unsent, w.lastSign)
}

// living are the workers whose history has not ended.
func (s *session) living() []*worker {
	return slices.DeleteFunc(slices.Clone(s.workers), func(w *worker) bool { return w.gone })
}

// connectToService lets a service's workers connect, now that all have done the steps before the one
// that races. Before that, an idle connection could occupy one of the service's workers.
func connectToService(ctx context.Context, workers []*worker) error {
	var total wire.Prepared
	for _, w := range workers {
		total.People += w.prepared.People
		total.Failed += w.prepared.Failed
		total.Steps = results.AddSteps(total.Steps, w.prepared.Steps)
		total.Exchanges = append(total.Exchanges, w.prepared.Exchanges...)
	}
	if total.People > 0 && total.Failed == total.People {
		return nobodyPrepared{total}
	}
	connecting, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		connecting.Go(func() error { return w.ask(ctx, wire.Instruction{Kind: wire.Connect}) })
	}
	return connecting.Wait()
}

// nobodyPrepared is the error of a flow that broke off for every person before the sale.
type nobodyPrepared struct{ wire.Prepared }

func (n nobodyPrepared) Error() string {
	var failures []string
	for _, step := range n.Steps {
		if step.Errors > 0 {
			failures = append(failures, fmt.Sprintf("for %d of %d buyers, %s", step.Errors, n.People, step.Failure()))
		}
	}
	return "no buyer got as far as the sale: " + strings.Join(failures, "; and ")
}
