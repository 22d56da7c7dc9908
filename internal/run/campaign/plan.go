package campaign

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// A cell is one result, and the trial that measures it.
type cell struct {
	trial  coordinator.Trial
	result results.Result
	// meaningless marks a fault that could never strike this strategy.
	meaningless bool
	// answer is a capacity search's.
	answer float64
}

// plan finds the servers and checks every cell, so that whatever would stop the
// run is refused before the first sale.
func (c *Campaign) plan(ctx context.Context) error {
	c.startServers(ctx)
	faults, rates := c.Faults, c.Rates
	if len(faults) == 0 {
		faults = []*fault.Fault{nil}
	}
	if len(rates) == 0 {
		rates = []float64{0}
	}
	var cells []*cell
	for _, clients := range c.Clients {
		for _, hold := range c.Holds {
			for _, rate := range rates {
				for _, entry := range c.Strategies {
					for _, f := range faults {
						cell := c.newCell(entry, f, clients, hold, rate)
						if err := c.equip(ctx, cell); err != nil {
							return err
						}
						cells = append(cells, cell)
					}
				}
			}
		}
	}
	c.cells = cells
	return nil
}

// startServers starts them side by side. Their errors are met again in equip.
func (c *Campaign) startServers(ctx context.Context) {
	var starting sync.WaitGroup
	for _, entry := range c.Strategies {
		if !entry.Service {
			starting.Go(func() { _, _ = c.storeFor(ctx, entry) })
			starting.Go(func() { _, _ = c.service(ctx, entry.Needs) })
		}
	}
	starting.Wait()
}

func (c *Campaign) newCell(entry catalog.Entry, f *fault.Fault, clients int, hold time.Duration, rate float64) *cell {
	t := coordinator.Trial{
		Sale: c.Sale, Entry: entry, Fault: f, Trace: c.Trace, AddRTT: c.AddRTT,
		TLSCA: c.Servers.TLSCA, Launcher: c.Launcher,
	}
	t.Clients, t.Hold, t.Rate = clients, hold, rate
	result := results.Result{
		Strategy: entry.Name, Clients: clients, HoldMs: results.Ms(hold), Rate: rate,
		LockFree: entry.LockFree,
		Servers:  []results.Server{}, Warnings: []string{}, Trials: []results.Trial{},
	}
	if f == nil {
		t.Procs = min(t.Procs, clients)
	} else {
		result.Fault, t.TTL = f.Name, max(t.TTL, f.MinLease)
	}
	return &cell{trial: t, result: result}
}

// equip gives a cell its servers, or marks it as skipped.
func (c *Campaign) equip(ctx context.Context, cell *cell) (err error) {
	t := &cell.trial
	if t.Fault != nil {
		if err := t.Fault.Check(t.Entry); err != nil {
			cell.result.Skipped, cell.meaningless = err.Error(), !t.Fault.Pauses
			return nil //nolint:nilerr // a skipped row, not a failure
		}
	}
	if t.Entry.Service {
		t.Shop = c.Shop
		return t.CheckLimits()
	}
	if _, err := c.service(ctx, c.Store); err != nil {
		return fmt.Errorf("--store %s: %w", c.Store, err)
	}
	if t.Store, err = c.storeFor(ctx, t.Entry); err == nil {
		t.Lock, err = c.service(ctx, t.Entry.Needs)
	}
	if err == nil && t.Entry.NeedsRealRedis && t.Lock != nil && t.Lock.Info.Origin == results.OriginEmbedded {
		err = servers.NotAtHand("the embedded stand-in cannot run it; install redis-server, or give --redis")
	}
	if reason, absent := errors.AsType[servers.NotAtHand](err); absent {
		if c.StrategiesNamed {
			return fmt.Errorf("%s cannot run: %w", t.Entry.Name, err)
		}
		cell.result.Skipped = string(reason)
		return nil
	}
	if err != nil {
		return err
	}

	t.Environment = c.environment(t.Store)
	cell.result.Servers = describeServers(*t)
	for _, server := range cell.result.Servers {
		cell.result.Embedded = cell.result.Embedded || server.Origin == results.OriginEmbedded
	}
	if cell.result.Embedded && (c.Search != "" || c.Gate != nil && c.Gate.NamesSpeed()) {
		return errors.New("the embedded stand-in's speeds are not Redis's, so no speed can be required of it: install redis-server, or give --redis")
	}
	return t.CheckLimits()
}

// service is nil for no server.
func (c *Campaign) service(ctx context.Context, kind strategies.Server) (*servers.Service, error) {
	if kind == strategies.NoServer {
		return nil, nil
	}
	if _, local := c.Launcher.(launch.Local); !local && c.Servers.Given[kind] == "" {
		return nil, servers.NotAtHand(fmt.Sprintf("remote workers cannot reach a private server; give --%s, at an address that they can reach", kind))
	}
	return c.fleet.Get(ctx, kind)
}

// storeFor is the --store, except that some designs need a SQL one. It then takes one
// that the user gave, or else a private one if Redis is private too.
func (c *Campaign) storeFor(ctx context.Context, entry catalog.Entry) (*servers.Service, error) {
	if !entry.NeedsSQL || c.Store != strategies.Redis {
		return c.service(ctx, c.Store)
	}
	kinds := []strategies.Server{strategies.MySQL, strategies.Postgres}
	for _, kind := range kinds {
		if c.Servers.Given[kind] != "" {
			return c.service(ctx, kind)
		}
	}
	for _, kind := range kinds {
		store, err := c.service(ctx, kind)
		if _, absent := errors.AsType[servers.NotAtHand](err); !absent {
			return store, err
		}
	}
	return nil, servers.NotAtHand("it needs a SQL store; install mariadb-server or postgresql, or give --mysql or --postgres")
}

// environment tells an adapter of the servers in use beside its Redis.
func (c *Campaign) environment(store *servers.Service) map[string]string {
	environment := map[string]string{Variable(store.Kind): store.Addresses[0]}
	for kind, address := range c.Servers.Given {
		environment[Variable(kind)] = address
	}
	return environment
}

// Variable is the environment variable that holds the address of a kind of server.
func Variable(kind strategies.Server) string { return "LOCKBENCH_" + strings.ToUpper(string(kind)) }

func describeServers(t coordinator.Trial) (all []results.Server) {
	if t.Lock != nil {
		all = append(all, t.Lock.Info)
		all[0].Role = "lock"
	}
	store := t.Store.Info
	store.Role = "store"
	return append(all, store)
}
