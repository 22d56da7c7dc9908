// Package sellers has the designs of a sale beyond one lock on the item. Each names,
// as an interface, what it asks of a store beside [workload.Store].
package sellers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
)

func saw(a *workload.Attempt, step workload.Step, value int64) {
	if a.Saw != nil {
		a.Saw(step, value)
	}
}

// halt is where a fault strikes a seller that has no Locker.
func halt(a *workload.Attempt) {
	if a.At != nil {
		a.At(workload.AfterRead)
	}
}

func work(a *workload.Attempt, hold time.Duration) {
	if hold > 0 {
		start := clock.Now()
		clock.Work(hold)
		saw(a, workload.Worked, clock.Now()-start)
	}
}

// failure is what a write's error means to its buyer.
func failure(err error) (workload.Outcome, error) {
	if errors.Is(err, workload.ErrNotWritten) {
		return workload.Failed, fmt.Errorf("write: %w", err)
	}
	return workload.Unknown, fmt.Errorf("write: %w", err)
}

// A Reader tells a precheck whether anything is left.
type Reader func(context.Context, workload.Order) (workload.Reading, error)

// Over is the store with this in place of its Read.
func (r Reader) Over(store workload.Store) workload.Store { return readingStore{store, r} }

type readingStore struct {
	workload.Store
	read Reader
}

func (s readingStore) Read(ctx context.Context, order workload.Order) (workload.Reading, error) {
	return s.read(ctx, order)
}
