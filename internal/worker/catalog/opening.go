package catalog

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// An Opening is one worker's seller, with the connections behind it.
type Opening struct {
	Plan wire.Plan
	// Seller takes the attempts. Inner is the design's own, without the precheck.
	Seller, Inner workload.Seller
	// Reader takes the attempts that only read the stock.
	Reader workload.Seller
	// Locker is nil for a design without one. Model says who may hold it together.
	Locker                strategies.Locker
	Model                 lockmodel.Model
	LockMeter, StoreMeter strategies.Meter

	store   workload.Store
	closers []io.Closer
}

// Connect opens the entry's seller for a worker.
func (e Entry) Connect(ctx context.Context, plan wire.Plan) (*Opening, error) {
	o := &Opening{Plan: plan}
	var err error
	if o.Inner, err = e.OpenSeller(ctx, o); err != nil {
		o.Close()
		return nil, err
	}
	if o.Reader = o.Inner; !e.Holds {
		o.Reader = workload.Purchase{Store: o.store, Hold: plan.Hold}
	}
	switch {
	case plan.Precheck == "" || e.Service:
		o.Seller = o.Inner
	case plan.Precheck == wire.PrecheckStore && o.store != nil:
		o.Seller = workload.PrecheckStore(o.Inner, o.store)
	default:
		o.Seller = workload.PrecheckFlag(o.Inner)
	}
	return o, nil
}

// Keep has Close close something.
func (o *Opening) Keep(closer io.Closer) { o.closers = append(o.closers, closer) }

// Close disconnects.
func (o *Opening) Close() {
	for _, closer := range o.closers {
		_ = closer.Close() // the sale is over, and the count does not depend on it
	}
}

// OpenStore connects to the store of the stock and the orders.
func (o *Opening) OpenStore(ctx context.Context) (_ workload.Store, err error) {
	o.store, err = o.openStore(ctx, o.Plan.StoreKind, o.Plan.Store(), &o.StoreMeter)
	return o.store, err
}

func (o *Opening) openStore(ctx context.Context, kind strategies.Server, config workload.StoreConfig, meter *strategies.Meter) (workload.Store, error) {
	config.Meter = meter
	store, err := stores[kind].open(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the store: %w", err)
	}
	o.Keep(store)
	return store, nil
}

// OpenLocker connects to a lock.
func (o *Opening) OpenLocker(ctx context.Context, strategy strategies.Strategy, env strategies.Env) (strategies.Locker, error) {
	env.Meter = &o.LockMeter
	locker, err := strategy.Open(ctx, env)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", strategy.Name, err)
	}
	o.Locker, o.Model = locker, lockmodel.Model{ReadWrite: strategy.Shared}
	if adapter, ok := locker.(*execlock.Locker); ok {
		o.Model = adapter.Claims().Model
	} else if strategy.Permits != nil {
		o.Model.Permits = max(1, strategy.Permits(env))
	}
	if closer, ok := locker.(io.Closer); ok {
		o.Keep(closer)
	}
	return locker, nil
}

// Lease is the lease granted. A lock with no server has none.
func (o *Opening) Lease() time.Duration {
	if leaser, ok := o.Locker.(strategies.Leaser); ok {
		return leaser.Lease()
	}
	if o.Locker == nil || o.Plan.LockKind == strategies.NoServer {
		return 0
	}
	return o.Plan.TTL
}
