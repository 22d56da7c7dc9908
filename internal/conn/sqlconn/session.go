package sqlconn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
)

// A Session is one connection, out of its pool until Return. Unlike
// sql.DB it never sends a statement again on another. Placeholders are "?".
type Session struct {
	pool *Pool
	conn *sql.Conn
}

// Exec returns the number of rows that the statement changed.
func (s *Session) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	s.pool.meter.Sent(1)
	dialect := &s.pool.dialect
	if statement == "BEGIN" || strings.HasPrefix(statement, "BEGIN;") {
		statement = dialect.begin + statement[len("BEGIN"):]
	}
	result, err := s.conn.ExecContext(ctx, dialect.bind(statement), args...)
	if err != nil {
		return 0, explainMySQL(statement, err)
	}
	return result.RowsAffected()
}

// Run executes statements in turn, until one fails.
func (s *Session) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Row asks for one row.
func (s *Session) Row(ctx context.Context, query string, args ...any) *sql.Row {
	s.pool.meter.Sent(1)
	return s.conn.QueryRowContext(ctx, s.pool.dialect.bind(query), args...)
}

// Each scans every row into the same variables, and calls then after each.
func (s *Session) Each(ctx context.Context, query string, into []any, then func()) error {
	s.pool.meter.Sent(1)
	rows, err := s.conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		then()
	}
	return rows.Err()
}

// Create makes an empty table, in place of any of that name.
func (s *Session) Create(ctx context.Context, table, columns string) error {
	err := s.Run(ctx, "DROP TABLE IF EXISTS "+table, "CREATE TABLE "+table+" ("+columns+")"+s.pool.dialect.tableOptions)
	if err != nil {
		return fmt.Errorf(
			"cannot create the table %s: %w; use a database in which this user may create, change and drop tables",
			table, err)
	}
	return nil
}

// rowsPerInsert keeps a statement far below max_allowed_packet.
const rowsPerInsert = 5000

// Fill inserts n rows, each given as the SQL of its values, into a table and its list of columns.
func (s *Session) Fill(ctx context.Context, into string, n int, row func(int) string) (err error) {
	for first := 0; first < n && err == nil; first += rowsPerInsert {
		rows := make([]string, min(rowsPerInsert, n-first))
		for i := range rows {
			rows[i] = row(first + i)
		}
		err = s.Run(ctx, "INSERT INTO "+into+" VALUES ("+strings.Join(rows, "),(")+")")
	}
	return err
}

// Return puts the session back. It must hold no lock and no open transaction.
func (s *Session) Return() {
	_ = s.conn.Close()
	s.pool.turns.pass()
}

// Disconnect ends the session, and with it its locks and its transaction, which
// sql.Conn.Close would hand to the next caller. Return must still follow.
func (s *Session) Disconnect() {
	_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
}
