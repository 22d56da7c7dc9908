package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/capacity"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/results"
)

// The values of Config.Search.
const (
	SearchRate    = "rate"
	SearchClients = "clients"
)

// An answer is confirmed by a steady trial so many times as long, or by so many
// more rushes.
const (
	confirmingLength = 4
	confirmingRushes = 3
)

func (c *Campaign) searchAll(ctx context.Context) error {
	cells := c.runnable()
	c.watcher.Planned(len(cells))
	search := c.search
	if c.Target > 0 {
		search = c.size
	}
	for _, cell := range cells {
		err := search(ctx, cell)
		if coordinator.Skips(err) {
			cell.Trials = []results.Trial{}
			cell.skip(err)
		} else if err != nil {
			return err
		}
		c.watcher.Tried(cell.Result, nil, true)
	}
	return nil
}

func (c *Campaign) search(ctx context.Context, cell *cell) error {
	found := &results.Capacity{}
	bounds := capacity.Range{Start: 50, Highest: setting.MaxRate}
	var err error
	if cell.trial.Shop == nil {
		bounds.Start, err = c.surveyDesign(ctx, cell, found)
	}
	if c.Search == SearchClients {
		bounds = capacity.Range{Start: float64(cell.trial.Clients), Highest: setting.MaxClients, Whole: true}
		if cell.trial.Threads > 0 {
			bounds.Highest = setting.MaxQueuedClients
		}
	}
	var answer float64
	var limit capacity.Limit
	if err == nil {
		answer, limit, err = capacity.Search(bounds, func(load float64, confirming bool) (capacity.Limit, error) {
			return c.probe(ctx, cell, load, confirming)
		})
	}
	if err != nil && !errors.As(err, &limit) {
		return err
	}
	found.LimitedBy = limit.By
	found.Detail = limit.Detail
	if c.Search == SearchClients {
		found.Clients = new(int(answer))
	} else {
		found.Rate = &answer
	}
	cell.Capacity = found
	return nil
}

// surveyDesign finds a lock's ceiling, and the rate to start from. It sends a crowd as
// well as one buyer, because a gentle load could pass without ever breaking the lock.
func (c *Campaign) surveyDesign(ctx context.Context, cell *cell, found *results.Capacity) (start float64, _ error) {
	const largestCrowd = 200
	t := cell.trial
	crowds := []int{min(t.Clients, largestCrowd)}
	var locks float64
	if t.Entry.Holds && !t.Entry.LocksPerson {
		crowds = []int{1, crowds[0]}
		locks = capacity.Locks(t.Items, t.Segments, t.Skew)
	}
	for _, clients := range crowds {
		t = cell.withClients(clients)
		t.Warmup = 0
		t.Duration = max(500*time.Millisecond, 5*t.Hold)
		report, err := c.survey(ctx, cell, t)
		found.CeilingPerSec = max(found.CeilingPerSec, locks*capacity.Ceiling(report.Trial))
		if err != nil {
			return 0, err
		}
		start = report.SalesPerSec / 2
	}
	return start, nil
}

// survey runs a trial as a closed loop that is no step of the search. If that shows
// that no load can pass, the trial is kept, and the error is a [capacity.Limit].
func (c *Campaign) survey(ctx context.Context, cell *cell, t coordinator.Trial) (coordinator.Report, error) {
	t.Clicks = 1
	t.Ramp = 0
	t.During = nil
	if t.Shop == nil {
		t.Stock = 0
	}
	report, err := c.try(ctx, cell, t)
	nothingToSizeBy := c.Target > 0 && report.AnswersPerSec == 0
	if err == nil && !report.Verdict.WorseThan(results.Inconclusive) && !nothingToSizeBy {
		return report, nil
	}
	limit := capacity.Safety(report.Trial)
	report.Step = &results.Step{Rate: report.AnswersPerSec, Clients: t.Clients, LimitedBy: limit.By}
	if c.Target > 0 {
		report.Procs = t.Procs
		if t.Shop != nil {
			report.Procs = t.Shop.Instances()
		}
	}
	return report, cmp.Or(c.keep(ctx, cell, report, err, false), error(limit))
}

func (c *cell) withClients(clients int) coordinator.Trial {
	t := c.trial
	t.Clients = clients
	t.Procs = min(c.procs, clients)
	return t
}

func (c *Campaign) probe(ctx context.Context, cell *cell, load float64,
	confirming bool) (limit capacity.Limit, err error) {
	t := cell.trial
	step := results.Step{Confirming: confirming}
	times := 1
	under := fmt.Sprint("at ", display.Exact(load), " a second, ")
	if c.Search == SearchClients {
		t = cell.withClients(int(load))
		step.Clients = t.Clients
		under = fmt.Sprint("with ", t.Clients, " buyers, ")
		if confirming {
			times = confirmingRushes
		}
	} else {
		step.Rate = load
	}
	for ; times > 0 && limit.By == "" && err == nil; times-- {
		limit, err = c.step(ctx, cell, t, step, func(r coordinator.Report) bool { return r.GeneratorLimited })
	}
	limit.Detail = under + limit.Detail
	return limit, err
}

// step tries and judges one load. atOwnLimit tells whether lockbench set its pace.
func (c *Campaign) step(ctx context.Context, cell *cell, t coordinator.Trial, step results.Step,
	atOwnLimit func(coordinator.Report) bool) (capacity.Limit, error) {
	if err := cmp.Or(t.CheckSense(), t.CheckLimits()); err != nil {
		return capacity.Limit{By: capacity.ByGenerator, Detail: err.Error()}, nil
	}
	t.Rate = step.Rate
	if step.Confirming {
		t.Duration *= confirmingLength
	}
	t.Seed += int64(len(cell.Trials))
	t.During = cell.schedule(t)
	return capacity.Insist(step.Confirming, func() (capacity.Limit, error) {
		report, err := c.try(ctx, cell, t)
		report.GeneratorLimited = atOwnLimit(report)
		report.Step = new(step)
		var ofOrders capacity.Limit
		if err == nil && t.Rate > 0 {
			ofOrders, err = c.orderBacklog(ctx, cell, report)
		}
		if ofOrders.By != "" {
			report.Backlog = max(report.Backlog, capacity.Unstored(report.Trial, t.Warmup))
		}
		limit := capacity.Judge(report.Trial, c.Gate, ofOrders)
		report.Passed = limit.By == ""
		report.LimitedBy = limit.By
		return limit, c.keep(ctx, cell, report, err, false)
	})
}

// lightRate is a load at which no orders queue.
const lightRate = 5

// orderBacklog judges a step whose orders are stored after the answers. If they
// came late, it first finds out how late they come under a light load.
func (c *Campaign) orderBacklog(ctx context.Context, cell *cell, step coordinator.Report) (capacity.Limit, error) {
	if capacity.OrderBacklog(step.Trial, step.OrderPause).By == "" {
		return capacity.Limit{}, nil
	}
	if cell.orderDelay == nil {
		t := cell.trial
		t.Rate = lightRate
		t.EvenArrivals = true
		t.Duration = time.Second
		t.Warmup = 0
		t.During = nil
		light, err := c.try(ctx, cell, t)
		if err != nil {
			return capacity.Limit{}, err
		}
		cell.orderDelay = new(time.Duration(orZero(light.DrainMs) * float64(time.Millisecond)))
	}
	return capacity.OrderBacklog(step.Trial, max(step.OrderPause, *cell.orderDelay)), nil
}
