// Package sqlstore keeps stock and orders in MySQL, MariaDB or PostgreSQL: a row
// for each item and a row for each order. No key or constraint guards either,
// so that an oversell shows.
package sqlstore

import (
	"context"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// OpenMySQL opens the store on MySQL or MariaDB. It is also a [workload.Deducter].
func OpenMySQL(ctx context.Context, config workload.StoreConfig) (workload.Store, error) {
	return openStore(ctx, sqlconn.MySQL, config)
}

// OpenPostgres opens the store on PostgreSQL. It is also a [workload.Deducter].
func OpenPostgres(ctx context.Context, config workload.StoreConfig) (workload.Store, error) {
	return openStore(ctx, sqlconn.Postgres, config)
}

// OpenMySQLLedger opens the ledger of [OpenMySQL]'s store, on one connection.
func OpenMySQLLedger(ctx context.Context, config workload.StoreConfig) (workload.Ledger, error) {
	return openLedger(ctx, sqlconn.MySQL, config, "BIGINT AUTO_INCREMENT")
}

// OpenPostgresLedger opens the ledger of [OpenPostgres]'s store, on one connection.
func OpenPostgresLedger(ctx context.Context, config workload.StoreConfig) (workload.Ledger, error) {
	return openLedger(ctx, sqlconn.Postgres, config, "BIGINT GENERATED ALWAYS AS IDENTITY")
}

// A shop is the way to one trial's two tables.
type shop struct {
	pool          *sqlconn.Pool
	stock, orders string
}

func openShop(ctx context.Context, dialect sqlconn.Dialect, config workload.StoreConfig) (s shop, err error) {
	if s.stock, err = sqlconn.Table(config.Namespace, "stock"); err != nil {
		return s, err
	}
	if s.orders, err = sqlconn.Table(config.Namespace, "orders"); err != nil {
		return s, err
	}
	s.pool, err = dialect.Open(ctx, sqlconn.Config{
		Address: config.Address, TLSCA: config.TLSCA, Connections: config.Connections, Meter: config.Meter,
	})
	return s, err
}

func (s shop) Close() error { return s.pool.Close() }
