// Package campaign runs all the trials of one command: every strategy under every
// fault and load, repeated, on servers that it finds and cleans up.
package campaign

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// Config is a checked command line.
type Config struct {
	Command    string
	Strategies []catalog.Entry
	// StrategiesNamed makes a missing server an error, not a skipped row.
	StrategiesNamed bool
	Faults          []*fault.Fault

	During fault.During

	// Sale has the first value of each of the lists that are swept.
	wire.Sale
	Sweep
	// Arrivals is what --arrivals says, which Sale has as two switches.
	Arrivals string
	Repeat   int
	Trace    bool
	// Distances are those of --add-rtt that name a server.
	Distances map[strategies.Server]time.Duration
	// History, if set, is the folder for each trial's events.
	History string

	// Gate is nil without --require. Search is "rate" or "clients" under capacity.
	Gate   *gate.Gate
	Search string
	// Target, unless zero, is the rate for which capacity finds the instances.
	Target float64

	Store   strategies.Server
	Servers servers.Options
	// Shop is nil without --url. Shops has one for each of Variants, or only Shop, which is their first.
	Shop     *service.Shop
	Variants []string
	Shops    []*service.Shop
	Launcher launch.Launcher
}

// A Watcher follows a campaign. Its methods are never called at once.
type Watcher interface {
	// Planned gives the number of trials, or of searches.
	Planned(steps int)
	// Tried tells of a trial of result, whose Strategy is the name to show. With counts set, one planned step is over.
	Tried(result results.Result, trial *results.Trial, counts bool)
	// Note tells of work that is no planned step.
	Note(text string)
}

// A Campaign is one run.
type Campaign struct {
	Config
	name string

	// fleets has the servers of each shop, and under nil those of the strategies.
	fleets map[*service.Shop]*servers.Fleet
	trials atomic.Int64

	mu       sync.Mutex
	cells    []*cell
	watcher  Watcher
	labeller label.Labeller
}

// New returns a campaign that has started nothing yet.
func New(config Config) *Campaign {
	name := "lockbench_" + strings.ToLower(rand.Text()[:10])
	c := &Campaign{Config: config, name: name, fleets: map[*service.Shop]*servers.Fleet{}}
	for _, shop := range append(config.Shops, nil) {
		c.fleets[shop] = servers.NewFleet(name, config.Servers)
	}
	return c
}

// Run runs the trials until they are done, one cannot finish, or ctx ends.
func (c *Campaign) Run(ctx context.Context, watcher Watcher) error {
	c.watcher = watcher
	if err := c.plan(ctx); err != nil {
		return err
	}
	switch c.Command {
	case results.CommandCapacity:
		return c.searchAll(ctx)
	case results.CommandFaults:
		return runSideBySide(ctx, c.schedule())
	}
	if err := runInTurn(ctx, c.schedule()); err != nil {
		return err
	}
	return c.shrinkAll(ctx)
}

// Close cleans up the user's servers and stops the private ones.
func (c *Campaign) Close() (err error) {
	for shop, fleet := range c.fleets {
		shop.Close()
		err = errors.Join(err, fleet.Close())
	}
	return err
}

// Results are those that were skipped or have a trial. Call it from the Watcher,
// or after Run.
func (c *Campaign) Results() (all []results.Result) {
	for _, cell := range c.cells {
		if cell.Skipped != "" || len(cell.Trials) > 0 {
			all = append(all, cell.Result)
		}
	}
	return all
}

func (c *Campaign) note(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watcher.Note(text)
}

func (c *Campaign) runnable() []*cell {
	return slices.DeleteFunc(slices.Clone(c.cells), func(c *cell) bool { return c.Skipped != "" })
}

// try runs one trial. A service that remembers what a restore took from its servers would look unsafe,
// so the first violation after a restore must show again on new instances.
func (c *cell) try(ctx context.Context, trial coordinator.Trial) (coordinator.Report, error) {
	report, err := c.tryOnce(ctx, trial)
	if err != nil || !report.Stale || report.Verdict != results.Unsafe || c.first(results.Unsafe) >= 0 {
		return report, err
	}
	c.note(c.title() + ": unsafe after a restore of its servers; trying again on new instances")
	trial.Shop.Leave()
	if trial.Duration == 0 {
		trial.Warmup = 0 // which would end in a restore
	}
	again, err := c.tryOnce(ctx, trial)
	if again.Verdict == results.Safe || again.Uncontested {
		again.Overrule(results.Inconclusive, fmt.Sprintf("new instances were safe, but not those that had lived "+
			"through a restore of the servers (%s). Either that is a rare race, or the service keeps state in its "+
			"memory: give --before a command that resets it", report.Evidence))
	}
	return again, err
}

// tryOnce uses servers of the trial's own where a fault breaks them.
func (c *cell) tryOnce(ctx context.Context, trial coordinator.Trial) (report coordinator.Report, err error) {
	trial.Namespace = c.newNamespace()
	for _, shop := range c.Shops {
		// Repeats are interleaved, so a variant that followed itself would be the only warm one.
		if len(c.Shops) > 1 && (shop != trial.Shop || c.Search == "") {
			shop.Leave()
		}
	}
	own, err := c.giveBreakableServers(ctx, &trial)
	for _, server := range own {
		defer server.Close()
	}
	if err != nil {
		return report, err
	}
	if len(own) > 0 {
		c.mu.Lock()
		c.Servers = describeServers(trial)
		c.mu.Unlock()
	}
	if c.History != "" {
		return c.runWithHistory(ctx, trial)
	}
	return coordinator.Run(ctx, trial)
}

func (c *Campaign) newNamespace() string { return fmt.Sprintf("%s_%d", c.name, c.trials.Add(1)) }

// keep adds a trial to its result, unless it was interrupted or never began.
func (c *cell) keep(ctx context.Context, report coordinator.Report, err error, counts bool) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if report.Verdict != "" {
		c.Skipped = ""
		c.LeaseMs = results.Ms(report.Lease)
		c.PipeMs = results.Ms(report.Pipe)
		c.Permits = cmp.Or(report.Permits, c.Permits)
		c.Fenced = c.Fenced || report.Fenced
		report.Warnings = append(report.Warnings, c.remarks...)
		c.Trials = append(c.Trials, report.Trial)
		c.tell(&report.Trial, counts)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.title(), err)
	}
	return nil
}

// runWithHistory writes a trial's events to a file of its own, named by the order in which the trials began.
func (c *Campaign) runWithHistory(ctx context.Context, t coordinator.Trial) (coordinator.Report, error) {
	name := t.Namespace[len(c.name)+1:] + "-" + url.PathEscape(t.Entry.Name)
	if t.Fault != nil {
		name += "-" + t.Fault.Name
	}
	file, err := os.Create(filepath.Join(c.History, name+".csv"))
	if err != nil {
		return coordinator.Report{}, fmt.Errorf("--history: %w", err)
	}
	rows := bufio.NewWriter(file) // Flush has the first failure
	fmt.Fprintln(rows, "at_ns,worker,buyer,item,step,value")
	t.History = func(e audit.Event) {
		fmt.Fprintf(rows, "%d,%d,%d,%d,%s,%d\n", e.At, e.Worker+1, e.Buyer, e.Item, e.StepName(), e.Value)
	}
	report, err := coordinator.Run(ctx, t)
	return report, cmp.Or(err, rows.Flush(), file.Close())
}
