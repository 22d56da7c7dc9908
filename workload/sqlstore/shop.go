// Package sqlstore keeps stock and orders in MySQL, MariaDB or PostgreSQL: a row
// for each item, or each segment of it, and a row for each order. No key or
// constraint guards either, so that an oversell shows.
package sqlstore

import (
	"context"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// OpenMySQL opens the store on MySQL or MariaDB. It is also a [workload.Decrementer].
func OpenMySQL(ctx context.Context, config workload.StoreConfig) (workload.Store, error) {
	return openStore(ctx, mysql, config)
}

// OpenPostgres opens the store on PostgreSQL. It is also a [workload.Decrementer].
func OpenPostgres(ctx context.Context, config workload.StoreConfig) (workload.Store, error) {
	return openStore(ctx, postgres, config)
}

// OpenMySQLLedger opens the ledger of [OpenMySQL]'s store, on one connection.
// It is also a [workload.Finder].
func OpenMySQLLedger(ctx context.Context, config workload.StoreConfig) (workload.Ledger, error) {
	return openLedger(ctx, mysql, config)
}

// OpenPostgresLedger opens the ledger of [OpenPostgres]'s store, on one connection.
// It is also a [workload.Finder].
func OpenPostgresLedger(ctx context.Context, config workload.StoreConfig) (workload.Ledger, error) {
	return openLedger(ctx, postgres, config)
}

// A shop is the way to one trial's tables.
type shop struct {
	pool          *sqlconn.Pool
	dialect       *dialect
	config        workload.StoreConfig
	stock, orders string
	// These are only for a sale by unit.
	units, buyers string
}

func openShop(ctx context.Context, dialect *dialect, config workload.StoreConfig) (s shop, err error) {
	s.dialect, s.config = dialect, config
	for suffix, table := range map[string]*string{"stock": &s.stock, "orders": &s.orders, "units": &s.units, "buyers": &s.buyers} {
		if *table, err = sqlconn.Table(config.Namespace, suffix); err != nil {
			return s, err
		}
	}
	s.pool, err = dialect.Open(ctx, sqlconn.Config{
		Address: config.Address, TLSCA: config.TLSCA, Connections: config.Connections, Meter: config.Meter,
	})
	return s, err
}

func (s shop) Close() error { return s.pool.Close() }
