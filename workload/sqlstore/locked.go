package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/internal/ledgers"
)

// TakeLocked locks the stock's own row, reads, calls work and writes, all in one
// transaction. It tells the attempt of its steps, and calls work on a refusal too. Only
// the wait for the connection and the row ends with the attempt's Wait or the context.
func (s *Shop) TakeLocked(
	ctx context.Context,
	a *workload.Attempt,
	work func(workload.Reading),
) (workload.Outcome, error) {
	start := time.Now()
	session, err := s.pool.TakeWithin(ctx, a.Wait, func() { a.Tell(workload.Waiting, 0) })
	if errors.Is(err, sqlconn.ErrBusy) || err != nil && ctx.Err() != nil {
		return workload.GaveUp, nil // an outcome, not a failure
	}
	if err != nil {
		return workload.Failed, ledgers.NotWritten(err)
	}
	defer session.Return()

	left := max(0, a.Wait-time.Since(start))
	begin, lock := s.dialect.lockWithin(left, "units FROM "+s.stock+theRow)
	var stock int64
	held := false
	outcome, err := outcomeOf(clerk{s, session}.commit(begin, func(c clerk) error {
		waiting, cancel := context.WithTimeout(ctx, left+callTimeout)
		defer cancel()
		err := session.Row(waiting, lock, a.Item, a.Segment).Scan(&stock)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return s.missing(a.Order)
		case s.dialect.is(err, s.dialect.lockTimeout), err != nil && ctx.Err() != nil:
			return errGaveUp
		case err != nil:
			return err
		}
		held = true
		a.Tell(workload.Acquired, -1)
		defer a.Tell(workload.Releasing, 0) // the commit frees the row before its reply comes
		return c.trade(a.Order, stock, work)
	}))
	if outcome == workload.Sold {
		a.Tell(workload.Wrote, stock-1)
	}
	if held && err == nil {
		a.Tell(workload.Released, workload.ReleasedOwn)
	} else if held {
		a.Tell(workload.Released, workload.ReleaseFailed)
	}
	return outcome, err
}

// trade sells from a row that the transaction has locked and read.
func (c clerk) trade(order workload.Order, stock int64, work func(workload.Reading)) (err error) {
	var seen row
	if order.Person > 0 {
		if seen, err = c.look(order); err != nil {
			return err
		}
	}
	seen.Stock = stock
	work(seen.Reading)
	if order.Reads {
		return refusal(workload.Looked)
	}
	if err := refuse(seen.Reading); err != nil {
		return err
	}
	return c.sell(order, stock-1, "", c.missing(order))
}
