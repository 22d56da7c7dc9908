package catalog

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/internal/worker/catalog/sellers"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/redisstore"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

// An Opening is one worker's seller, with the connections behind it.
type Opening struct {
	wire.Plan
	// Seller takes the attempts. Inner is the design's own, without the precheck.
	Seller, Inner workload.Seller
	// Reader takes the attempts that only read the stock.
	Reader workload.Seller
	// Locker is nil for a design without one. Model says who may hold it together.
	Locker strategies.Locker
	Model  lockmodel.Model
	// Adapter is the Locker of a strategy from --exec.
	Adapter *execlock.Locker

	LockMeter, StoreMeter strategies.Meter

	store   workload.Store
	closers []io.Closer
}

// Connect opens the entry's seller for a worker.
func (e Entry) Connect(ctx context.Context, plan wire.Plan) (*Opening, error) {
	o := &Opening{Plan: plan}
	config := e.storeConfig(plan)
	var err error
	if !e.Service {
		o.store, err = o.openStore(ctx, o.StoreKind, config, &o.StoreMeter)
	}
	if err == nil && e.HasLocker() {
		err = o.openLocker(ctx, e)
	}
	if err == nil {
		o.Inner, err = e.seller(ctx, o)
	}
	if err != nil {
		o.Close()
		return nil, err
	}
	if config.Segments > 1 {
		split := &sellers.Segmented{Seller: o.Inner, Store: o.store, Segments: config.Segments, Key: o.Env().Key}
		o.Inner = split
		o.readWith(split.ReadAny)
	}

	o.Reader = o.Inner
	if !e.Holds {
		o.Reader = workload.Purchase{Store: o.store, Hold: o.Hold}
	}
	switch {
	case o.Precheck == "" || e.Service:
		o.Seller = o.Inner
	case o.Precheck == wire.PrecheckStore:
		o.Seller = workload.PrecheckStore(o.Inner, o.store)
	default:
		o.Seller = workload.PrecheckFlag(o.Inner)
	}
	return o, nil
}

// readWith changes how prechecks and readers learn whether anything is left.
func (o *Opening) readWith(read func(context.Context, workload.Order) (workload.Reading, error)) {
	o.store = sellers.ReadingStore{Store: o.store, Reader: read}
}

// till is for a seller without a Locker, whose buyers queue for the store's connections.
func (o *Opening) till(store workload.Store, meter *strategies.Meter) sellers.Till {
	turns := sellers.NewTurns(store.(interface{ Connections() int }).Connections(), meter)
	return sellers.Till{Store: store, Turns: turns, Hold: o.Hold, Retry: o.Retry}
}

// keep has Close close something.
func (o *Opening) keep(closer io.Closer) { o.closers = append(o.closers, closer) }

// Close disconnects.
func (o *Opening) Close() {
	for _, closer := range o.closers {
		_ = closer.Close() // the sale is over, and the count does not depend on it
	}
}

func (o *Opening) openStore(
	ctx context.Context,
	kind strategies.Server,
	config workload.StoreConfig,
	meter *strategies.Meter,
) (store workload.Store, err error) {
	config.Meter = meter
	if kind == strategies.Redis {
		store, err = redisstore.Open(ctx, config)
	} else {
		store, err = sqlstore.Open(ctx, kind, config)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to the store: %w", err)
	}
	o.keep(store)
	return store, nil
}

func (o *Opening) openLocker(ctx context.Context, e Entry) error {
	env := e.lockEnv(o.Plan)
	env.Meter = &o.LockMeter
	locker, err := e.Open(ctx, env)
	if err != nil {
		return fmt.Errorf("opening %s: %w", e.Name, err)
	}
	o.Locker = locker
	o.Model.ReadWrite = e.Shared
	o.Adapter, _ = locker.(*execlock.Locker)
	if o.Adapter != nil {
		o.Model = o.Adapter.Claims.Model
	} else if e.Permits != nil {
		o.Model.Permits = max(1, e.Permits(env))
	}
	if closer, ok := locker.(io.Closer); ok {
		o.keep(closer)
	}
	return nil
}

// Lease is the lease granted. A lock with no server has none.
func (o *Opening) Lease() time.Duration {
	if leaser, ok := o.Locker.(strategies.Leaser); ok {
		return leaser.Lease()
	}
	if o.Locker == nil || o.LockKind == strategies.NoServer {
		return 0
	}
	return o.TTL
}
