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
	ready        *wire.Ready
	done         *wire.Done
	// lastSign is its latest watermark, on the coordinator's clock.
	lastSign int64
	// received counts its bytes of events, and arrivals those of its place so far.
	received, arrivals int64
	// silence counts the coordinator's own ticks, so that a coordinator that was
	// itself suspended blames nobody.
	silence                time.Duration
	gone                   bool
	withdrawing, withdrawn bool
	buried                 chan struct{}
	paused, doomed         atomic.Bool
}

type delivery struct {
	from   *worker
	report wire.Report
	err    error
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

// lost words the end of a worker that did not say goodbye.
func (w *worker) lost(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s was lost: %s", w, w.ExitReason())
	}
	return fmt.Errorf("%s was lost: %w; %s", w, err, w.ExitReason())
}

// connect sends a worker its plan, and waits until it is ready. It may be called
// from any goroutine. A worker that fails is dismissed.
func (s *session) connect(ctx context.Context, launched *launch.Worker, place int, plan wire.Plan) (*worker, error) {
	w := &worker{Worker: launched, place: place, plan: plan, buried: make(chan struct{})}
	w.plan.IDPrefix = rand.Text()[:12] + "-"
	if s.mirrors != "" {
		w.plan.Mirror = filepath.Join(s.mirrors, w.plan.IDPrefix)
		if err := wire.CreateMirror(w.plan.Mirror); err != nil {
			w.Dismiss()
			return nil, err
		}
	}
	instruction := wire.Instruction{Kind: wire.Prepare, Plan: &w.plan}
	if s.barrier != nil {
		if err := s.barrier.pass(ctx, w); err != nil {
			w.Dismiss()
			return nil, err
		}
		instruction = wire.Instruction{Kind: wire.Connect}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, readyWithin, fmt.Errorf("%s was not ready within %s", w, readyWithin))
	defer cancel()
	report, err := w.ask(ctx, instruction)
	if err != nil {
		w.Dismiss()
		return nil, err
	}
	w.ready, w.received = report.Ready, int64(len(report.Events))
	return w, nil
}

// ask gives an instruction to a worker that is not ready yet, and waits for its answer.
func (w *worker) ask(ctx context.Context, instruction wire.Instruction) (report wire.Report, err error) {
	stillWaiting := context.AfterFunc(ctx, w.Dismiss)
	w.send(instruction)
	err = w.Conn.Receive(&report)
	switch {
	case !stillWaiting():
		err = context.Cause(ctx)
	case err != nil:
		err = w.lost(err)
	case report.Ready == nil && report.Prepared == nil:
		err = fmt.Errorf("%s: %s", w, report.Failed)
	}
	return report, err
}
