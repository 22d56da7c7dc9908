// Package catalog describes what a build of lockbench can run. The list itself
// is in package cli.
package catalog

import (
	"context"
	"slices"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// Selling is how a strategy sells a unit.
type Selling int

// The ways of selling. Only UnderLock uses Strategy.Open.
const (
	UnderLock Selling = iota
	Unguarded
	Atomic
	Optimistic
	Reserve
	Service
)

// An Entry is one value of --strategy.
type Entry struct {
	strategies.Strategy
	Selling Selling
	// Default marks the strategies of a bare run.
	Default bool
	// Command is the adapter of a strategy from --exec.
	Command []string
}

// A Store is one value of --store.
type Store struct {
	Open       func(context.Context, workload.StoreConfig) (workload.Store, error)
	OpenLedger func(context.Context, workload.StoreConfig) (workload.Ledger, error)
}

// A Catalog is the same in the coordinator and its workers, which are one binary.
type Catalog struct {
	Entries []Entry
	Stores  map[strategies.Server]Store
}

// Find returns the entry of a name.
func (c Catalog) Find(name string) (Entry, bool) {
	i := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return Entry{}, false
	}
	return c.Entries[i], true
}

// Names lists the entries' names.
func (c Catalog) Names() []string {
	names := make([]string, len(c.Entries))
	for i, entry := range c.Entries {
		names[i] = entry.Name
	}
	return names
}
