// Package sqlstore keeps stock and orders in MySQL, MariaDB or PostgreSQL: a row
// for each item, or each segment of it, and a row for each order. No key or
// constraint guards either, so that an oversell shows.
package sqlstore

import (
	"cmp"
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/internal/ledgers"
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

// A row is an item's stock as one buyer saw it.
type row struct {
	workload.Reading
	version int64
}

// Read implements [workload.Store]. It opens no transaction, so it sees the latest commit and keeps no row lock.
func (s *Shop) Read(ctx context.Context, order workload.Order) (workload.Reading, error) {
	var seen row
	err := s.pool.With(ctx, func(session *sqlconn.Session) (err error) {
		seen, err = clerk{s, session}.read(order)
		return err
	})
	return seen.Reading, err
}

func (c clerk) read(order workload.Order) (row, error) {
	if !order.Fenced {
		return c.look(order)
	}
	// Once the token is recorded, every older holder's write is committed or doomed.
	accepted, err := c.exec("UPDATE "+c.stock+" SET fence = ?"+theRow+" AND fence < ?",
		order.Fence, order.Item, order.Segment, order.Fence)
	if err != nil {
		return row{}, err
	}
	seen, err := c.look(order)
	if err == nil && accepted == 0 {
		return row{}, workload.ErrFenceRefused
	}
	return seen, err
}

func (c clerk) look(order workload.Order) (seen row, err error) {
	hasOrder := "FALSE"
	args := []any{order.Item, order.Segment}
	if order.Person > 0 {
		hasOrder = "EXISTS (SELECT 1 FROM " + c.orders + " WHERE item = ? AND person = ?)"
		args = append([]any{order.Item, order.Person}, args...)
	}
	err = c.scan(c.missing(order), "SELECT units, version, "+hasOrder+" FROM "+c.stock+theRow, args,
		&seen.Stock, &seen.version, &seen.HasOrder)
	return seen, err
}

func (s *Shop) missing(order workload.Order) error {
	return errors.New("the stock of item " + decimal(order.Item) + " is missing from " + s.stock)
}

// Write implements [workload.Store].
func (s *Shop) Write(ctx context.Context, order workload.Order, stock int64) error {
	return s.transact(ctx, func(c clerk) error {
		if order.Fenced {
			return c.sell(order, stock, " AND fence = "+decimal(order.Fence), workload.ErrFenceRefused)
		}
		return c.sell(order, stock, "", s.missing(order))
	})
}

// Take implements [workload.Store].
func (s *Shop) Take(ctx context.Context, order workload.Order) (workload.Outcome, error) {
	return s.take(ctx, order, order.Person > 0)
}

// Decrement implements [workload.Decrementer].
func (s *Shop) Decrement(ctx context.Context, order workload.Order) (workload.Outcome, error) {
	return s.take(ctx, order, false)
}

func (s *Shop) take(ctx context.Context, order workload.Order, checkPerson bool) (workload.Outcome, error) {
	return outcomeOf(s.transact(ctx, func(c clerk) error {
		refused := c.update(order, 1, "units - 1", " AND units > 0", errSoldOut)
		if checkPerson && (refused == nil || errors.Is(refused, errSoldOut)) {
			// The item's row is locked now, and a new statement sees every earlier
			// order. A subquery of the UPDATE would see those from before its wait.
			seen, err := c.look(order)
			if seen.HasOrder {
				return errLimit
			}
			refused = cmp.Or(err, refused)
		}
		if refused != nil {
			return refused
		}
		return c.insert(order)
	}))
}

// TakeIfUnchanged implements [workload.Store]. It keeps its connection from the read to the write,
// since a second wait for the pool in between would make nearly every reading stale.
func (s *Shop) TakeIfUnchanged(
	ctx context.Context,
	order workload.Order,
	work func(workload.Reading),
) (workload.Outcome, error) {
	return outcomeOf(s.visit(ctx, func(c clerk) error {
		seen, err := c.read(order)
		if err := cmp.Or(err, refuse(seen.Reading)); err != nil {
			return ledgers.NotWritten(err)
		}
		work(seen.Reading)
		return c.commit("BEGIN", func(clerk) error {
			return c.sell(order, seen.Stock-1, " AND version = "+decimal(seen.version), workload.ErrConflict)
		})
	}))
}
