package sellers

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"time"

	"github.com/lockbench/lockbench/workload"
)

// Segmented sells from an item whose stock is split, with a lock for each segment.
// A buyer starts at one segment and moves on to the next only when it is empty.
//
// That keeps a person to one order with no lock on the person. All of a person's
// attempts take the same path and a segment never fills again, so two that could
// both buy are at the same lock.
type Segmented struct {
	Seller   workload.Seller
	Store    workload.Store
	Segments int
	// Key names a lock by its number.
	Key func(lock int) string

	empty sync.Map // of the numbers of the locks whose segments were found so
}

// Sell makes one purchase attempt.
func (s *Segmented) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	start := time.Now()
	wait, key := a.Wait, a.Key
	defer func() { a.Wait, a.Key, a.Segment = wait, key, 0 }()
	var failures error
	first := s.firstSegment(a)
	for step := range s.Segments {
		a.Segment = (first + step) % s.Segments
		lock := a.Item*s.Segments + a.Segment
		// Everyone takes one lock, as with one segment: sparing that is --precheck's part.
		if _, empty := s.empty.Load(lock); empty && step > 0 {
			continue
		}
		a.Key = s.Key(lock)
		a.Wait = max(0, wait-time.Since(start))
		a.Tell(workload.Asking, int64(lock))
		outcome, err := s.Seller.Sell(ctx, a)
		failures = errors.Join(failures, err)
		if outcome != workload.SoldOut {
			return outcome, failures
		}
		s.empty.Store(lock, true)
	}
	return workload.SoldOut, failures
}

var spread = maphash.MakeSeed()

func (s *Segmented) firstSegment(a *workload.Attempt) int {
	switch {
	case a.Scripted:
		return 0
	case a.Person > 0:
		return a.Person % s.Segments
	}
	// Not by the buyer's number: each segment could fall to one process, where even a
	// mutex would pass for safe.
	return int(maphash.String(spread, a.ID) % uint64(s.Segments))
}

// ReadAny reads segments until it finds one with stock.
func (s *Segmented) ReadAny(ctx context.Context, order workload.Order) (workload.Reading, error) {
	for order.Segment = range s.Segments {
		lock := order.Item*s.Segments + order.Segment
		if _, empty := s.empty.Load(lock); empty {
			continue
		}
		reading, err := s.Store.Read(ctx, order)
		if err != nil || reading.Stock > 0 {
			return reading, err
		}
		s.empty.Store(lock, true)
	}
	return workload.Reading{}, nil
}
