package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// The stock as a row for each unit. With no row of the item to queue on, it takes a
// unique key to keep a person to one order, and that is the table of buyers.

const skipLocked = " FOR UPDATE SKIP LOCKED"

// unitLedger gives each item so many rows. Any stock beyond them is never sold.
type unitLedger struct {
	ledger
	rows int
}

// ByUnit returns the ledger of a sale by ClaimUnit.
func (l ledger) ByUnit(rows int) workload.Ledger { return unitLedger{l, rows} }

// KnowsSkipLocked asks the server's parser, since version numbers differ by product.
func (l ledger) KnowsSkipLocked(ctx context.Context) bool {
	err := l.pool.With(ctx, func(session *sqlconn.Session) error {
		return session.Row(ctx, "SELECT 1 FROM "+l.units+skipLocked).Scan(new(int))
	})
	return !l.dialect.is(err, l.dialect.noSyntax)
}

func (l unitLedger) Fill(ctx context.Context) error {
	if err := l.ledger.Fill(ctx); err != nil {
		return err
	}
	return l.pool.With(ctx, func(session *sqlconn.Session) error {
		if err := session.Create(ctx, l.buyers, "item INT NOT NULL, person BIGINT NOT NULL, PRIMARY KEY (item, person)"); err != nil {
			return err
		}
		if err := session.Create(ctx, l.units, "item INT NOT NULL, unit INT NOT NULL, PRIMARY KEY (item, unit)"); err != nil {
			return err
		}
		return fill(ctx, session, l.units+" (item, unit)", l.config.Items*l.rows, func(n int) string {
			return fmt.Sprintf("(%d,%d)", n/l.rows, n%l.rows)
		})
	})
}

func (l unitLedger) Count(ctx context.Context) ([]workload.ItemCount, error) {
	return l.count(ctx, fmt.Sprintf("SUM(units) - %d + (SELECT COUNT(*) FROM %s u WHERE u.item = r.item)", l.rows, l.units))
}

func (l unitLedger) Remove(ctx context.Context) error {
	return l.drop(ctx, l.stock, l.orders, l.units, l.buyers)
}

// ReadUnits gives a Stock of 1 while the item has a unit, claimed or not.
func (s store) ReadUnits(ctx context.Context, order workload.Order) (reading workload.Reading, err error) {
	err = s.pool.With(ctx, func(session *sqlconn.Session) error {
		t, cancel := transaction{s.shop, ctx, session}.afresh()
		defer cancel()
		reading, err = t.readUnits(order)
		return err
	})
	return reading, err
}

func (t transaction) readUnits(order workload.Order) (reading workload.Reading, err error) {
	var anyLeft bool
	err = t.session.Row(t.ctx, "SELECT EXISTS (SELECT 1 FROM "+t.units+" WHERE item = ?), EXISTS (SELECT 1 FROM "+t.buyers+" WHERE item = ? AND person = ?)",
		order.Item, order.Item, order.Person).Scan(&anyLeft, &reading.HasOrder)
	if anyLeft {
		reading.Stock = 1
	}
	return reading, err
}

// ClaimUnit locks a unit that nobody else has, calls work, and sells it. It returns
// ErrConflict while all that are left are claimed, since a rollback may free one.
//
// It looks first from the unit given, and passes work the one it got. Starting
// there next time spares a scan over deleted rows that the server has not purged.
func (s store) ClaimUnit(ctx context.Context, order workload.Order, from int64, work func(unit int64)) (workload.Outcome, error) {
	return outcomeOf(s.transact(ctx, func(t transaction) error {
		unit, err := t.claim(order, from)
		if err != nil {
			return err
		}
		if order.Person > 0 {
			added, err := t.session.Exec(t.ctx, t.dialect.insertNew("INSERT INTO "+t.buyers+" (item, person) VALUES (?, ?)"), order.Item, order.Person)
			if err != nil {
				return err
			}
			if added == 0 {
				return errLimit
			}
		}
		work(unit)
		t, cancel := t.afresh()
		defer cancel()
		if _, err := t.session.Exec(t.ctx, "DELETE FROM "+t.units+" WHERE item = ? AND unit = ?", order.Item, unit); err != nil {
			return err
		}
		return t.insert(order)
	}))
}

func (t transaction) claim(order workload.Order, from int64) (unit int64, err error) {
	err = t.session.Row(t.ctx, "SELECT unit FROM "+t.units+" WHERE item = ? AND unit >= ? ORDER BY unit LIMIT 1"+skipLocked, order.Item, from).Scan(&unit)
	if !errors.Is(err, sql.ErrNoRows) {
		return unit, err
	}
	reading, err := t.readUnits(order)
	switch outcome, refused := reading.Refusal(); {
	case err != nil:
		return 0, err
	case refused:
		return 0, refusal(outcome)
	case from > 0:
		return t.claim(order, 0)
	}
	return 0, workload.ErrConflict
}
