package state

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/lockbench/lockbench/strategies"
)

// Tables lists the tables and views of the SQL servers, as they were at the last look.
func (s *State) Tables() (all []Table) {
	s.turn.Lock()
	defer s.turn.Unlock()
	for _, t := range s.tables {
		if t.isPresent() {
			table := t.Table
			table.Plain = t.Plain && (!t.database.tracked || t.Watchable && !t.touched)
			all = append(all, table)
		}
	}
	return all
}

const mostQueryRows = 5

var (
	lastSemicolon = regexp.MustCompile(`;(\s|;|--[^\n]*)*$`)
	// startsWithWith skips comments, but not those that MySQL runs.
	startsWithWith = regexp.MustCompile(`^(\s|--.*\n|/\*[^!M][^*]*\*/)*(?i:with)\s`)
)

// Query returns the first rows of a query that cannot write. An empty server means the only SQL server.
func (s *State) Query(ctx context.Context, server strategies.Server, query string) (rows [][]string, err error) {
	meant := slices.DeleteFunc(slices.Clone(s.databases),
		func(d *database) bool { return server != "" && server != d.Kind })
	if len(meant) != 1 {
		return nil, errors.New("a query needs one SQL server that the service's commands name; " +
			"with two, write {postgres: QUERY} or {mysql: QUERY}")
	}
	// Only a query parses in parentheses, though in MariaDB no WITH does. Only one statement can be prepared.
	query = lastSemicolon.ReplaceAllString(query, "")
	if !startsWithWith.MatchString(query) {
		query = "(" + query + "\n)"
	}
	err = meant[0].transact(ctx, true, func(s *session) {
		s.exec(fmt.Sprintf(meant[0].querySettings, queryLimit.Milliseconds()))
		if _, err := s.tx.PrepareContext(ctx, query); err != nil {
			s.fail(fmt.Errorf("it is not one valid SELECT: %w", err))
		}
		for row := range s.rows(query) {
			if len(rows) < mostQueryRows {
				rows = append(rows, row)
			}
		}
	})
	return rows, err
}

// Waiting is how many SQL sessions wait for a lock. A server that does not tell counts as none.
func (s *State) Waiting(ctx context.Context) (total int, err error) {
	for _, d := range s.databases {
		var waiting int
		_ = d.QueryRowContext(ctx, fmt.Sprintf(d.waiting, d.private)).Scan(&waiting)
		total += waiting
	}
	return total, ctx.Err()
}
