package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/etcdlock"
	"github.com/lockbench/lockbench/strategies/handofflock"
	"github.com/lockbench/lockbench/strategies/memlock"
	"github.com/lockbench/lockbench/strategies/mysqllock"
	"github.com/lockbench/lockbench/strategies/pglock"
	"github.com/lockbench/lockbench/strategies/redislock"
	"github.com/lockbench/lockbench/strategies/zklock"
)

// newCatalog is the one list of strategies.
func newCatalog(extra []strategies.Strategy) (catalog.Catalog, error) {
	known := catalog.Catalog{
		Entries: []catalog.Entry{
			catalog.None().ByDefault(),
			catalog.Lock(memlock.Local()),
			catalog.Lock(redislock.SetNXNoTTL()),
			catalog.Lock(redislock.SetNX()).ByDefault(),
			catalog.Lock(redislock.GetThenDel()),
			catalog.Lock(redislock.Lua()).ByDefault(),
			catalog.Lock(redislock.Reentrant()).ByDefault(),
			catalog.Lock(redislock.PubSub()).ByDefault(),
			catalog.Lock(redislock.Watchdog()).ByDefault(),
			catalog.Lock(redislock.Redlock()).ByDefault(),
			catalog.Lock(redislock.BSM()),
			catalog.Lock(redislock.Rueidis()),
			catalog.Lock(redislock.Fenced()),
			catalog.Lock(redislock.Semaphore()),
			catalog.Lock(redislock.RWLock()),
			catalog.Lock(handofflock.Strategy()).ByDefault(),
			catalog.Atomic().ByDefault(),
			catalog.Optimistic(),
			catalog.Reserve(),
			catalog.PerBuyer(),
			catalog.ForUpdate(),
			catalog.SkipLocked(),
			catalog.Queue(),
			catalog.Batched(),
			catalog.Lock(mysqllock.Row()),
			catalog.Lock(mysqllock.GetLock()),
			catalog.Lock(pglock.Advisory()),
			catalog.Lock(zklock.Strategy()),
			catalog.Lock(etcdlock.Strategy()),
		},
	}
	for _, strategy := range extra {
		if err := addEntry(&known, catalog.Lock(strategy).ByDefault()); err != nil {
			return known, err
		}
	}
	return known, nil
}

// yielding are the names that users' own strategies had before the built-in ones.
var yielding = []string{"per-buyer", "for-update", "skip-locked", "queue", "batched", "semaphore", "rwlock"}

// addEntry adds a user's strategy.
func addEntry(known *catalog.Catalog, entry catalog.Entry) error {
	name := entry.Name
	entry.UsersOwn = true
	known.Entries = slices.DeleteFunc(slices.Clone(known.Entries), func(e catalog.Entry) bool {
		// A variant is often named after the design that it follows.
		return !e.UsersOwn && (entry.Service || slices.Contains(yielding, e.Name)) && strings.EqualFold(e.Name, name)
	})
	switch {
	case name == "" || name != strings.TrimSpace(name) || strings.Contains(name, ","):
		return fmt.Errorf("%q cannot name a strategy: use a word with no comma", name)
	case slices.ContainsFunc(append(known.Names(), all),
		func(taken string) bool { return strings.EqualFold(taken, name) }):
		return fmt.Errorf("the strategy name %q is taken: choose another", name)
	case !entry.Service && !entry.HasLocker():
		return errors.New("strategy " + name + " has no Open")
	case entry.Permits != nil && entry.Shared:
		return errors.New(
			"strategy " + name + " has both Permits and Shared, but a lock is either a semaphore or a read-write lock",
		)
	case entry.Needs != strategies.NoServer && !slices.Contains(servers.Kinds, entry.Needs):
		return fmt.Errorf("strategy %s needs %q, which is no kind of server that lockbench knows", name, entry.Needs)
	}
	known.Entries = append(known.Entries, entry)
	return nil
}
