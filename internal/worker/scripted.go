package worker

import (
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
		b.MorePermits = t.opened.Model.Capacity() - 1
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
	wanted := 1
	if instruction.Fill {
		wanted = t.opened.Model.Capacity()
	}
	if t.rehearsal != nil {
		for _, hold := range t.rehearsal {
			err = errors.Join(err, hold.Release(t.waits))
		}
		t.rehearsal = nil
		wanted = 0
	}
	for err == nil && len(t.rehearsal) < wanted {
		var hold strategies.Hold
		request := strategies.Request{Key: t.env.Key(0), Owner: t.OrderID(t.attempts.Add(1)),
			Wait: instruction.Wait}
		if hold, err = t.opened.Locker.Acquire(t.waits, request); err == nil {
			t.rehearsal = append(t.rehearsal, hold)
		}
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

func (t *trial) report(news wire.Progress) { t.journal.flush(wire.Report{Progress: &news}) }
