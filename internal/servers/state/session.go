package state

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// A session is a transaction that keeps its first error, and does nothing after it.
type session struct {
	ctx context.Context
	tx  *sql.Tx
	err error
}

// transact sees one snapshot throughout. It cannot write to the user's server.
func (d *database) transact(ctx context.Context, readOnly bool, do func(*session)) error {
	tx, err := d.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: readOnly || !d.private})
	if err != nil {
		return err
	}
	s := &session{ctx, tx, nil}
	s.exec(fmt.Sprintf(d.settings, int(patience.Seconds())))
	do(s)
	if s.err != nil || readOnly {
		_ = tx.Rollback()
		return s.err
	}
	return tx.Commit()
}

func (s *session) fail(err error) { s.err = cmp.Or(s.err, err) }

// exec returns how many rows the last statement changed.
func (s *session) exec(statements ...string) (changed int64) {
	for _, statement := range statements {
		var result sql.Result
		if s.err == nil {
			result, s.err = s.tx.ExecContext(s.ctx, statement)
		}
		if s.err == nil {
			changed, s.err = result.RowsAffected()
		}
	}
	return changed
}

// rows gives the rows of a query, which must be read before the next statement. NULL is "NULL".
func (s *session) rows(query string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		if s.err != nil {
			return
		}
		rows, err := s.tx.QueryContext(s.ctx, query)
		if err == nil {
			err = sqlconn.Texts(rows, func(row []string) bool { return yield(row) && s.err == nil })
		}
		s.fail(err)
	}
}
