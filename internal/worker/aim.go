package worker

import (
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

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
