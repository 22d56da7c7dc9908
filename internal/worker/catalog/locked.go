package catalog

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/shopper"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// Lock is the entry that sells under a strategy's lock on the item.
func Lock(strategy strategies.Strategy) Entry {
	return Entry{Strategy: strategy, Design: Design{Holds: true, Refuse: refuseSegments, seller: purchase}}
}

func purchase(_ context.Context, o *Opening) (workload.Seller, error) {
	purchase := workload.Purchase{Locker: o.Locker, Store: o.store, Hold: o.Hold}
	if o.Model.Permits > 0 {
		purchase.Semaphore = true
		purchase.Decrementer = o.store.(workload.Decrementer)
	}
	return purchase, nil
}

// maxSegments bounds the locks of all items together, as --items does without segments.
const maxSegments = 1_000_000

func refuseSegments(plan wire.Plan) error {
	switch {
	case int64(plan.Segments) > plan.InitialStock():
		return fmt.Errorf("--segments %d is more than the --stock of %d, so some would be empty from the start: "+
			"lower --segments or raise --stock", plan.Segments, plan.Stock)
	case plan.Segments > 1 && plan.Segments*plan.Items > maxSegments:
		return fmt.Errorf("%d items in %d segments each are more than %d locks: lower --items or --segments",
			plan.Items, plan.Segments, maxSegments)
	}
	return nil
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

// Service is the entry of --url. Its count needs the user's commands, so the
// coordinator's side adds that.
func Service() Entry {
	return Entry{
		Strategy: strategies.Strategy{Name: "http", Summary: "your own service, at --url"},
		Design: Design{Service: true, seller: func(ctx context.Context, o *Opening) (workload.Seller, error) {
			seller, err := shopper.Open(ctx, o.Plan, &o.StoreMeter)
			if err == nil {
				o.keep(seller)
			}
			return seller, err
		}},
	}
}
