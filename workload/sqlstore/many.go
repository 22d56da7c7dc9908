package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// Many orders in one transaction.

// TakeMany is Take for orders of one item, in the order given. Scarce says that the
// stock is known not to reach for all.
func (s store) TakeMany(ctx context.Context, orders []workload.Order, scarce bool) ([]workload.Outcome, error) {
	outcomes := slices.Repeat([]workload.Outcome{workload.Sold}, len(orders))
	if !scarce && !slices.ContainsFunc(orders, func(order workload.Order) bool { return order.Person > 0 }) {
		err := s.transact(ctx, func(t transaction) error {
			// The orders go first, so that the hot row is locked only for the commit.
			if err := t.insert(orders...); err != nil {
				return err
			}
			return t.deduct(len(orders), orders[0])
		})
		if !errors.Is(err, errSoldOut) {
			return outcomes, err
		}
	}
	err := s.transact(ctx, func(t transaction) error {
		served, err := t.ration(orders, outcomes)
		if err != nil || len(served) == 0 {
			return err
		}
		if err := t.deduct(len(served), served[0]); err != nil {
			return err
		}
		return t.insert(served...)
	})
	return outcomes, err
}

// ration locks the item's row, sets the outcome of each order that must be refused,
// and returns the others.
func (t transaction) ration(orders []workload.Order, outcomes []workload.Outcome) (served []workload.Order, err error) {
	var person int64
	stock, err := t.lockStock(orders[0])
	var persons []string
	for _, order := range orders {
		if order.Person > 0 {
			persons = append(persons, decimal(int64(order.Person)))
		}
	}
	hasOrder := map[int]bool{}
	if err == nil && len(persons) > 0 {
		query := "SELECT person FROM " + t.orders + " WHERE item = " + decimal(int64(orders[0].Item)) + " AND person IN (" + strings.Join(persons, ",") + ")"
		err = t.session.Each(t.ctx, query, []any{&person}, func() { hasOrder[int(person)] = true })
	}
	if err != nil {
		return nil, err
	}
	for i, order := range orders {
		var refused bool
		if outcomes[i], refused = (workload.Reading{Stock: stock - int64(len(served)), HasOrder: hasOrder[order.Person]}).Refusal(); !refused {
			served = append(served, order)
			hasOrder[order.Person] = order.Person > 0
		}
	}
	return served, nil
}

func (t transaction) lockStock(order workload.Order) (stock int64, err error) {
	err = t.session.Row(t.ctx, "SELECT units FROM "+t.stock+theRow+" FOR UPDATE", order.Item, order.Segment).Scan(&stock)
	if errors.Is(err, sql.ErrNoRows) {
		err = t.missing(order)
	}
	return stock, err
}

// deduct takes a unit for each of so many orders of one item, or fails with errSoldOut.
func (t transaction) deduct(orders int, order workload.Order) error {
	n := decimal(int64(orders))
	return t.updateFor(orders, order, "units - "+n, " AND units >= "+n, errSoldOut)
}

// Deliver stores orders that were admitted elsewhere, as far as the stock reaches, and drops
// the rest. It leaves out those that it has already, so it may be repeated if the tables
// are from OncePerOrder.
func (s store) Deliver(ctx context.Context, orders []workload.Order) (added int, err error) {
	byItem := map[int][]workload.Order{}
	for _, order := range orders {
		byItem[order.Item] = append(byItem[order.Item], order)
	}
	for _, storeItem := range []func(transaction, []workload.Order) (int, error){transaction.storeAll, transaction.storeWhatFits} {
		added = 0
		err = s.transact(ctx, func(t transaction) error {
			for _, item := range slices.Sorted(maps.Keys(byItem)) { // one order of locking, against deadlocks
				n, err := storeItem(t, byItem[item])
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

func (t transaction) storeAll(orders []workload.Order) (added int, _ error) {
	statement, args := t.insertion(orders)
	n, err := t.session.Exec(t.ctx, t.dialect.insertNew(statement), args...)
	if err != nil || n == 0 {
		return 0, err
	}
	return int(n), t.deduct(int(n), orders[0])
}

// storeWhatFits goes round again for the units of orders that turn out to be stored already.
func (t transaction) storeWhatFits(orders []workload.Order) (added int, _ error) {
	stock, err := t.lockStock(orders[0])
	for err == nil && len(orders) > 0 && int64(added) < stock {
		fitting := int(min(int64(len(orders)), stock-int64(added)))
		var n int
		n, err = t.storeAll(orders[:fitting])
		added, orders = added+n, orders[fitting:]
	}
	return added, err
}

type onceLedger struct{ ledger }

// OncePerOrder returns the ledger of a sale by Deliver: a unique key on the orders' ids.
func (l ledger) OncePerOrder() workload.Ledger { return onceLedger{l} }

func (l onceLedger) Fill(ctx context.Context) error {
	if err := l.ledger.Fill(ctx); err != nil {
		return err
	}
	return l.pool.With(ctx, func(session *sqlconn.Session) error {
		_, err := session.Exec(ctx, "CREATE UNIQUE INDEX "+l.config.Namespace+"_once ON "+l.orders+" ("+l.dialect.uniqueAttempt+")")
		return err
	})
}
