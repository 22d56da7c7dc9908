package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

const (
	// lostAfter is the silence after which a worker or a server counts as lost.
	lostAfter = 10 * time.Second
	// readyWithin allows for many adapters that each start a JVM.
	readyWithin = 2 * time.Minute
)

// A session is the conversation with a trial's workers. One goroutine owns it.
type session struct {
	Trial
	workers []*worker
	inbox   chan delivery
	closed  chan struct{}
	dismiss func()

	// The merger has a stream for each worker, then each server, then the script.
	merger  *audit.Merger
	auditor *audit.Auditor
	decoded []audit.Event

	watches    []*watch
	script     *script
	serverLost bool
	usage      serverUsage
	end        int64
}

type worker struct {
	*launch.Worker
	index int
	plan  wire.Plan
	ready *wire.Ready
	done  *wire.Done
	// lastSign is its latest watermark, on the coordinator's clock.
	lastSign int64
	// silence counts the coordinator's own ticks, so that a coordinator that was
	// itself suspended blames nobody.
	silence        time.Duration
	gone           bool
	paused, doomed atomic.Bool
}

type delivery struct {
	from   *worker
	report wire.Report
	err    error
}

func newSession(t Trial, plans []wire.Plan, members []*launch.Worker) *session {
	s := &session{
		Trial: t, inbox: make(chan delivery, len(members)), closed: make(chan struct{}),
		merger: audit.NewMerger(len(members) + len(t.services()) + 1),
	}
	var talking sync.WaitGroup
	for i, member := range members {
		w := &worker{Worker: member, index: i, plan: plans[i]}
		s.workers = append(s.workers, w)
		talking.Go(func() { s.talkTo(w) })
	}
	s.dismiss = sync.OnceFunc(func() {
		close(s.closed)
		for _, w := range s.workers {
			talking.Go(w.Dismiss)
		}
		talking.Wait()
	})
	return s
}

// talkTo sends a worker its plan and delivers its reports, up to the last.
func (s *session) talkTo(w *worker) {
	w.send(wire.Instruction{Kind: wire.Prepare, Plan: &w.plan})
	for last := false; !last; {
		d := delivery{from: w}
		d.err = w.Conn.Receive(&d.report)
		last = d.err != nil || d.report.Done != nil || d.report.Failed != ""
		select {
		case s.inbox <- d:
		case <-s.closed:
			return
		}
	}
}

// send ignores errors: the worker's reader meets the same one.
func (w *worker) send(instruction wire.Instruction) { _ = w.Conn.Send(instruction) }

func (w *worker) String() string {
	if w.ready == nil {
		return fmt.Sprintf("worker %d", w.index+1)
	}
	return fmt.Sprintf("worker %d (pid %d on %s)", w.index+1, w.ready.PID, w.ready.Host)
}

// prepare waits until every worker is connected.
func (s *session) prepare(ctx context.Context) error {
	timeout := time.After(readyWithin)
	for _, w := range s.workers {
		for w.ready == nil {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-timeout:
				return fmt.Errorf("%s was not ready within %s", w, readyWithin)
			case d := <-s.inbox:
				d.report.Events = nil // only stalls, from before the start
				if err := s.receive(d); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *session) receive(d delivery) error {
	w, report := d.from, d.report
	switch {
	case d.err != nil && w.doomed.Load():
		s.bury(w)
		return nil
	case errors.Is(d.err, io.EOF):
		return fmt.Errorf("%s was lost: %s", w, w.ExitReason())
	case d.err != nil:
		return fmt.Errorf("%s was lost: %w; %s", w, d.err, w.ExitReason())
	case report.Failed != "":
		return fmt.Errorf("%s: %s", w, report.Failed)
	}

	var err error
	source := wire.Source{Worker: int32(w.index), Offset: w.Offset, Buyers: int32(s.Clients + fault.MaxBuyers), Items: int32(s.Items)}
	if s.decoded, err = wire.DecodeEvents(s.decoded[:0], report.Events, source); err != nil {
		return fmt.Errorf("%s sent %w", w, err)
	}
	w.silence, w.lastSign = 0, report.Watermark-w.Offset
	s.merger.Add(w.index, s.decoded, w.lastSign)
	switch {
	case report.Ready != nil:
		w.ready = report.Ready
	case report.Progress != nil && s.script != nil:
		s.script.hear(*report.Progress)
	case report.Done != nil:
		w.done, w.gone = report.Done, true
		s.merger.Add(w.index, nil, audit.Ended)
	}
	return nil
}

// bury ends a worker's history at its last sign of life.
func (s *session) bury(w *worker) {
	if !w.gone {
		w.gone = true
		s.merger.Add(w.index, []audit.Event{{At: w.lastSign, Step: audit.Died, Worker: int32(w.index)}}, audit.Ended)
	}
}

// lease is the longest granted, and zero for a lock without one.
func (s *session) lease() (lease time.Duration) {
	for _, w := range s.workers {
		lease = max(lease, w.ready.Lease)
	}
	return lease
}
