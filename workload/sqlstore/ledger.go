package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/internal/ledgers"
)

// Fill implements [workload.Ledger].
func (s *Shop) Fill(ctx context.Context) error {
	return s.pool.With(ctx, func(session *sqlconn.Session) error {
		err := cmp.Or(
			// The id comes last so that the key finds a person's orders and forbids none.
			session.Create(ctx, s.orders, "id "+s.dialect.serial+` UNIQUE, item INT NOT NULL, person BIGINT NOT NULL,
				attempt TEXT NOT NULL, PRIMARY KEY (item, person, id)`),
			// The version rises by one with each order.
			session.Create(ctx, s.stock, `item INT NOT NULL, segment INT NOT NULL, units BIGINT NOT NULL,
				version BIGINT NOT NULL DEFAULT 0, fence BIGINT NOT NULL DEFAULT -1, PRIMARY KEY (item, segment)`))
		if err == nil && s.config.UniqueOrders {
			err = session.Run(ctx,
				"CREATE UNIQUE INDEX "+s.config.Namespace+"_once ON "+s.orders+" ("+s.dialect.uniqueAttempt+")")
		}
		if err == nil && s.config.UnitRows > 0 {
			err = s.fillUnits(ctx, session)
		}
		if err != nil {
			return err
		}
		segments := ledgers.Segments(s.config)
		return session.Fill(ctx, s.stock+" (item, segment, units)", s.config.Items*segments, func(n int) string {
			return fmt.Sprintf("%d,%d,%d", n/segments, n%segments, ledgers.Share(s.config, n%segments))
		})
	})
}

// Count implements [workload.Ledger].
func (s *Shop) Count(ctx context.Context) (counts []workload.ItemCount, _ error) {
	stock := "SUM(units)"
	if s.config.UnitRows > 0 {
		stock += fmt.Sprintf(" - %d + (SELECT COUNT(*) FROM %s u WHERE u.item = r.item)", s.config.UnitRows, s.units)
	}
	// One statement sees stock and orders at one moment.
	query := fmt.Sprintf(`SELECT s.item, segments, units, writes, COALESCE(sold, 0), COALESCE(duplicates, 0) FROM (
			SELECT item, COUNT(*) AS segments, %s AS units, SUM(version) AS writes FROM %s r GROUP BY item
		) s LEFT JOIN (
			SELECT item, COUNT(*) AS sold, COUNT(NULLIF(person, 0)) - COUNT(DISTINCT NULLIF(person, 0)) AS duplicates
			FROM %s GROUP BY item
		) o ON o.item = s.item`, stock, s.stock, s.orders)
	err := s.persist(ctx, func(session *sqlconn.Session) error {
		counts = slices.Repeat([]workload.ItemCount{{Missing: true}}, s.config.Items)
		var item, segments int
		var writes int64
		var count workload.ItemCount
		into := []any{&item, &segments, &count.Stock, &writes, &count.Orders, &count.Duplicates}
		return session.Each(ctx, query, into, func() {
			if item >= 0 && item < len(counts) {
				count.Missing = segments < ledgers.Segments(s.config) || count.Orders < writes
				counts[item] = count
			}
		})
	})
	if err != nil {
		return nil, err
	}
	return counts, ledgers.Loss(counts)
}

// Find implements [workload.Finder]. It reads all orders once: an index of their ids would slow every sale.
func (s *Shop) Find(ctx context.Context, orders []workload.Order) (found []bool, _ error) {
	stored := map[workload.Order]bool{}
	keyOf := func(order workload.Order) workload.Order { return workload.Order{Item: order.Item, ID: order.ID} }
	for _, order := range orders {
		stored[keyOf(order)] = false
	}
	var row workload.Order
	err := s.persist(ctx, func(session *sqlconn.Session) error {
		return session.Each(ctx, "SELECT item, attempt FROM "+s.orders, []any{&row.Item, &row.ID}, func() {
			if _, sought := stored[row]; sought {
				stored[row] = true
			}
		})
	})
	for _, order := range orders {
		found = append(found, stored[keyOf(order)])
	}
	return found, err
}

// Remove implements [workload.Ledger].
func (s *Shop) Remove(ctx context.Context) error {
	return s.persist(ctx, func(session *sqlconn.Session) error {
		return session.Run(ctx,
			fmt.Sprintf("DROP TABLE IF EXISTS %s, %s, %s, %s", s.stock, s.orders, s.units, s.buyers))
	})
}

// persist runs what is safe to repeat, on a new connection after a failure. A table that is gone has no rows.
func (s *Shop) persist(ctx context.Context, use func(*sqlconn.Session) error) error {
	mayPass := func(err error) bool { return s.dialect.is(err, s.dialect.unsettled) }
	return ledgers.Persist(ctx, mayPass, func() error {
		return s.pool.With(ctx, func(session *sqlconn.Session) error {
			err := use(session)
			if err == nil || s.dialect.is(err, s.dialect.noTable) {
				return nil
			}
			session.Disconnect()
			return err
		})
	})
}
