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

// stores has the values of --store.
var stores = map[strategies.Server]struct {
	open       func(context.Context, workload.StoreConfig) (workload.Store, error)
	openLedger func(context.Context, workload.StoreConfig) (workload.Ledger, error)
}{
	strategies.Redis:    {redisstore.Open, redisstore.OpenLedger},
	strategies.MySQL:    {sqlstore.OpenMySQL, sqlstore.OpenMySQLLedger},
	strategies.Postgres: {sqlstore.OpenPostgres, sqlstore.OpenPostgresLedger},
}

// ledgerTimeout allows for a million items.
const ledgerTimeout = 2 * time.Minute

// ledgers has the store's ledger first, and then any other that was filled.
type ledgers []workload.Ledger

func countStore(ctx context.Context, plan wire.Plan) (Count, error) {
	return ledgers{}.fill(ctx, plan.StoreKind, plan.Store())
}

// fill adds a ledger. If that fails it closes them all.
func (l ledgers) fill(ctx context.Context, kind strategies.Server, config workload.StoreConfig) (ledgers, error) {
	return l.fillAs(ctx, kind, config, func(ledger workload.Ledger) workload.Ledger { return ledger })
}

// alone is the config for one connection.
func alone(config workload.StoreConfig) workload.StoreConfig {
	config.Connections, config.Pipeline = 1, false
	return config
}

// fillAs is fill for a design that builds its own ledger on the store's.
func (l ledgers) fillAs(ctx context.Context, kind strategies.Server, config workload.StoreConfig, own func(workload.Ledger) workload.Ledger) (ledgers, error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	ledger, err := stores[kind].openLedger(ctx, alone(config))
	if err == nil {
		ledger = own(ledger)
		l = append(l, ledger)
		err = ledger.Fill(ctx)
	}
	if err != nil {
		l.Close(false)
		return nil, fmt.Errorf("could not put the stock in the store, under names that start with %s: %w", config.Namespace, err)
	}
	return l, nil
}

// Read looks unclear writes up before and after it counts: one that was still on
// its way to the server would otherwise be counted and not found.
func (l ledgers) Read(ctx context.Context, into *audit.Ending) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	before, err := l.find(ctx, into.Unclear)
	for settled := false; err == nil && !settled; before = into.Stored {
		if into.Counts, err = l[0].Count(ctx); err == nil || errors.Is(err, workload.ErrDataLost) {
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
