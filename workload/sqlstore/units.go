package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/workload"
)

// The stock as a row for each unit. Any stock beyond those rows is never sold. With no row of the item
// to queue on, it takes a unique key to keep a person to one order, and that is the table of buyers.

const skipLocked = " FOR UPDATE SKIP LOCKED"

func (s *Shop) fillUnits(ctx context.Context, session *sqlconn.Session) error {
	err := cmp.Or(
		session.Create(ctx, s.buyers, "item INT NOT NULL, person BIGINT NOT NULL, PRIMARY KEY (item, person)"),
		session.Create(ctx, s.units, "item INT NOT NULL, unit INT NOT NULL, PRIMARY KEY (item, unit)"),
		session.Run(ctx, "SELECT 1 FROM "+s.units+skipLocked)) // better refused here than in every attempt
	if err != nil {
		return err
	}
	rows := s.config.UnitRows
	return session.Fill(ctx, s.units, s.config.Items*rows, func(n int) string {
		return fmt.Sprintf("%d,%d", n/rows, n%rows)
	})
}

// ReadUnits gives a Stock of 1 while the item has a unit, claimed or not.
func (s *Shop) ReadUnits(ctx context.Context, order workload.Order) (reading workload.Reading, err error) {
	err = s.pool.With(ctx, func(session *sqlconn.Session) error {
		reading, err = clerk{s, session}.readUnits(order)
		return err
	})
	return reading, err
}

func (c clerk) readUnits(order workload.Order) (reading workload.Reading, err error) {
	query := "SELECT CASE WHEN EXISTS (SELECT 1 FROM " + c.units + " WHERE item = ?) THEN 1 ELSE 0 END, " +
		"EXISTS (SELECT 1 FROM " + c.buyers + " WHERE item = ? AND person = ?)"
	err = c.scan(nil, query, []any{order.Item, order.Item, order.Person}, &reading.Stock, &reading.HasOrder)
	return reading, err
}

// ClaimUnit locks a unit that nobody else has, calls work, and sells it. It returns
// ErrConflict while all that are left are claimed, since a rollback may free one.
//
// It looks first from the unit given, and passes work the one it got. Starting
// there next time spares a scan over deleted rows that the server has not purged.
func (s *Shop) ClaimUnit(
	ctx context.Context,
	order workload.Order,
	from int64,
	work func(unit int64),
) (workload.Outcome, error) {
	return outcomeOf(s.transact(ctx, func(c clerk) error {
		unit, err := c.claim(order, from)
		if err == nil && order.Person > 0 {
			admit := fmt.Sprintf(s.dialect.insertNew, s.buyers+" (item, person) VALUES (?, ?)")
			err = c.change(errLimit, admit, order.Item, order.Person)
		}
		if err != nil {
			return err
		}
		work(unit)
		if _, err := c.exec("DELETE FROM "+s.units+" WHERE item = ? AND unit = ?", order.Item, unit); err != nil {
			return err
		}
		return c.insert(order)
	}))
}

func (c clerk) claim(order workload.Order, from int64) (unit int64, err error) {
	query := "SELECT unit FROM " + c.units + " WHERE item = ? AND unit >= ? ORDER BY unit LIMIT 1" + skipLocked
	err = c.scan(workload.ErrConflict, query, []any{order.Item, from}, &unit)
	if !errors.Is(err, workload.ErrConflict) {
		return unit, err
	}
	reading, err := c.readUnits(order)
	err = cmp.Or(err, refuse(reading))
	if err == nil && from > 0 {
		return c.claim(order, 0)
	}
	return 0, cmp.Or(err, workload.ErrConflict)
}
