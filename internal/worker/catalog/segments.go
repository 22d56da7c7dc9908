package catalog

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/worker/catalog/sellers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// Splits tells whether --segments applies: it does to a lock on the item.
func (e Entry) Splits() bool { return e.Holds && !e.LocksPerson }

// maxSegments bounds the locks of all items together, as --items does without segments.
const maxSegments = 1_000_000

func refuseSegments(plan wire.Plan) error {
	switch {
	case int64(plan.Segments) > plan.InitialStock():
		return fmt.Errorf("--segments %d is more than the --stock of %d, so some would be empty from the start: lower --segments or raise --stock", plan.Segments, plan.Stock)
	case plan.Segments > 1 && plan.Segments*plan.Items > maxSegments:
		return fmt.Errorf("%d items in %d segments each are more than %d locks: lower --items or --segments", plan.Items, plan.Segments, maxSegments)
	}
	return nil
}

func splitStore(plan wire.Plan) workload.StoreConfig {
	config := plan.Store()
	config.Segments = plan.Segments
	return config
}

// splitEnv shows a lock each segment as an item.
func splitEnv(plan wire.Plan) strategies.Env {
	env := plan.Env()
	env.Items *= max(1, plan.Segments)
	return env
}

func countSplitStore(ctx context.Context, plan wire.Plan) (Count, error) {
	return ledgers{}.fill(ctx, plan.StoreKind, splitStore(plan))
}

// openSplit opens a seller that locks the item, and has it lock a segment instead.
func (o *Opening) openSplit(ctx context.Context, open func(workload.Store) (workload.Seller, error)) (workload.Seller, error) {
	store, err := o.openStore(ctx, o.Plan.StoreKind, splitStore(o.Plan), &o.StoreMeter)
	if err != nil {
		return nil, err
	}
	o.store = store
	seller, err := open(store)
	if err != nil || o.Plan.Segments <= 1 {
		return seller, err
	}
	split := &sellers.Segmented{Seller: seller, Segments: o.Plan.Segments, Key: o.Plan.Env().Key}
	o.store = split.ReadAny(store).Over(store)
	return split, nil
}
