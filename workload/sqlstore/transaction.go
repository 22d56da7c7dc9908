package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// callTimeout starts once a statement has its connection. It allows for a whole
// pool of commits ahead of it on one row.
const callTimeout = 30 * time.Second

// A transaction is one or more sales on their way to the commit.
type transaction struct {
	shop
	ctx     context.Context
	session *sqlconn.Session
}

// theRow picks an order's row of the stock.
const theRow = " WHERE item = ? AND segment = ?"

// update sets the units of the order's row where a condition holds, and otherwise
// returns unmet. The version always changes, so MySQL counts the row even when
// the units stay the same.
func (t transaction) update(order workload.Order, units, condition string, unmet error) error {
	return t.updateFor(1, order, units, condition, unmet)
}

func (t transaction) updateFor(orders int, order workload.Order, units, condition string, unmet error) error {
	changed, err := t.session.Exec(t.ctx, "UPDATE "+t.stock+" SET units = "+units+", version = version + ?"+theRow+condition, orders, order.Item, order.Segment)
	if err == nil && changed == 0 {
		return unmet
	}
	return err
}

func (t transaction) insert(orders ...workload.Order) error {
	statement, args := t.insertion(orders)
	_, err := t.session.Exec(t.ctx, statement, args...)
	return err
}

func (s shop) insertion(orders []workload.Order) (statement string, args []any) {
	args = make([]any, 0, 3*len(orders))
	for _, order := range orders {
		args = append(args, order.Item, order.Person, order.ID)
	}
	return "INSERT INTO " + s.orders + " (item, person, attempt) VALUES " + strings.Join(slices.Repeat([]string{"(?, ?, ?)"}, len(orders)), ","), args
}

// sell commits a change of stock together with the order.
func (s shop) sell(ctx context.Context, order workload.Order, changeStock func(transaction) error) error {
	return s.transact(ctx, func(t transaction) error {
		if err := changeStock(t); err != nil {
			return err
		}
		return t.insert(order)
	})
}

func (s shop) transact(ctx context.Context, body func(transaction) error) error {
	session, err := s.pool.Take(ctx)
	if err != nil {
		return notWritten(err)
	}
	defer session.Return()
	t, cancel := transaction{s, ctx, session}.afresh()
	defer cancel()
	return t.run("BEGIN", body)
}

// afresh gives what follows the whole of callTimeout, and lets nothing else end it.
func (t transaction) afresh() (_ transaction, cancel context.CancelFunc) {
	t.ctx, cancel = context.WithTimeout(context.WithoutCancel(t.ctx), callTimeout)
	return t, cancel
}

// run commits what body does. Until COMMIT is sent, any failure surely leaves
// nothing; after that, none is sure to.
func (t transaction) run(begin string, body func(transaction) error) error {
	_, err := t.session.Exec(t.ctx, begin)
	if err == nil {
		err = body(t)
	}
	t, cancel := t.afresh() // the body may have waited and worked for any time
	defer cancel()
	if err != nil {
		if _, err := t.session.Exec(t.ctx, "ROLLBACK"); err != nil {
			t.session.Disconnect()
		}
		return notWritten(err)
	}
	if _, err := t.session.Exec(t.ctx, "COMMIT"); err != nil {
		t.session.Disconnect()
		return fmt.Errorf("the commit was not confirmed: %w", err)
	}
	return nil
}

func notWritten(err error) error { return fmt.Errorf("%w: %w", workload.ErrNotWritten, err) }

// A refusal ends a transaction with an answer for the buyer.
type refusal workload.Outcome

func (r refusal) Error() string { return workload.Outcome(r).String() }

const (
	errSoldOut = refusal(workload.SoldOut)
	errLimit   = refusal(workload.Limit)
	errGaveUp  = refusal(workload.GaveUp)
)

// outcomeOf is what the end of a transaction means to its buyer.
func outcomeOf(err error) (workload.Outcome, error) {
	if err == nil {
		return workload.Sold, nil
	}
	if answer, refused := errors.AsType[refusal](err); refused {
		return workload.Outcome(answer), nil
	}
	if errors.Is(err, workload.ErrNotWritten) {
		return workload.Failed, err
	}
	return workload.Unknown, err
}
