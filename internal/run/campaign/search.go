package campaign

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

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
		if err := search(ctx, cell); coordinator.Skips(err) {
			cell.result.Trials = []results.Trial{}
			cell.skip(err)
		} else if err != nil {
			return err
		}
		c.watcher.Tried(cell.result, nil, true)
	}
	return nil
}

func (c *Campaign) search(ctx context.Context, cell *cell) error {
	found := &results.Capacity{}
	bounds := capacity.Range{Start: 50, Highest: setting.MaxRate}
	var limit capacity.Limit
	hasCeiling := cell.trial.Entry.Holds && !cell.trial.Entry.LocksPerson
	if hasCeiling {
		alone, err := c.survey(ctx, cell, cell.briefly(1))
		if err != nil {
			return err
		}
		found.CeilingPerSec = capacity.Ceiling(alone.Trial)
	}
	if cell.trial.Shop == nil {
		// A gentle load could pass the requirements before it ever broke the lock.
		crowded, err := c.survey(ctx, cell, cell.briefly(min(cell.trial.Clients, 200)))
		if err != nil {
			return err
		}
		if hasCeiling {
			t := cell.trial
			found.CeilingPerSec = max(found.CeilingPerSec, capacity.Ceiling(crowded.Trial)) * capacity.Locks(t.Items, t.Segments, t.Skew)
		}
		bounds.Start = crowded.SalesPerSec / 2
		if crowded.Verdict == results.Unsafe {
			limit = capacity.Safety(crowded.Trial)
			crowded.Step = &results.Step{Rate: crowded.AnswersPerSec, Clients: min(cell.trial.Clients, 200), LimitedBy: limit.By}
			_ = c.keep(ctx, cell, crowded, nil, false) // fails only by passing an error on
		}
	}
	if c.Search == SearchClients {
		bounds = capacity.Range{Start: float64(cell.trial.Clients), Highest: setting.MaxClients, Whole: true}
		if cell.trial.Threads > 0 {
			bounds.Highest = setting.MaxQueuedClients
		}
	}

	var answer float64
	if !limit.Fatal {
		var err error
		answer, limit, err = capacity.Search(bounds, func(load float64, confirming bool) (capacity.Limit, error) {
			return c.probe(ctx, cell, load, confirming)
		})
		if err != nil {
			return err
		}
	}
	found.LimitedBy, found.Detail = limit.By, limit.Detail
	if c.Search == SearchClients {
		found.Clients = new(int(answer))
	} else {
		found.Rate = new(answer)
	}
	cell.result.Capacity = found
	return nil
}

func (c *cell) briefly(clients int) coordinator.Trial {
	t := c.withClients(clients)
	t.Warmup, t.Duration = 0, max(500*time.Millisecond, 5*t.Hold)
	return t
}

// survey runs a trial as a closed loop that is no step of the search.
func (c *Campaign) survey(ctx context.Context, cell *cell, t coordinator.Trial) (coordinator.Report, error) {
	t.Clicks, t.Ramp, t.During = 1, 0, nil
	if t.Shop == nil {
		t.Stock = 0
	}
	report, err := c.try(ctx, cell, t)
	if err != nil {
		report.Step = &results.Step{Clients: t.Clients, LimitedBy: capacity.BySafety}
		err = c.keep(ctx, cell, report, err, false)
	}
	return report, err
}

func (c *cell) withClients(clients int) coordinator.Trial {
	t := c.trial
	t.Clients, t.Procs = clients, min(c.procs, clients)
	return t
}

func (c *Campaign) probe(ctx context.Context, cell *cell, load float64, confirming bool) (limit capacity.Limit, err error) {
	t, step, times := cell.trial, results.Step{Confirming: confirming}, 1
	if c.Search == SearchClients {
		t, step.Clients = cell.withClients(int(load)), int(load)
		if err := t.CheckLimits(); err != nil {
			return capacity.Limit{By: capacity.ByGenerator, Detail: err.Error()}, nil //nolint:nilerr // a limit, not a failure
		}
		if confirming {
			times = confirmingRushes
		}
	} else {
		t.Rate, step.Rate = load, load
		if confirming {
			t.Duration *= confirmingLength
		}
	}
	for ; times > 0 && limit.By == "" && err == nil; times-- {
		t.Seed++
		t.During = cell.schedule(t)
		limit, err = c.step(ctx, cell, t, step, func(trial results.Trial) bool { return trial.GeneratorLimited })
	}
	if c.Search == SearchClients {
		limit.Detail = fmt.Sprintf("with %.0f buyers, %s", load, limit.Detail)
	} else {
		limit.Detail = fmt.Sprintf("at %s a second, %s", strconv.FormatFloat(load, 'f', -1, 64), limit.Detail)
	}
	return limit, err
}

// step tries and judges one load. atOwnLimit tells whether lockbench set its pace.
func (c *Campaign) step(ctx context.Context, cell *cell, t coordinator.Trial, step results.Step, atOwnLimit func(results.Trial) bool) (capacity.Limit, error) {
	return capacity.Insist(step.Confirming, func() (capacity.Limit, error) {
		report, err := c.try(ctx, cell, t)
		report.GeneratorLimited = atOwnLimit(report.Trial)
		alone := cell.result
		alone.Rate, alone.Verdict, alone.Trials = t.Rate, cmp.Or(report.Verdict, results.Inconclusive), []results.Trial{report.Trial}
		var ofOrders capacity.Limit
		if err == nil && t.Rate > 0 {
			ofOrders, err = c.orderBacklog(ctx, cell, report)
		}
		if ofOrders.By != "" {
			report.Backlog = max(report.Backlog, capacity.Unstored(report.Trial, t.Warmup))
		}
		limit := capacity.Judge(alone, c.Gate, ofOrders)
		report.Step = new(step)
		report.Passed, report.LimitedBy = limit.By == "", limit.By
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
		t.Rate, t.EvenArrivals, t.Duration, t.Warmup, t.During = lightRate, true, time.Second, 0, nil
		light, err := c.try(ctx, cell, t)
		if err != nil {
			return capacity.Limit{By: capacity.ByErrors, Detail: err.Error()}, err
		}
		cell.orderDelay = new(time.Duration(*cmp.Or(light.DrainMs, new(0.0)) * float64(time.Millisecond)))
	}
	return capacity.OrderBacklog(step.Trial, max(step.OrderPause, *cell.orderDelay)), nil
}
