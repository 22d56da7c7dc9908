package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// patience is how a service is counted while orders may still be arriving.
type patience struct{ every, still, longest time.Duration }

var usualPatience = patience{100 * time.Millisecond, 3 * time.Second, 30 * time.Second}

type count struct {
	*Site
	patience patience
	outside  audit.Outside
	// What the service had before the sale is not the sale's.
	earlierOrders int64
	earlierListed map[string]int
}

// A reading is what the commands print at one time. Each figure is zero without its command.
type reading struct {
	orders, stock int64
	listed        []int64
}

func (r reading) equal(other reading) bool {
	return r.orders == other.orders && r.stock == other.stock && slices.Equal(r.listed, other.listed)
}

// OpenCount resets the service, and notes what it has before the sale.
func (s *Site) OpenCount(ctx context.Context, plan wire.Plan) (catalog.Count, error) {
	shop := s.shop
	if err := shop.CheckRows(plan.Sale); err != nil {
		return nil, err
	}
	c := &count{Site: s, patience: usualPatience, outside: audit.Outside{StockKnown: plan.Stock > 0, Silent: shop.AnyReply}}
	_, err := run(ctx, s, "--before", shop.Before, httpshop.RunHook)
	if err != nil {
		return nil, err
	}
	// After a reset there may be no counter to print.
	if c.earlierOrders, err = run(ctx, s, "--count-orders", shop.CountOrders, httpshop.Count); err != nil && shop.Before == nil {
		return nil, err
	}
	if c.earlierListed, err = run(ctx, s, "--list-orders", shop.ListOrders, listOrders); err != nil && shop.Before == nil {
		return nil, err
	}
	stock, err := run(ctx, s, "--count-stock", shop.CountStock, httpshop.Count)
	if err != nil || shop.CountStock == nil {
		return c, err
	}
	if total := plan.Stock * int64(plan.Items); plan.Stock > 0 && stock != total {
		return nil, fmt.Errorf("--count-stock gives %d before the sale, and --stock makes it %d: reset the shop with --before, or correct --stock", stock, total)
	}
	c.outside.StockBefore = &stock
	return c, nil
}

// run gives the zero value for a command that was not given.
func run[T any](ctx context.Context, s *Site, flag string, command []string, read func(context.Context, []string) (T, error)) (value T, err error) {
	if command == nil {
		return value, nil
	}
	own := s.direct
	if s.cluster != nil {
		in, err := s.cluster.anyRunning(ctx)
		if err != nil {
			return value, err
		}
		own = s.at(in)
	}
	if value, err = read(ctx, own.fill(command)); err == nil || ctx.Err() != nil {
		return value, err
	}
	if lost := s.health(); lost != nil {
		return value, lost
	}
	return value, fmt.Errorf("%s: %s", flag, s.shop.private(usercommand.NewMask(nil, own.addresses()...).Text(err.Error())))
}

func (c *count) Read(ctx context.Context, into *audit.Ending) error {
	if err := clock.Sleep(ctx, c.shop.Settle); err != nil {
		return err
	}
	last, err := c.drain(ctx, into)
	if lost := c.health(); lost != nil {
		err = lost
	}
	o := &c.outside
	into.Outside = o
	if err != nil {
		o.Unread = true
		return err
	}
	if c.shop.CountOrders != nil {
		o.Orders = &last.orders
	}
	if c.shop.ListOrders != nil {
		o.Listed = last.listed
	}
	if c.shop.CountStock != nil {
		o.StockAfter = &last.stock
	}
	if people := c.shop.buyers; people != nil && c.board.Numbered.Load() > people.Rows() {
		o.RowsUsedUp = people.Rows()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	o.Stoppages = c.stoppages
	return nil
}

// drain counts once if that agrees with the replies, and otherwise until the
// counts stand still.
func (c *count) drain(ctx context.Context, sale *audit.Ending) (reading, error) {
	start := clock.Now()
	last, err := c.read(ctx)
	if err != nil || c.agrees(last, sale) {
		return last, err
	}
	for changed := clock.Now(); ; {
		if err := clock.Sleep(ctx, c.patience.every); err != nil {
			return last, err
		}
		asked := clock.Now()
		next, err := c.read(ctx)
		if err != nil {
			return last, err
		}
		if !next.equal(last) {
			changed = clock.Now()
			if next.orders != last.orders || len(next.listed) != len(last.listed) {
				sale.LastOrder = changed
			}
		}
		last = next
		if time.Duration(asked-changed) >= c.patience.still {
			return last, nil
		}
		if clock.Since(start) >= c.patience.longest {
			c.outside.Moving = true
			return last, nil
		}
	}
}

func (c *count) agrees(r reading, sale *audit.Ending) bool {
	shop, told := c.shop, sale.Told.Sold
	if shop.CountOrders == nil && shop.ListOrders == nil && shop.CountStock == nil {
		return true
	}
	return !shop.AnyReply && sale.Told.Unknown == 0 &&
		(shop.CountOrders == nil || r.orders == told) &&
		(shop.ListOrders == nil || int64(len(r.listed)) == told) &&
		(shop.CountStock == nil || *c.outside.StockBefore-r.stock == told)
}

func (c *count) read(ctx context.Context) (r reading, err error) {
	orders, ordersErr := run(ctx, c.Site, "--count-orders", c.shop.CountOrders, httpshop.Count)
	r.orders = orders - c.earlierOrders
	var listErr, stockErr error
	r.listed, listErr = run(ctx, c.Site, "--list-orders", c.shop.ListOrders, c.listPeople)
	r.stock, stockErr = run(ctx, c.Site, "--count-stock", c.shop.CountStock, httpshop.Count)
	return r, errors.Join(ordersErr, listErr, stockErr)
}

func (*count) Close(bool) {}
