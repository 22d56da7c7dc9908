// Package worker is the process that runs buyers: it takes instructions from a
// coordinator and streams back what happened. It judges nothing.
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

// A trial is one worker's part of one sale.
type trial struct {
	*catalog.Opening
	env     strategies.Env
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

// Serve runs one trial, and returns when the coordinator hangs up. If that happens
// in mid-trial it returns at once, and the process should exit.
func Serve(conn *wire.Conn, known catalog.Catalog) error {
	var first wire.Instruction
	if err := conn.Receive(&first); err != nil {
		return err
	}
	if first.Kind != wire.Prepare || first.Plan == nil {
		return errors.New("the first instruction has no plan")
	}

	ctx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	instructions := make(chan wire.Instruction, 64)
	go func() {
		defer hangUp()
		for {
			var instruction wire.Instruction
			if conn.Receive(&instruction) != nil {
				return
			}
			instructions <- instruction
		}
	}()
	if err := runTrial(ctx, conn, instructions, *first.Plan, known); err != nil {
		_ = conn.Send(wire.Report{Failed: err.Error()})
		return err
	}
	<-ctx.Done()
	return nil
}

func runTrial(
	ctx context.Context, conn *wire.Conn, instructions <-chan wire.Instruction, plan wire.Plan, known catalog.Catalog,
) error {
	entry, err := known.For(plan)
	if err != nil {
		return err
	}
	t := &trial{
		env: plan.Env(), journal: newJournal(conn), locksPerson: entry.LocksPerson,
		aims: map[int]*aim{}, halted: map[int]chan workload.Action{},
	}
	t.waits, t.stopWaits = context.WithCancel(ctx)
	defer t.stopWaits()
	if plan.Mirror != "" {
		if t.journal.mirror, err = wire.OpenMirror(plan.Mirror); err != nil {
			return err
		}
	}
	if t.Opening, err = entry.Connect(ctx, plan); err != nil {
		return err
	}

	ready := wire.Ready{PID: os.Getpid(), Lease: t.Lease(), Model: t.Model}
	ready.Host, _ = os.Hostname()
	var broken <-chan error
	if t.Adapter != nil {
		ready.Pipe = t.Adapter.PipeRoundTrip
		broken = t.Adapter.Broken
	}
	crowd := newCrowd(t)
	t.shopper, _ = t.Inner.(*shopper.Seller)
	if t.shopper != nil {
		_ = conn.Send(wire.Report{Prepared: new(t.shopper.Prepare(ctx, crowd.itemOf))}) // a failure ends ctx
		select {
		case <-instructions: // Connect
			t.shopper.Connect(ctx)
			broken = t.shopper.Broken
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
	if drainer, storesLater := t.Inner.(workload.Drainer); storesLater {
		since, err := drainer.Drain(ctx)
		if err != nil {
			return err
		}
		if since >= 0 {
			done.LastOrder = clock.Now() - int64(since)
		}
	}
	t.Close()
	stopJournal()
	t.journal.flush(wire.Report{Done: &done})
	return nil
}

// obey follows instructions until every buyer has been answered.
func (t *trial) obey(
	ctx context.Context, instructions <-chan wire.Instruction, crowd *crowd, broken <-chan error,
) error {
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
			if len(broken) == 0 { // or the next round reports it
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
	d.LockCommands, d.LockPoolWait = t.LockMeter.Totals()
	d.StoreCommands, d.StorePoolWait = t.StoreMeter.Totals()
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
	if warner, ok := t.Locker.(strategies.Warner); ok {
		d.Warnings = warner.Warnings()
	}
	d.Queued = t.queued.Load()
	if t.shopper != nil {
		t.shopper.Summarize(&d)
	}
	return d
}
