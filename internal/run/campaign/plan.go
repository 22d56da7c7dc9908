package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// A cell is one result, and the trial that measures it.
type cell struct {
	*Campaign
	trial coordinator.Trial
	results.Result

	// during has those kinds of strike that can reach this strategy.
	during fault.During
	// remarks are warnings for each of its trials.
	remarks []string
	// orderDelay, once a search has measured it, is how late orders are stored under a light load.
	orderDelay *time.Duration
}

// title names it by its strategy, its fault and whatever is swept.
func (c *cell) title() string { return c.labeller.Name(&c.Result) }

func (c *cell) tell(trial *results.Trial, counts bool) {
	shown := c.Result
	shown.Strategy = c.title()
	c.watcher.Tried(shown, trial, counts)
}

// skip gives the reason why the cell cannot be had.
func (c *cell) skip(reason error) {
	c.Inapplicable = errors.As(reason, new(fault.NotApplicable))
	c.Skipped = reason.Error()
}

// first is the place of the first trial with a verdict, or -1.
func (c *cell) first(verdict results.Verdict) int {
	return slices.IndexFunc(c.Trials, func(t results.Trial) bool { return t.Verdict == verdict })
}

// A Refusal is the error of flags that make no sense together, where it takes the
// servers to find that out.
type Refusal struct{ error }

// plan finds the servers and checks every cell, so that whatever would stop the
// run is refused before the first sale.
func (c *Campaign) plan(ctx context.Context) error {
	c.startServers(ctx)
	faults := c.Faults
	if len(faults) == 0 {
		faults = []*fault.Fault{nil}
	}
	type key struct {
		sale     wire.Sale
		strategy string
	}

	var planned []results.Result
	seen := map[key]bool{}
	for _, sale := range c.sales() {
		for _, entry := range c.Strategies {
			sale := saleFor(entry, sale)
			if seen[key{sale, entry.Name}] {
				continue
			}
			seen[key{sale, entry.Name}] = true
			for _, f := range faults {
				cell := c.newCell(entry, f, sale)
				if err := cell.equip(ctx); err != nil {
					return err
				}
				c.cells = append(c.cells, cell)
				planned = append(planned, cell.Result)
			}
		}
	}
	c.labeller = label.For(planned)
	return c.examineUsersLocks(ctx)
}

// startServers starts them side by side. Their errors are met again in equip.
func (c *Campaign) startServers(ctx context.Context) {
	var starting sync.WaitGroup
	for _, entry := range c.Strategies {
		if !entry.Service {
			cell := c.newCell(entry, nil, c.Sale)
			starting.Go(func() { _, _ = cell.store(ctx) })
			starting.Go(func() { _, _ = cell.server(ctx, entry.Needs) })
		}
	}
	starting.Wait()
}

func (c *Campaign) newCell(entry catalog.Entry, f *fault.Fault, sale wire.Sale) *cell {
	t := coordinator.Trial{
		Sale: sale, Entry: entry, Fault: f, Trace: c.Trace, Distances: c.Distances,
		TLSCA: c.Servers.TLSCA, Launcher: c.Launcher, Progress: c.note,
	}
	result := results.Result{
		Strategy: entry.Name, LockFree: entry.LockFree, Service: entry.Service, Polls: entry.Polls,
		Servers: []results.Server{}, Warnings: []string{}, Trials: []results.Trial{},
	}
	for _, s := range setting.Swept {
		setting.Save(&result, s.Field(), s.Stored(&Config{Sale: sale}))
	}
	if c.Target > 0 {
		result.Procs = 0 // each step has its own
	}
	if f == nil {
		t.Procs = min(t.Procs, t.Clients)
	} else {
		result.Fault = f.Name
		t.TTL = max(t.TTL, f.MinLease)
	}
	return &cell{Campaign: c, trial: t, Result: result}
}

// equip gives a cell its servers, or marks it as skipped.
func (c *cell) equip(ctx context.Context) error {
	t := &c.trial
	if t.Fault != nil {
		if err := t.Fault.Check(t.Entry); err != nil {
			c.skip(err)
			return nil // a skipped row, not a failure
		}
	}
	if !c.Service {
		if _, err := c.server(ctx, c.Store); err != nil {
			return fmt.Errorf("--store %s: %w", c.Store, err)
		}
	}
	err := c.findServers(ctx)
	if err != nil && !coordinator.Skips(err) {
		return err
	}
	if err == nil {
		err = t.CheckSense()
	}
	if err != nil {
		return c.cannotRun(err)
	}

	c.Servers = describeServers(*t)
	for _, server := range c.Servers {
		c.Embedded = c.Embedded || server.Origin == results.OriginEmbedded
	}
	if c.Embedded && (c.Search != "" || c.Gate != nil && c.Gate.NamesSpeed()) {
		return errors.New("the timings of the embedded Redis are not those of a real server, " +
			"so no speed can be required of it: install redis-server, or give --redis")
	}
	if err := c.aim(); err != nil || c.Skipped != "" {
		return err
	}
	return cmp.Or(t.CheckLimits(), t.CheckRoom(ctx))
}

