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
	"github.com/lockbench/lockbench/workload/redisstore"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

// newCatalog is the one list of strategies and stores.
func newCatalog(extra []strategies.Strategy) (catalog.Catalog, error) {
	known := catalog.Catalog{
		Entries: []catalog.Entry{
			{Strategy: none(), Selling: catalog.Unguarded, Default: true},
			{Strategy: memlock.Local()},
			{Strategy: redislock.SetNXNoTTL()},
			{Strategy: redislock.SetNX(), Default: true},
			{Strategy: redislock.GetThenDel()},
			{Strategy: redislock.Lua(), Default: true},
			{Strategy: redislock.Reentrant(), Default: true},
			{Strategy: redislock.PubSub(), Default: true},
			{Strategy: redislock.Watchdog(), Default: true},
			{Strategy: redislock.Redlock(), Default: true},
			{Strategy: redislock.BSM()},
			{Strategy: redislock.Rueidis()},
			{Strategy: redislock.Fenced()},
			{Strategy: handofflock.Strategy(), Default: true},
			{Strategy: atomic(), Selling: catalog.Atomic, Default: true},
			{Strategy: optimistic(), Selling: catalog.Optimistic},
			{Strategy: reserve(), Selling: catalog.Reserve},
			{Strategy: mysqllock.Row()},
			{Strategy: mysqllock.GetLock()},
			{Strategy: pglock.Advisory()},
			{Strategy: zklock.Strategy()},
			{Strategy: etcdlock.Strategy()},
		},
		Stores: map[strategies.Server]catalog.Store{
			strategies.Redis:    {Open: redisstore.Open, OpenLedger: redisstore.OpenLedger},
			strategies.MySQL:    {Open: sqlstore.OpenMySQL, OpenLedger: sqlstore.OpenMySQLLedger},
			strategies.Postgres: {Open: sqlstore.OpenPostgres, OpenLedger: sqlstore.OpenPostgresLedger},
		},
	}
	for _, strategy := range extra {
		if err := addEntry(&known, catalog.Entry{Strategy: strategy, Default: true}); err != nil {
			return known, err
		}
	}
	return known, nil
}

// addEntry adds a user's strategy.
func addEntry(known *catalog.Catalog, entry catalog.Entry) error {
	name := entry.Name
	switch {
	case name == "" || name != strings.TrimSpace(name) || strings.Contains(name, ","):
		return fmt.Errorf("%q cannot name a strategy: use a word with no comma", name)
	case slices.ContainsFunc(append(known.Names(), all), func(taken string) bool { return strings.EqualFold(taken, name) }):
		return fmt.Errorf("the strategy name %q is taken: choose another", name)
	case entry.Selling == catalog.UnderLock && entry.Open == nil:
		return errors.New("strategy " + name + " has no Open")
	case entry.Needs != strategies.NoServer && !slices.Contains(servers.Kinds, entry.Needs):
		return fmt.Errorf("strategy %s needs %q, which is no kind of server that lockbench knows", name, entry.Needs)
	}
	known.Entries = append(slices.Clip(known.Entries), entry)
	return nil
}
