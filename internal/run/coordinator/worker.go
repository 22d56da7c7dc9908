package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A worker is the coordinator's view of one.
type worker struct {
	*launch.Worker
	// place is the share of the buyers that it has, and index its number in the history.
	place, index int
	stream       *audit.Stream
	plan         wire.Plan
	prepared     *wire.Prepared
	ready        *wire.Ready
	// done is zero until it has finished.
	done     wire.Done
	finished bool
	// lastSign is its latest watermark, on the coordinator's clock.
	lastSign int64
	// received counts its bytes of events, and arrivals those of its place so far.
	received, arrivals int64
	// silence counts the coordinator's own ticks, so that a coordinator that was
	// itself suspended blames nobody.
	silence                      time.Duration
	gone, withdrawing, withdrawn bool
	buried                       chan struct{}
	paused, doomed               atomic.Bool
}

type delivery struct {
	from *worker
	wire.Report
	err error
}

// Pause, Resume and Kill make a worker a [fault.Process] whose silence is expected.
func (w *worker) Pause() error {
	w.paused.Store(true)
	err := w.Process.Pause()
	w.paused.Store(err == nil)
	return err
}

func (w *worker) Resume() error {
	defer w.paused.Store(false)
	return w.Process.Resume()
}

func (w *worker) Kill() {
	w.doomed.Store(true)
	w.Process.Kill()
}

// send ignores errors: the worker's reader meets the same one.
func (w *worker) send(instruction wire.Instruction) { _ = w.Conn.Send(instruction) }

func (w *worker) String() string {
	if w.ready == nil {
		return fmt.Sprintf("worker %d", w.place+1)
	}
	return fmt.Sprintf("worker %d (pid %d on %s)", w.place+1, w.ready.PID, w.ready.Host)
}

// leave ends its history, perhaps with some last events.
func (w *worker) leave(last ...audit.Event) {
	if !w.gone {
		w.gone = true
		w.stream.Add(last, audit.Ended)
		close(w.buried)
	}
}

// bury ends its history at its last sign of life.
func (w *worker) bury() {
	w.leave(audit.Event{At: w.lastSign, Step: audit.Died, Worker: int32(w.index)})
}

// lost words the end of a worker that did not say goodbye.
func (w *worker) lost(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s was lost: %s", w, w.ExitReason())
	}
	return fmt.Errorf("%s was lost: %w; %s", w, err, w.ExitReason())
}

// prepare sends a worker its plan, and waits until it is ready or, against a service, has
// prepared its people. It may be called from any goroutine.
func (s *session) prepare(ctx context.Context, w *worker) error {
	w.plan.IDPrefix = rand.Text()[:12] + "-"
	if s.mirrors != "" {
		w.plan.Mirror = filepath.Join(s.mirrors, w.plan.IDPrefix)
		if err := wire.CreateMirror(w.plan.Mirror); err != nil {
			return err
		}
	}
	return w.ask(ctx, wire.Instruction{Kind: wire.Prepare, Plan: &w.plan})
}

func newWorker(launched *launch.Worker, place int, plan wire.Plan) *worker {
	return &worker{Worker: launched, place: place, index: place, plan: plan, buried: make(chan struct{})}
}

// ask gives an instruction to a worker that is not ready yet, and waits for its answer.
func (w *worker) ask(ctx context.Context, instruction wire.Instruction) error {
	// Preparing a service's people has no time limit beyond each request's own.
	if w.plan.Shop == nil || instruction.Kind == wire.Connect {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, readyWithin,
			fmt.Errorf("%s was not ready within %s", w, readyWithin))
		defer cancel()
	}
	stillWaiting := context.AfterFunc(ctx, w.Dismiss)
	w.send(instruction)
	var report wire.Report
	err := w.Conn.Receive(&report)
	switch {
	case !stillWaiting():
		return context.Cause(ctx)
	case err != nil:
		return w.lost(err)
	case report.Ready == nil && report.Prepared == nil:
		return fmt.Errorf("%s: %s", w, report.Failed)
	}
	w.prepared = report.Prepared
	w.ready = report.Ready
	w.received = int64(len(report.Events))
	return nil
}
