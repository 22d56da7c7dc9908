// Package service tests the user's own service: what lockbench runs around it, and
// how it is counted.
package service

import (
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A Shop is the user's own service, with the commands that look inside it.
type Shop struct {
	httpshop.Config
	Before, CountOrders, CountStock []string
	Settle                          time.Duration
}

// Entry is the catalog's entry for the service.
func (s *Shop) Entry() catalog.Entry {
	entry := catalog.Service()
	entry.OpenCount = s.open
	return entry
}

type shopCount struct {
	shop    *Shop
	outside audit.Outside
	// earlierOrders are those that no --before has cleared away.
	earlierOrders int64
}

func (s *Shop) open(ctx context.Context, sale wire.Plan) (catalog.Count, error) {
	b := &shopCount{shop: s, outside: audit.Outside{StockKnown: sale.Stock > 0}}
	if s.Before != nil {
		if _, err := httpshop.RunHook(ctx, s.Before); err != nil {
			return nil, fmt.Errorf("--before: %w", err)
		}
	} else if orders, err := count(ctx, "--count-orders", s.CountOrders); err != nil {
		return nil, err
	} else if orders != nil {
		b.earlierOrders = *orders
	}

	stock, err := count(ctx, "--count-stock", s.CountStock)
	if total := sale.Stock * int64(sale.Items); stock != nil && sale.Stock > 0 && *stock != total {
		return nil, fmt.Errorf("--count-stock gives %d before the sale, and --stock makes it %d: reset the shop with --before, or correct --stock", *stock, total)
	}
	b.outside.StockBefore = stock
	return b, err
}

func (b *shopCount) Read(ctx context.Context, into *audit.Ending) (err error) {
	if err := clock.Sleep(ctx, b.shop.Settle); err != nil {
		return err
	}
	if b.outside.Orders, err = count(ctx, "--count-orders", b.shop.CountOrders); err != nil {
		return err
	}
	if b.outside.Orders != nil {
		*b.outside.Orders -= b.earlierOrders
	}
	if b.outside.StockAfter, err = count(ctx, "--count-stock", b.shop.CountStock); err != nil {
		return err
	}
	into.Outside = &b.outside
	return nil
}

func (*shopCount) Close(bool) {}

// count is nil where the flag was not given.
func count(ctx context.Context, flag string, command []string) (*int64, error) {
	if command == nil {
		return nil, nil
	}
	n, err := httpshop.Count(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return &n, nil
}
