package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// callTimeout starts once a call has its connection. It allows for a whole pool
// of commits ahead of it on one row.
const callTimeout = 30 * time.Second

type store struct{ shop }

func openStore(ctx context.Context, dialect sqlconn.Dialect, config workload.StoreConfig) (workload.Store, error) {
	shop, err := openShop(ctx, dialect, config)
	if err != nil {
		return nil, err
	}
	return store{shop}, nil
}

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
	accepted, err := session.Exec(ctx, "UPDATE "+s.stock+" SET fence = ? WHERE item = ? AND fence < ?", order.Fence, order.Item, order.Fence)
	if err != nil {
		return row{}, err
	}
	seen, err := s.look(ctx, session, order)
	if err == nil && accepted == 0 {
		return row{}, workload.ErrFenceRefused
	}
	return seen, err
}

func (s store) look(ctx context.Context, session *sqlconn.Session, order workload.Order) (seen row, err error) {
	hasOrder, args := "FALSE", []any{order.Item}
	if order.Person > 0 {
		hasOrder, args = "EXISTS (SELECT 1 FROM "+s.orders+" WHERE item = ? AND person = ?)", []any{order.Item, order.Person, order.Item}
	}
	err = session.Row(ctx, "SELECT units, version, "+hasOrder+" FROM "+s.stock+" WHERE item = ?", args...).
		Scan(&seen.Stock, &seen.version, &seen.HasOrder)
	if errors.Is(err, sql.ErrNoRows) {
		err = s.missing(order)
	}
	return seen, err
}

func (s store) missing(order workload.Order) error {
	return fmt.Errorf("the stock of item %d is missing from %s", order.Item, s.stock)
}

func (s store) Write(ctx context.Context, order workload.Order, stock int64) error {
	return s.sell(ctx, order, func(t transaction) error {
		if order.Fenced {
			return t.update(workload.ErrFenceRefused, "?", " AND fence = ?", stock, order.Item, order.Fence)
		}
		return t.update(s.missing(order), "?", "", stock, order.Item)
	})
}

func (s store) Deduct(ctx context.Context, order workload.Order) error {
	return s.sell(ctx, order, func(t transaction) error { return t.update(s.missing(order), "units - 1", "", order.Item) })
}

var (
	errSoldOut = errors.New("sold out")
	errLimit   = errors.New("this person has an order")
)

func (s store) Take(ctx context.Context, order workload.Order) (workload.Outcome, error) {
	err := s.sell(ctx, order, func(t transaction) error {
		refusal := t.update(errSoldOut, "units - 1", " AND units > 0", order.Item)
		if order.Person == 0 || refusal != nil && !errors.Is(refusal, errSoldOut) {
			return refusal
		}
		// The item's row is locked now, and a new statement sees every earlier
		// order. A subquery of the UPDATE would see those from before its wait.
		seen, err := s.look(t.ctx, t.session, order)
		if seen.HasOrder {
			return errLimit
		}
		return cmp.Or(err, refusal)
	})
	switch {
	case errors.Is(err, errSoldOut):
		return workload.SoldOut, nil
	case errors.Is(err, errLimit):
		return workload.Limit, nil
	}
	return outcomeOf(err), err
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
	err = s.sellOn(ctx, session, order, func(t transaction) error {
		return t.update(workload.ErrConflict, "?", " AND version = ?", seen.Stock-1, order.Item, seen.version)
	})
	return outcomeOf(err), err
}

func outcomeOf(err error) workload.Outcome {
	switch {
	case err == nil:
		return workload.Sold
	case errors.Is(err, workload.ErrNotWritten):
		return workload.Failed
	}
	return workload.Unknown
}
