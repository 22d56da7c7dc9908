package sqlstore

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

type ledger struct {
	shop
	items int
	units int64
	// serial is the type of a column that numbers its rows.
	serial string
}

func openLedger(ctx context.Context, dialect sqlconn.Dialect, config workload.StoreConfig, serial string) (workload.Ledger, error) {
	config.Connections, config.Meter = 1, nil
	shop, err := openShop(ctx, dialect, config)
	if err != nil {
		return nil, err
	}
	return ledger{shop: shop, items: config.Items, units: config.Stock, serial: serial}, nil
}

func (l ledger) Fill(ctx context.Context) error {
	return l.pool.With(ctx, func(session *sqlconn.Session) error {
		// The id comes last so that the key finds a person's orders and forbids none.
		if err := session.Create(ctx, l.orders, "id "+l.serial+` UNIQUE, item INT NOT NULL, person BIGINT NOT NULL,
			attempt TEXT NOT NULL, PRIMARY KEY (item, person, id)`); err != nil {
			return err
		}
		if err := session.Create(ctx, l.stock, fmt.Sprintf(`item INT PRIMARY KEY, units BIGINT NOT NULL DEFAULT %d,
			version BIGINT NOT NULL DEFAULT 0, fence BIGINT NOT NULL DEFAULT -1`, l.units)); err != nil {
			return err
		}
		return session.Fill(ctx, l.stock, "item", l.items, func(item int) any { return item })
	})
}

func (l ledger) Count(ctx context.Context) ([]workload.ItemCount, error) {
	// One statement sees stock and orders at one moment.
	query := `SELECT s.item, units, COALESCE(sold, 0), COALESCE(duplicates, 0) FROM ` + l.stock + ` s LEFT JOIN (
			SELECT item, COUNT(*) AS sold, COUNT(NULLIF(person, 0)) - COUNT(DISTINCT NULLIF(person, 0)) AS duplicates
			FROM ` + l.orders + ` GROUP BY item
		) o ON o.item = s.item`
	counts := make([]workload.ItemCount, l.items)
	var item, found int
	var count workload.ItemCount
	err := l.pool.With(ctx, func(session *sqlconn.Session) error {
		return session.Each(ctx, query, []any{&item, &count.Stock, &count.Orders, &count.Duplicates}, func() {
			if item >= 0 && item < l.items {
				counts[item] = count
				found++
			}
		})
	})
	if err != nil {
		return nil, err
	}
	if found < l.items {
		return nil, fmt.Errorf("the stock of %d of the %d items is missing from %s", l.items-found, l.items, l.stock)
	}
	return counts, nil
}

func (l ledger) Remove(ctx context.Context) error {
	return l.pool.With(ctx, func(session *sqlconn.Session) error {
		_, err := session.Exec(ctx, "DROP TABLE IF EXISTS "+l.stock+", "+l.orders)
		return err
	})
}
