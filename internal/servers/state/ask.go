package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"

	"github.com/lockbench/lockbench/strategies"
)

// Tables lists the tables and views of the SQL servers, as they were at the last look.
func (s *State) Tables() (all []Table) {
	s.turn.Lock()
	defer s.turn.Unlock()
	for _, store := range s.stores {
		if d, isSQL := store.(*database); isSQL {
			for _, t := range d.tables {
				if t.Present {
					columns := t.names(func(column) bool { return true })
					all = append(all, Table{d.Kind, t.Name, columns, t.names(func(c column) bool { return c.Time }), t.Plain})
				}
			}
		}
	}
	return all
}

const mostQueryRows = 5

var lastSemicolon = regexp.MustCompile(`;(\s|;|--[^\n']*)*$`)

// Query returns the first rows of a query that cannot write. An empty server means the only SQL server.
func (s *State) Query(ctx context.Context, server strategies.Server, query string) (rows [][]string, err error) {
	d := s.databases[server]
	if server == "" && len(s.databases) > 1 {
		return nil, errors.New("the service has two SQL servers, so write {postgres: QUERY} or {mysql: QUERY}")
	}
	for _, only := range s.databases {
		if server == "" {
			d = only
		}
	}
	if d == nil {
		return nil, errors.New("the service's commands name no such SQL server, as {postgres} or {mysql}")
	}
	tx, err := d.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	session := &session{ctx: ctx, tx: tx}
	session.exec(fmt.Sprintf(d.dialect.querySettings, queryLimit.Milliseconds()))
	// Only a query parses in parentheses, and only one statement can be prepared.
	prepared, err := tx.PrepareContext(ctx, "("+lastSemicolon.ReplaceAllString(query, "")+"\n)")
	if err != nil {
		return nil, fmt.Errorf("it must be one SELECT: %w", err)
	}
	session.scan(func(row []string) {
		for i, value := range row {
			row[i] = shown(value)
		}
		if len(rows) < mostQueryRows {
			rows = append(rows, row)
		}
	})(prepared.QueryContext(ctx))
	return rows, session.err
}

// Waiting is how many SQL sessions wait for a lock. A server that does not tell counts as none.
func (s *State) Waiting(ctx context.Context) (total int, err error) {
	for _, d := range s.databases {
		var waiting int
		_ = d.QueryRowContext(ctx, fmt.Sprintf(d.dialect.waiting, d.private)).Scan(&waiting)
		total += waiting
	}
	return total, ctx.Err()
}
