package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A counter is the seller of one trial, with the connections behind it.
type counter struct {
	seller                workload.Seller
	locker                strategies.Locker
	lockMeter, storeMeter strategies.Meter
	closers               []io.Closer
}

// An adapter is a lock in another process.
type adapter interface {
	PipeRoundTrip() time.Duration
	Broken() <-chan error
}

func (c *counter) open(ctx context.Context, plan wire.Plan, known catalog.Catalog) error {
	if plan.Shop != nil {
		shop, err := httpshop.Open(ctx, *plan.Shop, plan.Env().Contenders, &c.storeMeter)
		if err == nil {
			c.seller, c.closers = shop, append(c.closers, shop)
		}
		return err
	}

	entry, ok := known.Find(plan.Strategy)
	if plan.Command != nil {
		entry, ok = catalog.Entry{Strategy: execlock.Strategy(plan.Strategy, plan.Command, plan.Environment)}, true
	}
	if !ok {
		return fmt.Errorf("this worker has no strategy %q: run the coordinator's binary", plan.Strategy)
	}
	store, err := c.openStore(ctx, known.Stores[plan.StoreKind], plan.Store(), &c.storeMeter)
	if err != nil {
		return err
	}
	if c.seller, err = c.openSeller(ctx, entry, plan, store, known); err != nil {
		return err
	}
	switch plan.Precheck {
	case wire.PrecheckFlag:
		c.seller = workload.PrecheckFlag(c.seller)
	case wire.PrecheckStore:
		c.seller = workload.PrecheckStore(c.seller, store)
	}
	return nil
}

func (c *counter) openStore(ctx context.Context, kind catalog.Store, config workload.StoreConfig, meter *strategies.Meter) (workload.Store, error) {
	config.Meter = meter
	store, err := kind.Open(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the store: %w", err)
	}
	c.closers = append(c.closers, store)
	return store, nil
}

func (c *counter) openSeller(ctx context.Context, entry catalog.Entry, plan wire.Plan, store workload.Store, known catalog.Catalog) (workload.Seller, error) {
	switch entry.Selling {
	case catalog.Unguarded:
		return workload.Purchase{Store: store, Hold: plan.Hold}, nil
	case catalog.Atomic:
		return workload.Atomic{Store: store, Hold: plan.Hold}, nil
	case catalog.Optimistic:
		return workload.Optimistic{Store: store, Hold: plan.Hold, Retry: plan.Retry}, nil
	case catalog.Reserve:
		deducter, ok := store.(workload.Deducter)
		if !ok {
			return nil, errors.New("reserve needs a SQL store")
		}
		tickets, err := c.openStore(ctx, known.Stores[strategies.Redis], plan.Tickets(), &c.lockMeter)
		return workload.Reserve{Tickets: tickets, Store: deducter, Hold: plan.Hold}, err
	}
	env := plan.Env()
	env.Meter = &c.lockMeter
	locker, err := entry.Open(ctx, env)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", entry.Name, err)
	}
	c.locker = locker
	if closer, ok := locker.(io.Closer); ok {
		c.closers = append(c.closers, closer)
	}
	return workload.Purchase{Locker: locker, Store: store, Hold: plan.Hold}, nil
}

// lease is the lease granted. A lock with no server has none.
func (c *counter) lease(plan wire.Plan) time.Duration {
	if leaser, ok := c.locker.(strategies.Leaser); ok {
		return leaser.Lease()
	}
	if c.locker == nil || plan.LockKind == strategies.NoServer {
		return 0
	}
	return plan.TTL
}

func (c *counter) close() {
	for _, closer := range c.closers {
		_ = closer.Close() // the sale is over, and the books do not depend on it
	}
}