// cannotRun skips the cell, unless the user asked for its strategy by name.
func (c *cell) cannotRun(reason error) error {
	senseless := !coordinator.Skips(reason)
	if senseless {
		reason = Refusal{reason}
	}
	// More segments than units make no sense for any lock.
	if c.StrategiesNamed || senseless && int64(c.trial.Segments) > c.InitialStock() {
		return fmt.Errorf("%s cannot run: %w", c.Strategy, reason)
	}
	c.skip(reason)
	return nil
}

func (c *cell) findServers(ctx context.Context) (err error) {
	t := &c.trial
	if c.Service {
		t.Shop = c.Shops[max(0, slices.Index(c.Variants, c.Strategy))]
		t.Named = map[strategies.Server]*servers.Service{}
		for _, kind := range t.Shop.Servers() {
			if t.Named[kind], err = c.server(ctx, kind); err != nil {
				return err
			}
			t.Lock = cmp.Or(t.Lock, t.Named[kind])
		}
		return nil
	}
	if t.Store, err = c.store(ctx); err != nil {
		return err
	}
	// An adapter is told of the servers in use. Its lock's own is added later.
	t.Environment = map[string]string{Variable(t.Store.Kind): t.Store.Addresses[0]}
	for kind, address := range c.Config.Servers.Given {
		t.Environment[Variable(kind)] = address
	}
	t.Lock, err = c.server(ctx, t.Entry.Needs)
	switch {
	case err != nil || t.Lock == nil:
	case t.Entry.NeedsRealRedis && t.Lock.Info.Origin == results.OriginEmbedded:
		err = servers.NotAtHand("the embedded Redis cannot run it; install redis-server, or give --redis")
	case t.Entry.UsersOwn && t.Lock.Pooler:
		err = servers.NotAtHand("--postgres is a pooler in transaction mode, where a session's lock would stay " +
			"behind in another client's session: give the server's own address")
	}
	return err
}

// server is the cell's shop's, or else the strategies'. It is nil for no server.
func (c *cell) server(ctx context.Context, kind strategies.Server) (*servers.Service, error) {
	if kind == strategies.NoServer {
		return nil, nil
	}
	if _, local := c.Launcher.(launch.Local); !local && c.Config.Servers.Given[kind] == "" {
		return nil, servers.NotAtHand(fmt.Sprintf(
			"remote workers cannot reach a private server; give --%s, at an address that they can reach", kind))
	}
	return c.fleets[c.trial.Shop].Get(ctx, kind)
}

// store is the --store, except that some designs need a SQL one. It then takes one
// that the user gave, or else a private one if Redis is private too.
func (c *cell) store(ctx context.Context) (*servers.Service, error) {
	if !c.trial.Entry.NeedsSQL || c.Store != strategies.Redis {
		return c.server(ctx, c.Store)
	}
	kinds := []strategies.Server{strategies.MySQL, strategies.Postgres}
	for _, kind := range kinds {
		if c.Config.Servers.Given[kind] != "" {
			return c.server(ctx, kind)
		}
	}
	for _, kind := range kinds {
		store, err := c.server(ctx, kind)
		if !errors.As(err, new(servers.NotAtHand)) {
			return store, err
		}
	}
	return nil, servers.NotAtHand(
		"it needs a SQL store; install mariadb-server or postgresql, or give --mysql or --postgres")
}

// Variable is the environment variable that holds the address of a kind of server.
func Variable(kind strategies.Server) string { return "LOCKBENCH_" + strings.ToUpper(string(kind)) }

func describeServers(t coordinator.Trial) []results.Server {
	all := []results.Server{}
	for _, server := range t.Services() {
		info := server.Info
		if server == t.Lock {
			info.Role = "lock"
			all = append(all, info)
		}
		if server == t.Store || server != t.Lock {
			info.Role = "store"
			all = append(all, info)
		}
	}
	return all
}
