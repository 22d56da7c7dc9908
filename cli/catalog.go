package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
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
func newCatalog(extra []strategies.Strategy) (known catalog.Catalog, err error) {
	known.Entries = []catalog.Entry{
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
	}
	for _, strategy := range extra {
		err = cmp.Or(err, addEntry(&known, catalog.Lock(strategy).ByDefault()))
	}
	return known, err
}

// yielding are the built-in strategies that a user's own of the same name replaces, as the manual promises.
var yielding = []string{"per-buyer", "for-update", "skip-locked", "queue", "batched", "semaphore", "rwlock"}

// addEntry adds a user's strategy.
func addEntry(known *catalog.Catalog, entry catalog.Entry) error {
	name := entry.Name
	entry.UsersOwn = true
	isTaken := func(other string) bool { return strings.EqualFold(other, name) }
	// A service's variant replaces any, since it is often named after the design that it follows.
	known.Entries = slices.DeleteFunc(slices.Clone(known.Entries), func(e catalog.Entry) bool {
		return isTaken(e.Name) && !e.UsersOwn && (entry.Service || slices.Contains(yielding, e.Name))
	})
	switch {
	case name == "" || name != strings.TrimSpace(name) || strings.Contains(name, ","):
		return fmt.Errorf("%q cannot name a strategy: use a word with no comma", name)
	case slices.ContainsFunc(append(known.Names(), all), isTaken):
		return fmt.Errorf("the name %q is taken: choose another", name)
	case !entry.Service && !entry.HasLocker():
		return fmt.Errorf("strategy %s has no Open", name)
	case entry.Permits != nil && entry.Shared:
		return fmt.Errorf(
			"strategy %s has both Permits and Shared, but a lock is either a semaphore or a read-write lock", name)
	case entry.Needs != strategies.NoServer && !slices.Contains(servers.Kinds, entry.Needs):
		return fmt.Errorf("strategy %s needs %q, which is no kind of server that lockbench knows", name, entry.Needs)
	}
	known.Entries = append(known.Entries, entry)
	return nil
}

// ownStrategies adds those of --exec and --url to the catalog, and names them.
func (f *commandFlags) ownStrategies() (names []string) {
	for _, text := range f.each("exec") {
		definition, err := execlock.Parse(text)
		if err == nil {
			err = addEntry(&f.known, catalog.Adapter(definition, nil))
		}
		f.check("exec", err)
		names = append(names, definition.Name)
	}
	for _, shop := range f.Shops {
		f.check("variant", addEntry(&f.known, shop.Entry()))
		names = append(names, shop.Entry().Name)
	}
	return names
}
