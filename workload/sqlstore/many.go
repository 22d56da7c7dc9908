package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/workload"
)

// Many orders in one transaction.

// TakeMany is Take for orders of one item, in the order given. Scarce says that the
// stock is known not to reach for all.
func (s *Shop) TakeMany(ctx context.Context, orders []workload.Order, scarce bool) ([]workload.Outcome, error) {
	outcomes := make([]workload.Outcome, len(orders)) // all Sold
	var persons []string
	for _, order := range orders {
		if order.Person > 0 {
			persons = append(persons, decimal(order.Person))
		}
	}
	if !scarce && persons == nil {
		// The orders go first, so that the hot row is locked only for the commit.
		err := s.transact(ctx, func(c clerk) error {
			_, err := c.store("INSERT INTO %s", orders)
			return err
		})
		if !errors.Is(err, errSoldOut) {
			return outcomes, err
		}
	}
	return outcomes, s.transact(ctx, func(c clerk) error { return c.ration(orders, persons, outcomes) })
}

// ration locks the item's row, sets the outcome of each order that must be refused, and stores the others.
func (c clerk) ration(orders []workload.Order, persons []string, outcomes []workload.Outcome) error {
	stock, err := c.lockStock(orders[0])
	hasOrder := map[int]bool{}
	if err == nil && persons != nil {
		ctx, cancel := callContext()
		defer cancel()
		var person int
		query := fmt.Sprintf("SELECT person FROM %s WHERE item = %d AND person IN (%s)",
			c.orders, orders[0].Item, strings.Join(persons, ","))
		err = c.session.Each(ctx, query, []any{&person}, func() { hasOrder[person] = true })
	}
	var served []workload.Order
	for i, order := range orders {
		outcomes[i], _ = workload.Reading{Stock: stock, HasOrder: hasOrder[order.Person]}.Refusal()
		if outcomes[i] == workload.Sold {
			served = append(served, order)
			hasOrder[order.Person] = order.Person > 0
			stock--
		}
	}
	if err == nil && served != nil {
		_, err = c.store("INSERT INTO %s", served)
	}
	return err
}

func (c clerk) lockStock(order workload.Order) (stock int64, err error) {
	query := "SELECT units FROM " + c.stock + theRow + " FOR UPDATE"
	err = c.scan(c.missing(order), query, []any{order.Item, order.Segment}, &stock)
	return stock, err
}

// store inserts orders of one item, and takes a unit for each that is added, or fails with errSoldOut.
func (c clerk) store(insert string, orders []workload.Order) (int64, error) {
	added, err := c.insertAs(insert, orders)
	if err != nil || added == 0 {
		return 0, err
	}
	n := decimal(added)
	return added, c.update(orders[0], added, "units - "+n, " AND units >= "+n, errSoldOut)
}

// Deliver stores orders that were admitted elsewhere, as far as the stock reaches, and drops
// the rest. It leaves out those that it has already, so with UniqueOrders it may be repeated.
func (s *Shop) Deliver(ctx context.Context, orders []workload.Order) (added int64, err error) {
	byItem := map[int][]workload.Order{}
	for _, order := range orders {
		byItem[order.Item] = append(byItem[order.Item], order)
	}
	for _, store := range []func(clerk, string, []workload.Order) (int64, error){clerk.store, clerk.storeWhatFits} {
		added = 0
		err = s.transact(ctx, func(c clerk) error {
			for _, item := range slices.Sorted(maps.Keys(byItem)) { // one order of locking, against deadlocks
				n, err := store(c, s.dialect.insertNew, byItem[item])
				if err != nil {
					return err
				}
				added += n
			}
			return nil
		})
		if !errors.Is(err, errSoldOut) {
			break
		}
	}
	return added, err
}

// storeWhatFits goes round again for the units of orders that turn out to be stored already.
func (c clerk) storeWhatFits(insert string, orders []workload.Order) (added int64, _ error) {
	stock, err := c.lockStock(orders[0])
	for err == nil && len(orders) > 0 && added < stock {
		fitting := min(int64(len(orders)), stock-added)
		var n int64
		n, err = c.store(insert, orders[:fitting])
		added += n
		orders = orders[fitting:]
	}
	return added, err
}
