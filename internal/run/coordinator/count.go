package coordinator

import (
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// books are a sale's stock and orders, as seen from outside the workers.
type books interface {
	read(ctx context.Context, into *audit.Ending) error
	// close removes the stock too if tidy is set. Otherwise a server may be lost,
	// and that is left to the sweep at the end of the run.
	close(tidy bool)
}

// ledgerTimeout allows for a million items.
const ledgerTimeout = 2 * time.Minute

// storeBooks has the store's ledger first, and then any other that was filled.
type storeBooks []workload.Ledger

func (t Trial) openBooks(ctx context.Context) (books, error) {
	if t.Shop != nil {
		return t.Shop.open(ctx, t.Sale)
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	plan := t.plan()
	var b storeBooks
	err := b.fill(ctx, t.Stores[plan.StoreKind], plan.Store())
	if err == nil && t.Entry.Selling == catalog.Reserve {
		err = b.fill(ctx, t.Stores[strategies.Redis], plan.Tickets())
	}
	if err == nil && t.Entry.Prepare != nil {
		if err = t.Entry.Prepare(ctx, plan.Env()); err != nil {
			err = fmt.Errorf("preparing %s: %w", t.Entry.Name, err)
		}
	}
	if err != nil {
		b.close(false)
		return nil, err
	}
	return b, nil
}

func (b *storeBooks) fill(ctx context.Context, store catalog.Store, config workload.StoreConfig) error {
	config.Connections, config.Pipeline = 1, false
	ledger, err := store.OpenLedger(ctx, config)
	if err == nil {
		*b = append(*b, ledger)
		err = ledger.Fill(ctx)
	}
	if err != nil {
		return fmt.Errorf("could not put the stock in the store, under names that start with %s: %w", config.Namespace, err)
	}
	return nil
}

func (b storeBooks) read(ctx context.Context, into *audit.Ending) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	counts, err := b[0].Count(ctx)
	if err != nil {
		return fmt.Errorf("could not read the store after the sale: %w", err)
	}
	into.Counts = counts
	return nil
}

func (b storeBooks) close(tidy bool) {
	ctx, cancel := context.WithTimeout(context.Background(), ledgerTimeout)
	defer cancel()
	for _, ledger := range b {
		if tidy {
			_ = ledger.Remove(ctx) // the sweep reports what cannot be removed
		}
		_ = ledger.Close()
	}
}
