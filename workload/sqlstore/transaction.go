package sqlstore

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// A transaction is one sale on its way to the commit.
type transaction struct {
	ctx     context.Context
	session *sqlconn.Session
	stock   string
}

// update sets the item's units where a condition holds, and otherwise returns
// unmet. The version always changes, so MySQL counts the row even when the
// units stay the same.
func (t transaction) update(unmet error, units, condition string, args ...any) error {
	changed, err := t.session.Exec(t.ctx, "UPDATE "+t.stock+" SET units = "+units+", version = version + 1 WHERE item = ?"+condition, args...)
	if err == nil && changed == 0 {
		return unmet
	}
	return err
}

func (s store) sell(ctx context.Context, order workload.Order, changeStock func(transaction) error) error {
	session, err := s.pool.Take(ctx)
	if err != nil {
		return notWritten(err)
	}
	defer session.Return()
	return s.sellOn(ctx, session, order, changeStock)
}

// sellOn commits a change of stock together with the order. Until COMMIT is
// sent, any failure surely leaves nothing; after that, none is sure to.
func (s store) sellOn(ctx context.Context, session *sqlconn.Session, order workload.Order, changeStock func(transaction) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()

	_, err := session.Exec(ctx, "BEGIN")
	if err == nil {
		err = changeStock(transaction{ctx, session, s.stock})
	}
	if err == nil {
		_, err = session.Exec(ctx, "INSERT INTO "+s.orders+" (item, person, attempt) VALUES (?, ?, ?)", order.Item, order.Person, order.ID)
	}
	if err != nil {
		if _, err := session.Exec(ctx, "ROLLBACK"); err != nil {
			session.Disconnect()
		}
		return notWritten(err)
	}
	if _, err := session.Exec(ctx, "COMMIT"); err != nil {
		session.Disconnect()
		return fmt.Errorf("the commit was not confirmed: %w", err)
	}
	return nil
}

func notWritten(err error) error { return fmt.Errorf("%w: %w", workload.ErrNotWritten, err) }
