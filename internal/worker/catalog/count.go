package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/redisstore"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

// A Count is a sale's stock and orders, as seen from outside the workers.
type Count interface {
	// Read counts once every worker has ended, and settles what it can of into.Unclear.
	Read(ctx context.Context, into *audit.Ending) error
	// Close removes the stock too if tidy is set. Otherwise a server may be lost,
	// and that is left to the sweep at the end of the run.
	Close(tidy bool)
}

// ledgerTimeout allows for a million items.
const ledgerTimeout = 2 * time.Minute

// ledgers has the store's ledger first, and then any other that was filled.
type ledgers []workload.Ledger

func (e Entry) storeConfig(plan wire.Plan) workload.StoreConfig {
	config := plan.Store()
	if e.Splits() {
		config.Segments = plan.Segments
	}
	if e.adjustStore != nil {
		e.adjustStore(&config, plan)
	}
	return config
}

// lockEnv shows a lock each segment as an item.
func (e Entry) lockEnv(plan wire.Plan) strategies.Env {
	env := plan.Env()
	env.Items *= max(1, e.storeConfig(plan).Segments)
	return env
}

// OpenCount runs in the coordinator before the workers. It fills the store, and prepares the lock.
func (e Entry) OpenCount(ctx context.Context, plan wire.Plan) (Count, error) {
	count, err := e.fill(ctx, plan)
	if err != nil {
		count.Close(false)
		return nil, fmt.Errorf("could not put the stock in the store, under names that start with %s: %w",
			plan.Namespace, err)
	}
	if e.Prepare != nil {
		if err := e.Prepare(ctx, e.lockEnv(plan)); err != nil {
			count.Close(false)
			return nil, fmt.Errorf("preparing %s: %w", e.Name, err)
		}
	}
	return count, nil
}

// fill returns the ledgers that it opened beside an error too.
func (e Entry) fill(ctx context.Context, plan wire.Plan) (ledgers, error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	ledger, err := openLedger(ctx, plan.StoreKind, e.storeConfig(plan))
	if err != nil {
		return nil, err
	}
	count := ledgers{ledger}
	if e.ledgers != nil {
		count, err = e.ledgers(ctx, plan, ledger)
	}
	for i := 0; i < len(count) && err == nil; i++ {
		err = count[i].Fill(ctx)
	}
	return count, err
}

func openLedger(ctx context.Context, kind strategies.Server, config workload.StoreConfig) (workload.Ledger, error) {
	config.Connections = 1
	config.Pipeline = false
	if kind == strategies.Redis {
		return redisstore.OpenLedger(ctx, config)
	}
	return sqlstore.Open(ctx, kind, config)
}

// Read looks unclear writes up before and after it counts: one that was still on
// its way to the server would otherwise be counted and not found.
func (l ledgers) Read(ctx context.Context, into *audit.Ending) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	before, err := l.find(ctx, into.Unclear)
	for settled := false; err == nil && !settled; before = into.Stored {
		into.Counts, err = l[0].Count(ctx)
		if err == nil || errors.Is(err, workload.ErrDataLost) {
			into.Stored, err = l.find(ctx, into.Unclear)
		}
		settled = slices.Equal(before, into.Stored)
	}
	if err != nil {
		into.Counts, into.Stored = nil, nil
		return fmt.Errorf("could not read the store after the sale: %w", err)
	}
	return nil
}

func (l ledgers) find(ctx context.Context, orders []workload.Order) ([]bool, error) {
	if finder, ok := l[0].(workload.Finder); ok && len(orders) > 0 {
		return finder.Find(ctx, orders)
	}
	return nil, nil
}

func (l ledgers) Close(tidy bool) {
	ctx, cancel := context.WithTimeout(context.Background(), ledgerTimeout)
	defer cancel()
	for _, ledger := range l {
		if tidy {
			_ = ledger.Remove(ctx) // the sweep reports what cannot be removed
		}
		_ = ledger.Close()
	}
}
