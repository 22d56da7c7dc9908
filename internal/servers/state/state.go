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
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// ErrTooLarge means that a server holds more than the mirror may.
var ErrTooLarge = errors.New("give --before with a command that resets it, or use less data")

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

// batchSize keeps MariaDB from turning a list of keys into a subquery, which it does at 1,000.
const batchSize = 500

// A Change is a row or a Redis key that differs from a save. An update in a table with no primary key is two
// changes: a row that went and one that came.
type Change struct {
	Server strategies.Server
	// Table is the name that a user would write, which for a partition is its root's, or the Redis key.
	Table string
	// Key lists the columns of the primary key.
	Key []string
	// Before and After are by column, with NULL as "NULL". They are nil where the row or key is absent.
	Before, After map[string]string
}

// A Table is a table or a view.
type Table struct {
	Server  strategies.Server
	Name    string
	Columns []string
	// Times are the columns of a date or time type.
	Times []string
	// Plain is a base table whose reading reads nothing else: it has no partitions, inheritance, policy or rule.
	Plain bool
}

// A store is a Redis server or a SQL database.
type store interface {
	save(ctx context.Context) (snapshot, error)
	Close() error
}

// A snapshot is one store's part of a save.
type snapshot interface {
	changes(ctx context.Context) ([]Change, error)
	restore(ctx context.Context) error
}

// A State is the data of a service's servers. It is safe for concurrent use.
type State struct {
	// turn guards the mirrors.
	turn   sync.Mutex
	stores []store
	// databases has the one in each SQL server's address.
	databases    map[strategies.Server]*database
	unrestorable error
}

// Open looks at the Redis, MySQL and PostgreSQL servers among all. With tracked it puts triggers on the tables of
// private servers, which stay until the server goes. Without, the service's requests cost what they did.
func Open(ctx context.Context, all map[strategies.Server]*servers.Service, tracked bool) (*State, error) {
	s := &State{databases: map[strategies.Server]*database{}}
	for _, kind := range slices.Sorted(maps.Keys(all)) {
		server := source{all[kind], all[kind].Info.Origin == results.OriginPrivate, tracked}
		server.tracked = tracked && server.private
		var err error
		why := "it restores only a real server that it started itself"
		switch kind {
		case strategies.Redis:
			err = s.openRedis(ctx, server)
		case strategies.MySQL:
			err = s.openSQL(ctx, server, &mysql)
		case strategies.Postgres:
			err = s.openSQL(ctx, server, &postgres)
		default:
			server.private = false
			why = "it restores only Redis, MySQL and PostgreSQL"
		}
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("cannot look at the data in %s: %w", server.Info.Product, err)
		}
		if !server.private {
			s.unrestorable = fmt.Errorf("lockbench cannot restore the data in %s, because %s; "+
				"give --before with a command that resets it", server.Info.Product, why)
		}
	}
	return s, nil
}

// Close disconnects.
func (s *State) Close() {
	for _, store := range s.stores {
		_ = store.Close()
	}
}

// Restorable says why a save cannot be restored, or is nil.
func (s *State) Restorable() error { return s.unrestorable }

// A Saved is the data at one moment. Saves stay valid in whatever order they are restored.
type Saved struct {
	state     *State
	snapshots []snapshot
}

// Save only reads the service's data.
func (s *State) Save(ctx context.Context) (*Saved, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	saved := &Saved{state: s}
	for _, store := range s.stores {
		snapshot, err := store.save(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot save the service's data: %w", err)
		}
		saved.snapshots = append(saved.snapshots, snapshot)
	}
	return saved, nil
}

// Restore puts the saved rows and keys back in place. Sequences keep counting, so generated ids differ between runs.
func (v *Saved) Restore(ctx context.Context) error {
	if err := v.state.unrestorable; err != nil {
		return err
	}
	v.state.turn.Lock()
	defer v.state.turn.Unlock()
	for _, snapshot := range v.snapshots {
		if err := snapshot.restore(ctx); err != nil {
			return fmt.Errorf("cannot restore the service's data: %w", err)
		}
	}
	return nil
}

// Changes returns the committed rows and keys that differ from the save.
func (v *Saved) Changes(ctx context.Context) (all []Change, err error) {
	v.state.turn.Lock()
	defer v.state.turn.Unlock()
	for _, snapshot := range v.snapshots {
		changes, err := snapshot.changes(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot read the service's data: %w", err)
		}
		all = append(all, changes...)
	}
	return all, nil
}

// A source is a server, and what may be done to it.
type source struct {
	*servers.Service
	private, tracked bool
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

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
