package sellers

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockbench/lockbench/workload"
)

// maxBatch keeps one INSERT far below the servers' limits of size and parameters.
const maxBatch = 1000

// Batched has one write under way for each item. Whoever comes meanwhile is in the
// next, so batches grow with the load and a lone buyer waits for nobody.
type Batched struct {
	Till

	mu    sync.Mutex
	lines map[int]*line
}

// NewBatched returns a seller with no buyers yet.
func NewBatched(till Till) *Batched { return &Batched{Till: till, lines: map[int]*line{}} }

// A line is the buyers of one item who are in no write yet.
type line struct {
	tickets []*ticket
	writing bool
	// scarce means that someone was told sold out. Only the line's writer uses it.
	scarce bool
}

type ticket struct {
	order workload.Order
	// claimed is set by whoever comes first: the buyer who leaves, or the write that takes the order.
	claimed  atomic.Bool
	answered chan struct{}
	outcome  workload.Outcome
	err      error
}

// Sell makes one purchase attempt.
func (s *Batched) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	s.work(a)
	t := s.join(a.Order)
	patience := patienceOf(ctx, a)
	select {
	case <-t.answered:
	case <-patience.runsOut():
	case <-patience.leave:
	}
	if !t.claimed.Swap(true) { // once the order is in a write, its buyer stays
		return workload.GaveUp, nil
	}
	<-t.answered
	return t.outcome, t.err
}

func (s *Batched) join(order workload.Order) *ticket {
	t := &ticket{order: order, answered: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lines[order.Item]
	if l == nil {
		l = new(line)
		s.lines[order.Item] = l
	}
	l.tickets = append(l.tickets, t)
	if !l.writing {
		l.writing = true
		go s.serve(l)
	}
	return t
}

func (s *Batched) serve(l *line) {
	for {
		// The batch stays open while it waits for a connection.
		s.Turns.take(&patience{})
		batch := s.cut(l)
		if batch == nil {
			s.Turns.pass()
			return
		}
		s.write(l, batch)
		s.Turns.pass()
	}
}

// cut takes the next batch off the line. An empty one ends the line's writer.
func (s *Batched) cut(l *line) (batch []*ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(l.tickets) > 0 && len(batch) < maxBatch; l.tickets = l.tickets[1:] {
		if t := l.tickets[0]; !t.claimed.Swap(true) {
			batch = append(batch, t)
		}
	}
	if batch == nil {
		l.tickets = nil
		l.writing = false
	}
	return batch
}

func (s *Batched) write(l *line, batch []*ticket) {
	orders := make([]workload.Order, len(batch))
	for i, t := range batch {
		orders[i] = t.order
	}
	outcomes, err := s.shop().TakeMany(context.Background(), orders, l.scarce)
	for i, t := range batch {
		t.outcome, t.err = workload.AfterWrite(outcomes[i], err)
		close(t.answered)
	}
	if err == nil && slices.Contains(outcomes, workload.SoldOut) {
		l.scarce = true
	}
}
