package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// A dialect is the SQL that differs between servers. In a template, {name} stands for what table.fill gives it.
type dialect struct {
	sqlconn.Dialect
	// others lists the databases that need a connection of their own.
	others string
	// settings make values read back as they are written. They take the seconds to wait for a lock.
	settings string
	// querySettings take a time limit in milliseconds.
	querySettings string
	// signature changes whenever a table is made, altered, emptied or dropped.
	signature string
	// catalog gives each table as JSON. It takes whether the server is private.
	catalog string
	// install makes the log, and watch has the templates that make a table write to it.
	install, watch []string
	// log gives each entry's id, the table's ID, the row's key and whether the write may have cascaded.
	// forget takes a list of ids.
	log, forget string
	// unchecked turns foreign keys off for a restore, and insert is the template of its INSERT.
	unchecked, insert string
	// triggers returns the user's triggers that a restore of the table would still fire.
	triggers func(s *session, t *table) []trigger
	waiting  string
}

// A trigger has the statements that turn it off, and on again.
type trigger struct{ Off, On []string }

// A database is one of PostgreSQL's, or all that a MySQL server has.
type database struct {
	source
	*sql.DB
	dialect   *dialect
	signature string
	// tables has each table that was ever seen. One whose columns change counts as a new one.
	tables   []*table
	mirrored bool
}

func (s *State) openSQL(ctx context.Context, server source, dialect *dialect) error {
	addresses := []string{server.Addresses[0]}
	for i := 0; i < len(addresses); i++ {
		pool, err := dialect.DB(sqlconn.Config{Address: addresses[i], TLSCA: server.TLSCA()})
		if err != nil {
			return err
		}
		d := &database{source: server, DB: pool, dialect: dialect}
		s.stores = append(s.stores, d)
		if i == 0 {
			s.databases[server.Kind] = d
		}
		err = d.transact(ctx, func(s *session) {
			if i == 0 && server.private && dialect.others != "" {
				for _, row := range s.rows(dialect.others) {
					addresses = append(addresses, strings.Replace(addresses[0], "/postgres?", row[0], 1))
				}
			}
			if server.tracked {
				s.exec(dialect.install...)
			}
			d.survey(s)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// survey brings the list of tables up to date, and watches the new ones if the database is tracked.
func (d *database) survey(s *session) {
	signature := fmt.Sprint(s.rows(d.dialect.signature))
	if signature == d.signature {
		return
	}
	known := map[string]*table{}
	for _, t := range d.tables {
		known[t.identity()] = t
		t.Present = false
	}
	for _, row := range s.rows(fmt.Sprintf(d.dialect.catalog, d.private)) {
		found := &table{}
		s.fail(json.Unmarshal([]byte(row[0]), &found.shape))
		t := known[found.identity()]
		if t == nil {
			t = found
			d.tables = append(d.tables, t)
		}
		// MySQL cannot tell which table it was that changed, and so gives no version.
		t.fresh = t.fresh && found.Version != "" && found.Version == t.Version
		rewatch := t.Moved != found.Moved || !found.Watched
		t.shape = found.shape
		if d.tracked && t.Watchable && rewatch {
			for _, template := range d.dialect.watch {
				s.exec(t.fill(template))
			}
		}
	}
	d.signature = signature
}

// A session is a transaction that keeps its first error, and does nothing after it.
type session struct {
	ctx context.Context
	tx  *sql.Tx
	err error
}

func (d *database) transact(ctx context.Context, do func(*session)) error {
	tx, err := d.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: !d.private})
	if err != nil {
		return err
	}
	s := &session{ctx: ctx, tx: tx}
	s.exec(fmt.Sprintf(d.dialect.settings, int(patience.Seconds())))
	do(s)
	if s.err != nil {
		_ = tx.Rollback()
		return s.err
	}
	return tx.Commit()
}

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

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

// These bytes are in no UTF-8 text, and binary values are read as hexadecimal.
const (
	null      = "\xfe"
	separator = "\xff"
)

// each visits the rows of a query, with NULL as null.
func (s *session) each(query string, visit func(row []string)) {
	if s.err == nil {
		s.scan(visit)(s.tx.QueryContext(s.ctx, query))
	}
}

func (s *session) scan(visit func(row []string)) func(*sql.Rows, error) {
	return func(rows *sql.Rows, err error) {
		if err != nil {
			s.fail(err)
			return
		}
		defer func() { _ = rows.Close() }()
		names, _ := rows.Columns()
		for s.err == nil && rows.Next() {
			row := make([]string, len(names))
			var into []any
			for i := range row {
				into = append(into, (*cell)(&row[i]))
			}
			s.fail(rows.Scan(into...))
			visit(row)
		}
		s.fail(rows.Err())
	}
}

type cell string

func (c *cell) Scan(value any) error {
	text := sql.NullString{}
	err := text.Scan(value)
	*c = cell(text.String)
	if !text.Valid {
		*c = null
	}
	return err
}

func (s *session) rows(query string) (all [][]string) {
	s.each(query, func(row []string) { all = append(all, row) })
	return all
}
