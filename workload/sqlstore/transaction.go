package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/internal/ledgers"
)

// callTimeout starts once a statement has its connection, and nothing else ends one. It allows
// for a whole pool of commits ahead of it on one row.
const callTimeout = 30 * time.Second

// A clerk is the shop with a session in hand.
type clerk struct {
	*Shop
	session *sqlconn.Session
}

func callContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), callTimeout)
}

func (c clerk) exec(statement string, args ...any) (changed int64, err error) {
	ctx, cancel := callContext()
	defer cancel()
	return c.session.Exec(ctx, statement, args...)
}

// change runs a statement, and returns unmet if that changes no row.
func (c clerk) change(unmet error, statement string, args ...any) error {
	changed, err := c.exec(statement, args...)
	if err == nil && changed == 0 {
		return unmet
	}
	return err
}

// scan reads one row, and returns absent if there is none.
func (c clerk) scan(absent error, query string, args []any, into ...any) error {
	ctx, cancel := callContext()
	defer cancel()
	err := c.session.Row(ctx, query, args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return absent
	}
	return err
}

// theRow picks an order's row of the stock.
const theRow = " WHERE item = ? AND segment = ?"

// update sets the units of the order's row, for so many orders, where a condition holds, and otherwise
// returns unmet. The version always changes, so MySQL counts the row even when the units stay the same.
func (c clerk) update(order workload.Order, orders int64, units, condition string, unmet error) error {
	return c.change(unmet, "UPDATE "+c.stock+" SET units = "+units+", version = version + ?"+theRow+condition,
		orders, order.Item, order.Segment)
}

// sell sets the stock, where a condition holds, and adds the order.
func (c clerk) sell(order workload.Order, stock int64, condition string, unmet error) error {
	if err := c.update(order, 1, decimal(stock), condition, unmet); err != nil {
		return err
	}
	return c.insert(order)
}

func (c clerk) insert(orders ...workload.Order) error {
	_, err := c.insertAs("INSERT INTO %s", orders)
	return err
}

func (c clerk) insertAs(format string, orders []workload.Order) (added int64, err error) {
	args := make([]any, 0, 3*len(orders))
	for _, order := range orders {
		args = append(args, order.Item, order.Person, order.ID)
	}
	rows := c.orders + " (item, person, attempt) VALUES (?, ?, ?)" + strings.Repeat(",(?, ?, ?)", len(orders)-1)
	return c.exec(fmt.Sprintf(format, rows), args...)
}

func decimal[Number int | int64](n Number) string { return strconv.FormatInt(int64(n), 10) }

// visit lends a clerk. If none can be had, nothing is written.
func (s *Shop) visit(ctx context.Context, use func(clerk) error) error {
	session, err := s.pool.Take(ctx)
	if err != nil {
		return ledgers.NotWritten(err)
	}
	defer session.Return()
	return use(clerk{s, session})
}

func (s *Shop) transact(ctx context.Context, body func(clerk) error) error {
	return s.visit(ctx, func(c clerk) error { return c.commit("BEGIN", body) })
}

// commit runs body in a transaction. Until COMMIT is sent, any failure surely leaves
// nothing; after that, none is sure to.
func (c clerk) commit(begin string, body func(clerk) error) error {
	_, err := c.exec(begin)
	if err == nil {
		err = body(c)
	}
	if err != nil {
		if _, err := c.exec("ROLLBACK"); err != nil {
			c.session.Disconnect()
		}
		return ledgers.NotWritten(err)
	}
	if _, err := c.exec("COMMIT"); err != nil {
		c.session.Disconnect()
		return fmt.Errorf("the commit was not confirmed: %w", err)
	}
	return nil
}

// A refusal ends a transaction with an answer for the buyer.
type refusal workload.Outcome

func (r refusal) Error() string { return workload.Outcome(r).String() }

const (
	errSoldOut = refusal(workload.SoldOut)
	errLimit   = refusal(workload.Limit)
	errGaveUp  = refusal(workload.GaveUp)
)

// refuse is the refusal that a reading forces, or nil.
func refuse(reading workload.Reading) error {
	if outcome, refused := reading.Refusal(); refused {
		return refusal(outcome)
	}
	return nil
}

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
