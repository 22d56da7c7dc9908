package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

type store struct{ shop }

func openStore(ctx context.Context, dialect *dialect, config workload.StoreConfig) (workload.Store, error) {
	shop, err := openShop(ctx, dialect, config)
	if err != nil {
		return nil, err
	}
	return store{shop}, nil
}

// Connections is how many calls can be under way at once.
func (s store) Connections() int { return max(1, s.config.Connections) }

// A row is an item's stock as one buyer saw it.
type row struct {
	workload.Reading
	version int64
}

func (s store) Read(ctx context.Context, order workload.Order) (workload.Reading, error) {
	session, err := s.pool.Take(ctx)
	if err != nil {
		return workload.Reading{}, err
	}
	defer session.Return()
	seen, err := s.read(ctx, session, order)
	return seen.Reading, err
}

// read opens no transaction, so it sees the latest commit and keeps no row lock.
func (s store) read(ctx context.Context, session *sqlconn.Session, order workload.Order) (row, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if !order.Fenced {
		return s.look(ctx, session, order)
	}
	// Once the token is recorded, every older holder's write is committed or doomed.
	accepted, err := session.Exec(ctx, "UPDATE "+s.stock+" SET fence = ?"+theRow+" AND fence < ?", order.Fence, order.Item, order.Segment, order.Fence)
	if err != nil {
		return row{}, err
	}
	seen, err := s.look(ctx, session, order)
	if err == nil && accepted == 0 {
		return row{}, workload.ErrFenceRefused
	}
	return seen, err
}

func (s shop) look(ctx context.Context, session *sqlconn.Session, order workload.Order) (seen row, err error) {
	hasOrder, args := "FALSE", []any{order.Item, order.Segment}
	if order.Person > 0 {
		hasOrder, args = "EXISTS (SELECT 1 FROM "+s.orders+" WHERE item = ? AND person = ?)", []any{order.Item, order.Person, order.Item, order.Segment}
	}
	err = session.Row(ctx, "SELECT units, version, "+hasOrder+" FROM "+s.stock+theRow, args...).
		Scan(&seen.Stock, &seen.version, &seen.HasOrder)
	if errors.Is(err, sql.ErrNoRows) {
		err = s.missing(order)
	}
	return seen, err
}

func (s shop) missing(order workload.Order) error {
	return fmt.Errorf("the stock of item %d is missing from %s", order.Item, s.stock)
}

func (s store) Write(ctx context.Context, order workload.Order, stock int64) error {
	return s.sell(ctx, order, func(t transaction) error {
		if order.Fenced {
			return t.update(order, decimal(stock), " AND fence = "+decimal(order.Fence), workload.ErrFenceRefused)
		}
		return t.update(order, decimal(stock), "", s.missing(order))
	})
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func (s store) Take(ctx context.Context, order workload.Order) (workload.Outcome, error) {
	return s.take(ctx, order, order.Person > 0)
}

// Decrement implements [workload.Decrementer].
func (s store) Decrement(ctx context.Context, order workload.Order) (workload.Outcome, error) {
	return s.take(ctx, order, false)
}

func (s store) take(ctx context.Context, order workload.Order, checkPerson bool) (workload.Outcome, error) {
	return outcomeOf(s.sell(ctx, order, func(t transaction) error {
		refused := t.update(order, "units - 1", " AND units > 0", errSoldOut)
		if !checkPerson || refused != nil && !errors.Is(refused, errSoldOut) {
			return refused
		}
		// The item's row is locked now, and a new statement sees every earlier
		// order. A subquery of the UPDATE would see those from before its wait.
		seen, err := s.look(t.ctx, t.session, order)
		if seen.HasOrder {
			return errLimit
		}
		return cmp.Or(err, refused)
	}))
}

// TakeIfUnchanged keeps its connection from the read to the write. A second wait
// for the pool in between would make nearly every reading stale.
func (s store) TakeIfUnchanged(ctx context.Context, order workload.Order, work func(workload.Reading)) (workload.Outcome, error) {
	session, err := s.pool.Take(ctx)
	if err != nil {
		return workload.Failed, notWritten(err)
	}
	defer session.Return()
	seen, err := s.read(ctx, session, order)
	if err != nil {
		return workload.Failed, notWritten(err)
	}
	if outcome, refused := seen.Refusal(); refused {
		return outcome, nil
	}
	work(seen.Reading)
	t, cancel := transaction{s.shop, ctx, session}.afresh()
	defer cancel()
	return outcomeOf(t.run("BEGIN", func(t transaction) error {
		if err := t.update(order, decimal(seen.Stock-1), " AND version = "+decimal(seen.version), workload.ErrConflict); err != nil {
			return err
		}
		return t.insert(order)
	}))
}
