package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A Counter reads the service's counts with the user's commands, for one sale or
// one experiment.
type Counter struct {
	*Site
	stock tally.Stock
	// countPending is nil where that command cannot help.
	countPending []string
	// data is set for a sale that has invariants or is restored, and saved for the latter.
	data  *state.State
	saved *state.Saved
	// What the service had before the sale is not the sale's.
	earlierOrders int64
	earlierListed map[string]int
}

// Reset runs --before, and returns a Counter that counts from then on. Stock is what
// each item should have, or zero if that is not known.
func (s *Site) Reset(ctx context.Context, stock int64, items int) (*Counter, error) {
	before := values{"stock": strconv.FormatInt(cmp.Or(stock, s.ampleStock), 10)}.fill(s.Before)
	if _, err := run(ctx, s, "--before", before, runHook); err != nil {
		return nil, err
	}
	pending, err := s.leftPending(ctx)
	if err != nil {
		return nil, err
	}
	counter, err := s.Counter(ctx, stock, items)
	if err == nil && pending {
		counter.countPending = nil
	}
	return counter, err
}

// leftPending tells whether an earlier trial left work that --before did not clear. --count-pending then
// cannot tell when this trial's is done. Before the first trial, pending work is a mistake in the set-up.
func (s *Site) leftPending(ctx context.Context) (bool, error) {
	const said = "--count-pending prints %d before anybody buys, where it must print 0: " +
		"make --before clear the unfinished work, such as messages that were never acknowledged"
	for start := clock.Now(); ; {
		pending, err := run(ctx, s, "--count-pending", s.CountPending, readCount)
		switch {
		case err != nil || pending == 0: // after a reset there may be no queue to count
			s.wasIdle = true
			return false, nil //nolint:nilerr // a lasting error shows when the counts are read
		case s.wasIdle:
			s.setting.tell(fmt.Sprintf(said, pending))
			return true, nil
		case clock.Since(start) > UsualPatience.Still:
			return false, fmt.Errorf(said, pending)
		}
		if err := clock.Sleep(ctx, UsualPatience.Every); err != nil {
			return false, err
		}
	}
}

// Counter is Reset without --before: it takes the service as it stands.
func (s *Site) Counter(ctx context.Context, stock int64, items int) (c *Counter, err error) {
	c = &Counter{Site: s, countPending: s.CountPending}
	if stock > 0 {
		c.stock.Units = new(stock * int64(items))
		if items > 1 {
			c.stock.PerItem = stock
		}
	}
	// After a reset there may be no counter to print.
	c.earlierOrders, err = run(ctx, s, "--count-orders", s.CountOrders, readCount)
	if err != nil && s.Before == nil {
		return nil, err
	}
	c.earlierListed, err = run(ctx, s, "--list-orders", s.ListOrders, listOrders)
	if err != nil && s.Before == nil {
		return nil, err
	}
	places, err := c.readStock(ctx)
	switch {
	case err != nil:
		return nil, err
	case places == nil:
	case slices.Min(places) != slices.Max(places):
		return nil, fmt.Errorf("the --count-stock commands disagree before the sale: they print %v. "+
			"Give --before a command that resets the stock in every place", places)
	case stock > 0 && places[0] != *c.stock.Units:
		return nil, fmt.Errorf("--count-stock prints %d before the sale, but by --stock it should be %d: "+
			"reset the service with --before, or correct --stock", places[0], *c.stock.Units)
	default:
		c.stock.Units = &places[0]
	}
	return c, nil
}

// Units is the stock that the service had at the start, over all items, or nil.
func (c *Counter) Units() *int64 { return c.stock.Units }

// run gives the zero value for a command that was not given.
func run[T any](
	ctx context.Context,
	s *Site,
	flag string,
	command []string,
	read func(context.Context, []string) (T, error),
) (value T, err error) {
	if command == nil {
		return value, nil
	}
	own := s.direct
	if s.Starts() {
		in, err := s.anyRunning(ctx)
		if err != nil {
			return value, err
		}
		own = in.direct
	}
	value, err = read(ctx, own.fill(command))
	if err == nil || ctx.Err() != nil {
		return value, err
	}
	return value, cmp.Or(s.health(), s.blame(flag, err))
}

// A reading is what the commands print at one time. Each figure is zero without its command.
type reading struct {
	orders, pending int64
	listed, stock   []int64
	broken, writes  string
}

// read asks for the pending work last, so that two readings enclose it with counts.
func (c *Counter) read(ctx context.Context) (r reading, err error) {
	var ordersErr, listErr, stockErr, dataErr error
	r.orders, ordersErr = run(ctx, c.Site, "--count-orders", c.CountOrders, readCount)
	r.orders -= c.earlierOrders
	r.listed, listErr = run(ctx, c.Site, "--list-orders", c.ListOrders, c.listPeople)
	r.stock, stockErr = c.readStock(ctx)
	if c.data != nil {
		r.broken, dataErr = c.brokenInvariants(ctx)
		r.writes = c.writes(ctx)
	}
	r.pending, err = run(ctx, c.Site, "--count-pending", c.countPending, readCount)
	return r, errors.Join(ordersErr, listErr, stockErr, dataErr, err)
}

func (c *Counter) readStock(ctx context.Context) (places []int64, err error) {
	for _, command := range c.CountStock {
		units, err := run(ctx, c.Site, "--count-stock", command, readCount)
		if err != nil {
			return nil, err
		}
		places = append(places, units)
	}
	return places, nil
}

func (c *Counter) reconcile(r reading, replies *tally.Replies) tally.Balance {
	orders := tally.Orders{Buyers: r.listed}
	stock := c.stock
	stock.Left = r.stock
	if c.CountOrders != nil {
		orders.Count = &r.orders
	}
	return tally.Reconcile(stock, orders, replies)
}

// unread is what the replies prove though the counts could not be read. A person who
// was told sold twice proves nothing, since the counts might have shown one order.
func (c *Counter) unread(replies *tally.Replies) tally.Balance {
	told := tally.Reconcile(c.stock, tally.Orders{}, replies)
	return tally.Reconcile(c.stock, tally.Orders{Count: new(told.Orders - told.Duplicates)}, replies)
}
