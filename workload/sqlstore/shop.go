// Package sqlstore keeps stock and orders in MySQL, MariaDB or PostgreSQL: a row
// for each item, or each segment of it, and a row for each order. No key or
// constraint guards either, so that an oversell shows.
package sqlstore

import (
	"context"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// A Shop is the way to one trial's tables. It is a [workload.Store] and a [workload.Decrementer],
// and also their [workload.Ledger] and [workload.Finder].
type Shop struct {
	pool          *sqlconn.Pool
	dialect       *dialect
	config        workload.StoreConfig
	stock, orders string
	// These are only for a sale by unit.
	units, buyers string
}

// Open connects to a server of either SQL kind.
func Open(ctx context.Context, kind strategies.Server, config workload.StoreConfig) (_ *Shop, err error) {
	s := &Shop{dialect: dialects[kind], config: config}
	tables := map[string]*string{"stock": &s.stock, "orders": &s.orders, "units": &s.units, "buyers": &s.buyers}
	for suffix, table := range tables {
		if *table, err = sqlconn.Table(config.Namespace, suffix); err != nil {
			return nil, err
		}
	}
	s.pool, err = s.dialect.Open(ctx, sqlconn.Config{
		Address: config.Address, TLSCA: config.TLSCA, Connections: config.Connections, Meter: config.Meter,
	})
	return s, err
}

// Connections is how many calls can be under way at once.
func (s *Shop) Connections() int { return max(1, s.config.Connections) }

// Close disconnects.
func (s *Shop) Close() error { return s.pool.Close() }
