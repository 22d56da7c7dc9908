package catalog

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// Lock is the entry that sells under a strategy's lock on the item.
func Lock(strategy strategies.Strategy) Entry {
	return Entry{Strategy: strategy, Design: Design{
		Holds: true, Refuse: refuseSegments,
		OpenSeller: func(ctx context.Context, o *Opening) (workload.Seller, error) {
			return o.openSplit(ctx, func(store workload.Store) (workload.Seller, error) {
				locker, err := o.OpenLocker(ctx, strategy, splitEnv(o.Plan))
				purchase := workload.Purchase{Locker: locker, Store: store, Hold: o.Plan.Hold}
				if o.Model.Permits > 0 {
					purchase.Semaphore, purchase.Decrementer = true, store.(workload.Decrementer)
				}
				return purchase, err
			})
		},
		OpenCount: func(ctx context.Context, plan wire.Plan) (Count, error) {
			count, err := countSplitStore(ctx, plan)
			if err != nil || strategy.Prepare == nil {
				return count, err
			}
			if err := strategy.Prepare(ctx, splitEnv(plan)); err != nil {
				count.Close(false)
				return nil, fmt.Errorf("preparing %s: %w", strategy.Name, err)
			}
			return count, nil
		},
	}}
}

// Adapter is the entry of --exec.
func Adapter(definition execlock.Definition, environment map[string]string) Entry {
	entry := Lock(execlock.Strategy(definition, environment))
	entry.Command = definition.Command
	return entry
}

// ByDefault makes the entry one of a bare run's.
func (e Entry) ByDefault() Entry {
	e.Default = true
	return e
}
