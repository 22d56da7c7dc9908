package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// TakeLocked locks the stock's own row, reads, calls work and writes, all in one
// transaction. It reports its steps to saw, and calls work on a refusal too. Only
// the wait for the connection and the row ends with wait or the context.
func (s store) TakeLocked(ctx context.Context, order workload.Order, wait time.Duration, saw func(workload.Step, int64), work func(workload.Reading)) (workload.Outcome, error) {
	start := time.Now()
	session, err := s.pool.TakeWithin(ctx, wait, func() { saw(workload.Waiting, 0) })
	if errors.Is(err, sqlconn.ErrBusy) || err != nil && ctx.Err() != nil {
		return workload.GaveUp, nil // an outcome, not a failure
	}
	if err != nil {
		return outcomeOf(notWritten(err))
	}
	defer session.Return()

	left := max(0, wait-time.Since(start))
	begin, lock := s.dialect.lockWithin(left, "units FROM "+s.stock+theRow)
	var reading workload.Reading
	held := false
	t, cancel := transaction{s.shop, ctx, session}.afresh()
	defer cancel()
	outcome, err := outcomeOf(t.run(begin, func(t transaction) error {
		waiting, cancel := context.WithTimeout(ctx, left+callTimeout)
		defer cancel()
		switch err := session.Row(waiting, lock, order.Item, order.Segment).Scan(&reading.Stock); {
		case errors.Is(err, sql.ErrNoRows):
			return s.missing(order)
		case s.dialect.is(err, s.dialect.lockTimeout), err != nil && ctx.Err() != nil:
			return errGaveUp
		case err != nil:
			return err
		}
		held = true
		saw(workload.Acquired, -1)
		defer saw(workload.Releasing, 0) // the commit frees the row before its reply comes
		return t.trade(order, reading, work)
	}))
	if outcome == workload.Sold {
		saw(workload.Wrote, reading.Stock-1)
	}
	if held && err == nil {
		saw(workload.Released, workload.ReleasedOwn)
	} else if held {
		saw(workload.Released, workload.ReleaseFailed)
	}
	return outcome, err
}

// trade sells from a row that the transaction has locked and read.
func (t transaction) trade(order workload.Order, reading workload.Reading, work func(workload.Reading)) error {
	if order.Person > 0 {
		looking, cancel := t.afresh()
		defer cancel()
		seen, err := t.look(looking.ctx, t.session, order)
		if err != nil {
			return err
		}
		reading.HasOrder = seen.HasOrder
	}
	work(reading)
	if order.Reads {
		return refusal(workload.Looked)
	}
	if outcome, refused := reading.Refusal(); refused {
		return refusal(outcome)
	}
	t, cancel := t.afresh()
	defer cancel()
	if err := t.update(order, decimal(reading.Stock-1), "", t.missing(order)); err != nil {
		return err
	}
	return t.insert(order)
}
