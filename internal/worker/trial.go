package worker

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/shopper"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

var errCoordinatorGone = errors.New("the coordinator went away in mid-trial")

// An adapter is a lock in another process.
type adapter interface {
	PipeRoundTrip() time.Duration
	Broken() <-chan error
	AwaitIdle()
}

// A trial is one worker's part of one sale.
type trial struct {
	wire.Plan
	env     strategies.Env
	opened  *catalog.Opening
	journal *journal
	errors  errorTally

	// waits ends when buyers should stop waiting and go home.
	waits     context.Context
	stopWaits context.CancelFunc
	buyers    sync.WaitGroup

	attempts, queued atomic.Int64
	draws            atomic.Uint64
	// shopper is nil unless the buyers go to a service.
	shopper *shopper.Seller

	halted      map[int]chan workload.Action
	rehearsal   []strategies.Hold
	locksPerson bool
	// aim is the one of aims that is still looking.
	aims map[int]*aim
	aim  atomic.Pointer[aim]

	// The totals of connecting and rehearsing, which are no part of the sale.
	before wire.Done
	began  int64
}

func runTrial(ctx context.Context, conn *wire.Conn, instructions <-chan wire.Instruction, plan wire.Plan,
	known catalog.Catalog) error {
	t := &trial{Plan: plan, env: plan.Env(), aims: map[int]*aim{}, halted: map[int]chan workload.Action{}}
	t.waits, t.stopWaits = context.WithCancel(ctx)
	defer t.stopWaits()
	entry, err := known.For(plan)
	if err != nil {
		return err
	}
	t.journal = newJournal(conn)
	t.locksPerson = entry.LocksPerson
	if plan.Mirror != "" {
		if t.journal.mirror, err = wire.OpenMirror(plan.Mirror); err != nil {
			return err
		}
	}
	if t.opened, err = entry.Connect(ctx, plan); err != nil {
		return err
	}
	ready := wire.Ready{PID: os.Getpid(), Lease: t.opened.Lease(), Model: t.opened.Model}
	ready.Host, _ = os.Hostname()
	var broken <-chan error
	if pipe, ok := t.opened.Locker.(adapter); ok {
		ready.Pipe = pipe.PipeRoundTrip()
		broken = pipe.Broken()
	}
	crowd := newCrowd(t)
	t.shopper, _ = t.opened.Inner.(*shopper.Seller)
	if t.shopper != nil {
		_ = conn.Send(wire.Report{Prepared: new(t.shopper.Prepare(ctx, crowd.itemOf))}) // a failure ends ctx
		select {
		case <-instructions: // Connect
			t.shopper.Connect(ctx)
			broken = t.shopper.Broken()
		case <-ctx.Done():
			return errCoordinatorGone
		}
	}
	t.before = t.totals()

	t.journal.last = clock.Now() // connecting was no stall
	t.journal.flush(wire.Report{Ready: &ready})
	stopJournal := t.journal.run()
	defer stopJournal()
	if err := t.obey(ctx, instructions, crowd, broken); err != nil {
		return err
	}
	done := t.summary()
	if drainer, storesLater := t.opened.Inner.(workload.Drainer); storesLater {
		since, err := drainer.Drain(ctx)
		if err != nil {
			return err
		}
		if since >= 0 {
			done.LastOrder = clock.Now() - int64(since)
		}
	}
	t.opened.Close()
	stopJournal()
	t.journal.flush(wire.Report{Done: &done})
	return nil
}

// obey follows instructions until every buyer has been answered.
func (t *trial) obey(ctx context.Context, instructions <-chan wire.Instruction, crowd *crowd,
	broken <-chan error) error {
	finished := make(chan struct{})
	finish := sync.OnceFunc(func() {
		go func() {
			t.buyers.Wait()
			close(finished)
		}()
	})
	leave := finished
	for {
		select {
		case <-ctx.Done():
			return errCoordinatorGone
		case err := <-broken:
			return err
		case <-leave:
			select {
			case err := <-broken:
				return err
			default:
				return nil
			}
		case instruction := <-instructions:
			switch instruction.Kind {
			case wire.Rehearse:
				t.rehearse(instruction)
			case wire.Buy:
				t.startScripted(instruction)
			case wire.Resume:
				t.halted[instruction.Buyer] <- instruction.Action
			case wire.Aim:
				t.takeAim(instruction.Buyer)
			case wire.Disarm:
				t.disarm(instruction.Buyer)
			case wire.Open:
				if t.waits.Err() == nil {
					t.buyers.Go(func() { crowd.run(instruction.At, instruction.Skip) })
					finish()
				}
			case wire.Withdraw:
				t.stopWaits()
				finish()
				leave = nil
				go t.reportWithdrawn(finished)
			case wire.TryAlone:
				go t.tryAlone(ctx, instruction)
			case wire.Stop:
				t.stopWaits()
				finish()
				leave = finished
			}
		}
	}
}

func (t *trial) totals() (d wire.Done) {
	d.LockCommands, d.LockPoolWait = t.opened.LockMeter.Totals()
	d.StoreCommands, d.StorePoolWait = t.opened.StoreMeter.Totals()
	return d
}

func (t *trial) summary() wire.Done {
	d := t.totals()
	d.LockCommands -= t.before.LockCommands
	d.StoreCommands -= t.before.StoreCommands
	d.LockPoolWait -= t.before.LockPoolWait
	d.StorePoolWait -= t.before.StorePoolWait
	if t.began != 0 {
		d.CPU = process.OwnCPU() - t.before.CPU
		d.Elapsed = max(clock.Since(t.began), time.Microsecond)
	}
	d.Threads = runtime.GOMAXPROCS(0)
	d.Cores = runtime.NumCPU()
	d.PeakRSS = process.OwnPeakRSS()
	d.Errors = t.errors.counts
	if warner, ok := t.opened.Locker.(strategies.Warner); ok {
		d.Warnings = warner.Warnings()
	}
	d.Queued = t.queued.Load()
	if t.shopper != nil {
		t.shopper.Summarize(&d)
	}
	return d
}
