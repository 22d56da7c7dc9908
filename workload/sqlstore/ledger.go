package sqlstore

import (
	"context"
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/internal/ledgers"
)

type ledger struct{ shop }

func openLedger(ctx context.Context, dialect *dialect, config workload.StoreConfig) (workload.Ledger, error) {
	config.Connections, config.Meter = 1, nil
	shop, err := openShop(ctx, dialect, config)
	if err != nil {
		return nil, err
	}
	return ledger{shop}, nil
}

func (l ledger) Fill(ctx context.Context) error {
	return l.pool.With(ctx, func(session *sqlconn.Session) error {
		// The id comes last so that the key finds a person's orders and forbids none.
		if err := session.Create(ctx, l.orders, "id "+l.dialect.serial+` UNIQUE, item INT NOT NULL, person BIGINT NOT NULL,
			attempt TEXT NOT NULL, PRIMARY KEY (item, person, id)`); err != nil {
			return err
		}
		// The version rises by one with each order.
		if err := session.Create(ctx, l.stock, `item INT NOT NULL, segment INT NOT NULL, units BIGINT NOT NULL,
			version BIGINT NOT NULL DEFAULT 0, fence BIGINT NOT NULL DEFAULT -1, PRIMARY KEY (item, segment)`); err != nil {
			return err
		}
		segments := ledgers.Segments(l.config)
		return fill(ctx, session, l.stock+" (item, segment, units)", l.config.Items*segments, func(n int) string {
			return fmt.Sprintf("(%d,%d,%d)", n/segments, n%segments, ledgers.Share(l.config, n%segments))
		})
	})
}

// rowsPerInsert keeps a statement far below max_allowed_packet.
const rowsPerInsert = 10_000

func fill(ctx context.Context, session *sqlconn.Session, into string, n int, row func(int) string) error {
	for first := 0; first < n; first += rowsPerInsert {
		rows := make([]string, min(rowsPerInsert, n-first))
		for i := range rows {
			rows[i] = row(first + i)
		}
		if _, err := session.Exec(ctx, "INSERT INTO "+into+" VALUES "+strings.Join(rows, ",")); err != nil {
			return err
		}
	}
	return nil
}

func (l ledger) Count(ctx context.Context) ([]workload.ItemCount, error) {
	return l.count(ctx, "SUM(units)")
}

// count takes the SQL for an item's stock, over its rows of the stock's table, r.
func (l ledger) count(ctx context.Context, stock string) ([]workload.ItemCount, error) {
	// One statement sees stock and orders at one moment.
	query := `SELECT s.item, segments, units, writes, COALESCE(sold, 0), COALESCE(duplicates, 0) FROM (
			SELECT item, COUNT(*) AS segments, ` + stock + ` AS units, SUM(version) AS writes FROM ` + l.stock + ` r GROUP BY item
		) s LEFT JOIN (
			SELECT item, COUNT(*) AS sold, COUNT(NULLIF(person, 0)) - COUNT(DISTINCT NULLIF(person, 0)) AS duplicates
			FROM ` + l.orders + ` GROUP BY item
		) o ON o.item = s.item`
	counts := make([]workload.ItemCount, l.config.Items)
	err := l.persist(ctx, func(session *sqlconn.Session) error {
		for i := range counts {
			counts[i] = workload.ItemCount{Missing: true}
		}
		var item, segments int
		var writes int64
		var count workload.ItemCount
		return session.Each(ctx, query, []any{&item, &segments, &count.Stock, &writes, &count.Orders, &count.Duplicates}, func() {
			if item >= 0 && item < len(counts) {
				count.Missing = segments < ledgers.Segments(l.config) || count.Orders < writes
				counts[item] = count
			}
		})
	})
	if err != nil && !l.dialect.is(err, l.dialect.noTable) {
		return nil, err
	}
	return counts, ledgers.Loss(counts)
}

// Find reads all orders once: an index of their ids would slow every sale.
func (l ledger) Find(ctx context.Context, orders []workload.Order) ([]bool, error) {
	type key struct {
		item int
		id   string
	}
	stored := map[key]bool{}
	for _, order := range orders {
		stored[key{order.Item, order.ID}] = false
	}
	if len(orders) > 0 {
		var row key
		err := l.persist(ctx, func(session *sqlconn.Session) error {
			return session.Each(ctx, "SELECT item, attempt FROM "+l.orders, []any{&row.item, &row.id}, func() {
				if _, sought := stored[row]; sought {
					stored[row] = true
				}
			})
		})
		if err != nil && !l.dialect.is(err, l.dialect.noTable) {
			return nil, err
		}
	}
	found := make([]bool, len(orders))
	for i, order := range orders {
		found[i] = stored[key{order.Item, order.ID}]
	}
	return found, nil
}

func (l ledger) Remove(ctx context.Context) error { return l.drop(ctx, l.stock, l.orders) }

func (l ledger) drop(ctx context.Context, tables ...string) error {
	return l.persist(ctx, func(session *sqlconn.Session) error {
		_, err := session.Exec(ctx, "DROP TABLE IF EXISTS "+strings.Join(tables, ", "))
		return err
	})
}

// persist runs what is safe to repeat, on a new connection after a failure.
func (l ledger) persist(ctx context.Context, use func(*sqlconn.Session) error) error {
	return ledgers.Persist(ctx, l.dialect.mayPass, func() error {
		return l.pool.With(ctx, func(session *sqlconn.Session) error {
			err := use(session)
			if err != nil {
				session.Disconnect()
			}
			return err
		})
	})
}
