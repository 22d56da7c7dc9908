// Package catalog describes what a build of lockbench can run. The list itself
// is in package cli.
package catalog

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// An Entry is one value of --strategy.
type Entry struct {
	strategies.Strategy
	Design
	// Default marks the strategies of a bare run.
	Default bool
	// UsersOwn marks a lock that lockbench knows nothing of.
	UsersOwn bool
	// Command is the adapter of a strategy from --exec.
	Command []string
}

// A Design is a way of selling a unit, with all that the rest of lockbench needs
// to know of it.
type Design struct {
	// seller runs in each worker, once the store and any lock are open.
	seller func(context.Context, *Opening) (workload.Seller, error)
	// adjustStore, if set, changes how the store is opened and filled.
	adjustStore func(*workload.StoreConfig, wire.Plan)
	// ledgers, if set, builds the design's own on the store's. It returns them beside an error too.
	ledgers func(context.Context, wire.Plan, workload.Ledger) (ledgers, error)
	// Refuse, if set, says before anything runs why a sale makes no sense, and what to do.
	Refuse func(wire.Plan) error

	// Holds means that buyers exclude each other, and tell the audit of each hold.
	Holds bool
	// LocksPerson means that the lock is the person's, not the item's.
	LocksPerson bool
	// LockFree means that buyers spend the hold in parallel.
	LockFree bool
	// RetriesConflicts means that only one of the buyers who work at once can write.
	RetriesConflicts bool
	// SparesRow means that a purchase needs no turn of its own at the item's row in SQL.
	SparesRow bool
	// NeedsSQL rules Redis out as the store.
	NeedsSQL bool
	// AdmitsInRedis means that the Redis that it needs keeps stock, not locks.
	AdmitsInRedis bool
	// Service means that the user's service sells, from a store of its own.
	Service bool
}

// Splits tells whether --segments applies: it does to a lock on the item.
func (e Entry) Splits() bool { return e.Holds && !e.LocksPerson }

// HasLocker tells whether faults can reach a lock behind the [strategies.Locker] contract.
func (e Entry) HasLocker() bool { return e.Open != nil }

// NamesLocks tells whether its attempts say which lock they wait for.
func (e Entry) NamesLocks(sale wire.Sale) bool {
	return e.Holds && (e.LocksPerson || sale.Segments > 1)
}

// A Catalog is the same in the coordinator and its workers, which are one binary.
type Catalog struct{ Entries []Entry }

// For returns the entry that a worker's plan asks for.
func (c Catalog) For(plan wire.Plan) (Entry, error) {
	entry, known := c.Find(plan.Strategy)
	switch {
	case plan.Shop != nil:
		return Service(), nil
	case plan.Command != nil:
		definition := execlock.Definition{
			Name:    plan.Strategy,
			Server:  plan.LockKind,
			Command: plan.Command,
			Lease:   plan.Lease,
		}
		return Adapter(definition, plan.Environment), nil
	case !known:
		return entry, fmt.Errorf("this worker has no strategy %q: run the coordinator's binary", plan.Strategy)
	}
	return entry, nil
}

// Find returns the entry of a name.
func (c Catalog) Find(name string) (Entry, bool) {
	for _, entry := range c.Entries {
		if entry.Name == name {
			return entry, true
		}
	}
	return Entry{}, false
}

// Names lists the entries' names.
func (c Catalog) Names() (names []string) {
	for _, entry := range c.Entries {
		names = append(names, entry.Name)
	}
	return names
}
