package sellers

import (
	"context"

	"github.com/lockbench/lockbench/workload"
)

// PerBuyer takes the lock of the person in place of the item's.
type PerBuyer struct {
	// Purchase needs a Decrementer, since an item's buyers no longer exclude each other.
	Purchase workload.Purchase
	// Key names a lock by its number.
	Key func(lock int) string
}

// Sell makes one purchase attempt.
func (s PerBuyer) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	// Without --clicks each buyer is a person, and may buy again. The two kinds share no number.
	lock := 2 * a.Person
	if a.Person == 0 {
		lock = 2*a.Buyer + 1
	}
	a.Key = s.Key(lock)
	a.Tell(workload.Asking, int64(lock))
	return s.Purchase.Sell(ctx, a)
}
