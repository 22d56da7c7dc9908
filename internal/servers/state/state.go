// Package state saves and restores what Redis, MySQL and PostgreSQL servers hold while a service keeps using them,
// and tells what has changed since a save.
//
// It reads each server once into a mirror in memory. A tracked server then reports which rows or keys were written,
// and only those are read again; any other is read whole each time.
package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// ErrTooLarge means that a server holds more than the mirror may.
var ErrTooLarge = errors.New("use less data, or " + remedy)

const remedy = "give --before with a command that resets the data"

// The limits are variables for the tests' sake.
var (
	// mostRows counts the rows or keys of a private server, and mostGuestRows those of the user's.
	mostRows      = 3_000_000
	mostGuestRows = 100_000
	mostBytes     = 1 << 30
	// patience is how long a restore waits for a lock, in whole seconds.
	patience   = 5 * time.Second
	queryLimit = 10 * time.Second
)

// batchSize keeps a statement short enough for the server to take it, and to find its rows by an index.
const batchSize = 100

// A Change is a row or a Redis key that differs from a save. An update in a table with no primary key is two
// changes: a row that went and one that came.
type Change struct {
	Server strategies.Server
	// Table is the name that a user would write, which for a partition is its root's, or the Redis key.
	Table string
	// Key lists the columns of the primary key.
	Key []string
	// Before and After are by column, with NULL as "NULL". They are nil where the row or key is absent.
	// Generated columns are left out. Of a key's expiry they tell only that there is one.
	Before, After map[string]string
}

// A Table is a table or a view.
type Table struct {
	Server  strategies.Server
	Name    string
	Columns []string
	// Plain is a base table whose reading reads nothing else: it has no partitions, inheritance, policy or rule.
	// If it is tracked, it is also known that nobody had written to it by the last save, restore or look for changes.
	Plain bool
}

// A store is a Redis server or a SQL database.
type store interface {
	// refresh brings its mirrors up to date.
	refresh(ctx context.Context) error
	// undo writes what makes its mirrors, as they are, equal to the save.
	undo(ctx context.Context, saved *Saved) error
	Close() error
}

// A source is a server, and what may be done to it.
type source struct {
	*servers.Service
	state            *State
	private, tracked bool
}

// A State is the data of a service's servers. It is safe for concurrent use.
type State struct {
	// turn guards the mirrors and the tables.
	turn    sync.Mutex
	stores  []store
	mirrors []*mirror
	// mirrored means that the origins have been read.
	mirrored bool
	// databases has the one in each SQL server's address.
	databases    []*database
	tables       []*table
	unrestorable error
}

// Open looks at the Redis, MySQL and PostgreSQL servers among all. With tracked it puts triggers on the tables of
// private servers, which stay until the server goes. Without, the service's requests cost what they did.
func Open(ctx context.Context, all map[strategies.Server]*servers.Service, tracked bool) (*State, error) {
	s := &State{}
	for _, kind := range servers.Kinds {
		service := all[kind]
		if service == nil {
			continue
		}
		private := service.Info.Origin == results.OriginPrivate
		open := openers[kind]
		if open == nil || !private {
			s.unrestorable = fmt.Errorf("lockbench restores only a real Redis, MySQL or PostgreSQL server that it "+
				"started itself, and this %s is none; "+remedy, service.Info.Product)
		}
		if open == nil {
			continue
		}
		if err := open(ctx, source{service, s, private, private && tracked}); err != nil {
			s.Close()
			return nil, fmt.Errorf("cannot look at the data in %s: %w", service.Info.Product, err)
		}
	}
	return s, nil
}

var openers = map[strategies.Server]func(context.Context, source) error{
	strategies.Redis: openRedis, strategies.MySQL: mysql.open, strategies.Postgres: postgres.open,
}

// Close disconnects.
func (s *State) Close() {
	for _, store := range s.stores {
		_ = store.Close()
	}
}

// Restorable says why a save cannot be restored, or is nil.
func (s *State) Restorable() error { return s.unrestorable }

// look runs then on mirrors that are up to date.
func (s *State) look(ctx context.Context, then func() error) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	for _, store := range s.stores {
		if err := store.refresh(ctx); err != nil {
			return fmt.Errorf("cannot read the service's data: %w", err)
		}
	}
	s.mirrored = true
	return then()
}

// A Saved is the data at one moment. Saves stay valid in whatever order they are restored.
type Saved struct {
	state  *State
	drifts map[*mirror]contents
}

// Save only reads the service's data.
func (s *State) Save(ctx context.Context) (*Saved, error) {
	saved := &Saved{s, map[*mirror]contents{}}
	return saved, s.look(ctx, func() error {
		for _, m := range s.mirrors {
			saved.drifts[m] = maps.Clone(m.drift)
		}
		return nil
	})
}

// Changes returns the committed rows and keys that differ from the save.
func (v *Saved) Changes(ctx context.Context) (all []Change, err error) {
	err = v.state.look(ctx, func() error {
		for _, m := range v.state.mirrors {
			all = append(all, m.describe(v.differences(m))...)
		}
		return nil
	})
	return all, err
}

// Restore puts the saved rows and keys back in place. Sequences keep counting, so generated ids differ between runs.
func (v *Saved) Restore(ctx context.Context) error {
	if v.state.unrestorable != nil {
		return v.state.unrestorable
	}
	// A background job may write between the reading and the undoing, which is then tried again.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := v.state.look(ctx, func() (err error) {
			// Redis comes first, and goes last: a consumer that it wakes must find the tables restored.
			for _, store := range slices.Backward(v.state.stores) {
				err = errors.Join(err, store.undo(ctx, v))
			}
			return err
		})
		if err == nil || ctx.Err() != nil {
			return err
		}
		if time.Since(start) >= patience {
			return fmt.Errorf("cannot restore the service's data: %w; a restore fails if the service alters tables "+
				"or leaves a transaction open, so mend that or "+remedy, err)
		}
	}
}

// fits refuses more rows or keys, or more bytes, than a mirror may hold.
func (s source) fits(rows, bytes int) error {
	most := mostGuestRows
	if s.private {
		most = mostRows
	}
	if rows > most || bytes > mostBytes {
		return fmt.Errorf("%s holds more than the %d rows or keys, or %d MiB, that lockbench saves; %w",
			s.Info.Product, most, mostBytes>>20, ErrTooLarge)
	}
	return nil
}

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

var (
	lastSemicolon = regexp.MustCompile(`;(\s|;|--[^\n]*)*$`)
	// startsWithWith skips comments, but not those that MySQL runs.
	startsWithWith = regexp.MustCompile(`^(\s|--.*\n|/\*[^!M][^*]*\*/)*(?i:with)\s`)
)

// Query returns the first row of a query that cannot write, or nil. An empty server means the only SQL server.
func (s *State) Query(ctx context.Context, server strategies.Server, query string) (first []string, err error) {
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
			first = row
			break
		}
	})
	return first, err
}

// Waiting is how many SQL sessions wait for a lock. A server that does not tell counts as none.
func (s *State) Waiting(ctx context.Context) (total int) {
	for _, d := range s.databases {
		var waiting int
		_ = d.QueryRowContext(ctx, fmt.Sprintf(d.waiting, d.private)).Scan(&waiting)
		total += waiting
	}
	return total
}
