package worker

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// startScripted runs one of a fault's buyers, who reports each stage and halts
// at the instruction's point until told to go on.
func (t *trial) startScripted(instruction wire.Instruction) {
	actions := make(chan workload.Action, 1)
	t.halted[instruction.Buyer] = actions
	b := t.newBuyer(instruction.Buyer)
	b.Wait = instruction.Wait
	b.Scripted = true
	if instruction.Point != 0 {
		b.MorePermits = t.Model.Capacity() - 1
	}
	switch {
	case t.locksPerson:
		b.Person = t.Clients + 1 // or they would not meet at one lock
	case b.Person > 0:
		b.Person = instruction.Buyer + 1 // nobody else's
	}
	admitted := false
	b.Saw = func(step workload.Step, value int64) {
		b.record(step, value)
		switch step {
		case workload.Acquired:
			admitted = true
		case workload.Waiting:
			t.report(wire.Progress{Buyer: b.number, State: wire.Waiting})
		}
	}
	armed := instruction.Point
	b.At = func(point workload.Point) (action workload.Action) {
		if point != armed {
			return workload.GoOn
		}
		t.report(wire.Progress{Buyer: b.number, State: wire.Halted})
		select {
		case action = <-actions:
		case <-t.waits.Done():
		}
		if action == workload.GoOn {
			armed = 0
		}
		return action
	}

	t.buyers.Go(func() {
		outcome, err := b.buy(0, clock.Now())
		finished := wire.Progress{Buyer: b.number, State: wire.Finished, Outcome: outcome,
			Admitted: admitted || outcome < workload.GaveUp}
		if err != nil {
			finished.Err = err.Error()
		}
		t.report(finished)
	})
}

// rehearse takes the lock, or gives it back, so that the coordinator can count
// the requests of each. Nothing is recorded or metered.
func (t *trial) rehearse(instruction wire.Instruction) {
	var err error
	if t.rehearsal == nil {
		err = t.takeForRehearsal(instruction)
	} else {
		for _, hold := range t.rehearsal {
			err = errors.Join(err, hold.Release(t.waits))
		}
		t.rehearsal = nil
	}
	t.before = t.totals()
	finished := wire.Progress{Buyer: wire.Rehearser, State: wire.Finished}
	if err != nil {
		finished.Outcome = workload.Failed
		finished.Err = err.Error()
	}
	if errors.Is(err, strategies.ErrNotAcquired) {
		finished.Outcome = workload.GaveUp
	}
	t.report(finished)
}

func (t *trial) takeForRehearsal(instruction wire.Instruction) error {
	for {
		request := strategies.Request{Key: t.env.Key(0), Owner: t.OrderID(t.attempts.Add(1)), Wait: instruction.Wait}
		hold, err := t.Locker.Acquire(t.waits, request)
		if err != nil {
			return err
		}
		t.rehearsal = append(t.rehearsal, hold)
		if !instruction.Fill || len(t.rehearsal) == t.Model.Capacity() {
			return nil
		}
	}
}

func (t *trial) report(news wire.Progress) { t.journal.flush(wire.Report{Progress: &news}) }

// An aim is a strike's search for a holder in this process.
type aim struct {
	number int
	over   chan struct{}
}

func (t *trial) takeAim(number int) {
	t.aims[number] = &aim{number, make(chan struct{})}
	t.aim.Store(t.aims[number])
}

func (t *trial) disarm(number int) {
	if a := t.aims[number]; a != nil {
		t.aim.CompareAndSwap(a, nil)
		close(a.over)
		delete(t.aims, number)
	}
}

// haltIfAimedAt passes over a buyer who will not write, since the stock is gone.
func (b *buyer) haltIfAimedAt(point workload.Point) workload.Action {
	t := b.trial
	a := t.aim.Load()
	if a != nil && point == workload.AfterRead && b.stock > 0 && t.aim.CompareAndSwap(a, nil) {
		t.report(wire.Progress{Buyer: a.number, State: wire.Halted})
		<-a.over
	}
	return workload.GoOn
}

// reportWithdrawn waits until this process asks for no lock any more. An adapter that
// cannot cancel goes on asking after its buyers have left.
func (t *trial) reportWithdrawn(buyersGone <-chan struct{}) {
	<-buyersGone
	if t.Adapter != nil {
		t.Adapter.AwaitIdle()
	}
	t.journal.flush(wire.Report{Withdrawn: true})
}

// tryAlone asks for a lock that nobody else wants. It is no attempt, and is not in the history.
func (t *trial) tryAlone(ctx context.Context, instruction wire.Instruction) {
	hold, err := t.Locker.Acquire(ctx, strategies.Request{
		Key: t.env.Key(instruction.Lock), Owner: t.IDPrefix + "alone", Wait: instruction.Wait,
	})
	if err == nil && hold.Release != nil {
		_ = hold.Release(ctx) // the sweep removes what this leaves
	}
	t.journal.flush(wire.Report{RefusedAlone: new(errors.Is(err, strategies.ErrNotAcquired))})
}
