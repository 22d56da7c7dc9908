package campaign

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
)

// A job is one trial of one cell.
type job struct {
	*cell
	round int
}

// schedule interleaves the repeats, and starts each round one cell further on, so
// that neither drift nor going first favours a strategy.
func (c *Campaign) schedule() (jobs []job) {
	cells := c.runnable()
	for round := range c.Repeat {
		for i := range cells {
			jobs = append(jobs, job{cells[(i+round)%len(cells)], round})
		}
	}
	c.watcher.Planned(len(jobs))
	return jobs
}

// rerunsOfVoid is how often a trial that chance spoiled is run again.
const rerunsOfVoid = 2

func (j job) run(ctx context.Context) error {
	trial := j.reseeded(j.trial, j.round)
	report, err := j.try(ctx, trial)
	for rerun := 0; err == nil && report.Void && rerun < rerunsOfVoid; rerun++ {
		report, err = j.try(ctx, trial)
	}
	if !coordinator.Skips(err) {
		return j.keep(ctx, report, err, true)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.Trials) == 0 {
		j.skip(err)
	}
	j.tell(nil, true)
	return nil
}

func runInTurn(ctx context.Context, jobs []job) error {
	for _, j := range jobs {
		if err := j.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// cellsPerCore is low enough that cells, which mostly wait, do not stall each other.
const cellsPerCore = 4

// runSideBySide runs the jobs of a fault matrix at once, as far as the cores and
// the servers' connection limits allow.
func runSideBySide(ctx context.Context, jobs []job) error {
	budgets := map[strategies.Server]*semaphore.Weighted{}
	var heavy []job
	for _, j := range jobs {
		for service := range j.trial.Connections() {
			budgets[service.Kind] = semaphore.NewWeighted(int64(service.Spare))
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(cellsPerCore*runtime.GOMAXPROCS(0), 32))
	for _, j := range jobs {
		if startsHeavyServers(j.trial) {
			heavy = append(heavy, j)
		} else {
			group.Go(func() error { return j.runWithin(groupCtx, budgets) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return runInTurn(ctx, heavy)
}

// startsHeavyServers picks out the trials whose JVMs and databases would stall others.
func startsHeavyServers(t coordinator.Trial) bool {
	return t.Fault.Reach == fault.Server && !servers.IsRedis(t.Entry.Needs) || t.Entry.Command != nil
}

func (j job) runWithin(ctx context.Context, budgets map[strategies.Server]*semaphore.Weighted) error {
	needed := map[strategies.Server]int64{}
	for service, n := range j.trial.Connections() {
		// Twice over, since a server is slow to notice that the last cell's are gone.
		needed[service.Kind] = int64(min(2*n, service.Spare))
	}
	for _, kind := range servers.Kinds { // in one order, so that no two jobs wait for each other
		if n := needed[kind]; n > 0 {
			if err := budgets[kind].Acquire(ctx, n); err != nil {
				return err
			}
			defer budgets[kind].Release(n)
		}
	}
	return j.run(ctx)
}
