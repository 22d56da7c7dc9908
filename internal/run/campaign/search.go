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
	for _, cell := range cells {
		search := cell.search
		if c.Target > 0 {
			search = cell.size
		}
		err := search(ctx)
		if coordinator.Skips(err) {
			cell.Trials = []results.Trial{}
			cell.skip(err)
		} else if err != nil {
			return err
		}
		cell.tell(nil, true)
	}
	return nil
}

func (c *cell) search(ctx context.Context) error {
	found := &results.Capacity{}
	bounds := capacity.Range{Start: 50, Highest: setting.MaxRate}
	var err error
	if c.trial.Shop == nil {
		bounds.Start, err = c.surveyDesign(ctx, found)
	}
	if c.Search == SearchClients {
		bounds = capacity.Range{Start: float64(c.trial.Clients), Highest: setting.MaxClients, Whole: true}
		if c.trial.Threads > 0 {
			bounds.Highest = setting.MaxQueuedClients
		}
	}
	var answer float64
	var limit capacity.Limit
	if err == nil {
		answer, limit, err = capacity.Search(bounds, func(load float64, confirming bool) (capacity.Limit, error) {
			return c.probe(ctx, load, confirming)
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
		found.CeilingPerSec = capacity.Upheld(found.CeilingPerSec, answer)
	}
	c.Capacity = found
	return nil
}

// surveyDesign finds a lock's ceiling, and the rate to start from. It sends a crowd as
// well as one buyer, because a gentle load could pass without ever breaking the lock.
func (c *cell) surveyDesign(ctx context.Context, found *results.Capacity) (start float64, _ error) {
	const largestCrowd = 200
	t := c.trial
	crowds := []int{min(t.Clients, largestCrowd)}
	var locks float64
	if t.Entry.Holds && !t.Entry.LocksPerson {
		crowds = []int{1, crowds[0]}
		locks = capacity.Locks(t.Items, t.Segments, t.Skew)
	}
	for _, clients := range crowds {
		t = c.withClients(clients)
		t.Warmup = 0
		t.Duration = max(500*time.Millisecond, 5*t.Hold)
		report, err := c.survey(ctx, t)
		found.CeilingPerSec = max(found.CeilingPerSec, locks*capacity.Ceiling(report.Trial, report.Permits))
		if err != nil {
			return 0, err
		}
		start = report.SalesPerSec / 2
	}
	return start, nil
}

// survey runs a trial as a closed loop that is no step of the search. If that shows
// that no load can pass, the trial is kept, and the error is a [capacity.Limit].
func (c *cell) survey(ctx context.Context, t coordinator.Trial) (coordinator.Report, error) {
	t.Clicks = 1
	t.Ramp = 0
	t.During = nil
	if t.Shop == nil {
		t.Stock = 0
	}
	report, err := c.try(ctx, t)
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
	return report, cmp.Or(c.keep(ctx, report, err, false), error(limit))
}

func (c *cell) withClients(clients int) coordinator.Trial {
	t := c.trial
	t.Clients = clients
	t.Procs = min(c.Procs, clients) // the result has as many as were asked for
	return t
}

func (c *cell) probe(ctx context.Context, load float64, confirming bool) (limit capacity.Limit, err error) {
	t := c.trial
	step := results.Step{Confirming: confirming}
	times := 1
	if c.Search == SearchRate {
		step.Rate = load
	} else {
		step.Clients = int(load)
		t = c.withClients(step.Clients)
		if confirming {
			times = confirmingRushes
		}
	}
	for ; times > 0 && limit.By == "" && err == nil; times-- {
		limit, err = c.step(ctx, t, step, func(r coordinator.Report) bool { return r.GeneratorLimited })
	}
	return limit, err
}

// Load says what a step tried, as in "with 2 instances at 900 a second".
func Load(step results.Step) (load string) {
	if step.Procs > 0 {
		load = "with " + display.Count(step.Procs, "instance") + " "
	}
	if step.Segments > 0 {
		load += "and " + display.Count(step.Segments, "segment") + " "
	}
	if step.Rate == 0 {
		return fmt.Sprintf("%swith %d buyers", load, step.Clients)
	}
	return load + "at " + display.Number(step.Rate) + " a second"
}

// step tries and judges one load. atOwnLimit tells whether lockbench set its pace.
func (c *cell) step(ctx context.Context, t coordinator.Trial, step results.Step,
	atOwnLimit func(coordinator.Report) bool) (limit capacity.Limit, _ error) {
	defer func() { limit.Detail = Load(step) + ", " + limit.Detail }()
	if err := cmp.Or(t.CheckSense(), t.CheckLimits()); err != nil {
		return capacity.Limit{By: capacity.ByGenerator, Detail: err.Error()}, nil
	}
	t.Rate = step.Rate
	if step.Confirming {
		t.Duration *= confirmingLength
	}
	t = c.reseeded(t, len(c.Trials))
	return capacity.Insist(step.Confirming, func() (capacity.Limit, error) {
		report, err := c.try(ctx, t)
		report.GeneratorLimited = atOwnLimit(report)
		report.Step = new(step)
		var ofOrders capacity.Limit
		if err == nil && t.Rate > 0 {
			ofOrders, err = c.orderBacklog(ctx, report)
		}
		if ofOrders.By != "" {
			report.Backlog = max(report.Backlog, capacity.Unstored(report.Trial, t.Warmup))
		}
		limit := capacity.Judge(report.Trial, c.Gate, ofOrders)
		report.Passed = limit.By == ""
		report.LimitedBy = limit.By
		return limit, c.keep(ctx, report, err, false)
	})
}

// lightRate is a load at which no orders queue.
const lightRate = 5

// orderBacklog judges a step whose orders are stored after the answers. If they
// came late, it first finds out how late they come under a light load, which may itself prove unsafe.
func (c *cell) orderBacklog(ctx context.Context, step coordinator.Report) (capacity.Limit, error) {
	if capacity.OrderBacklog(step.Trial, step.OrderPause).By == "" {
		return capacity.Limit{}, nil
	}
	if c.orderDelay == nil {
		t := c.trial
		t.Rate = lightRate
		t.EvenArrivals = true
		t.Duration = time.Second
		t.Warmup = 0
		t.During = nil
		light, err := c.try(ctx, t)
		if err != nil {
			return capacity.Limit{}, err
		}
		if light.Verdict == results.Unsafe {
			light.Step = &results.Step{Rate: lightRate, LimitedBy: capacity.BySafety}
			return capacity.Safety(light.Trial), c.keep(ctx, light, nil, false)
		}
		c.orderDelay = new(time.Duration(orZero(light.DrainMs) * float64(time.Millisecond)))
	}
	return capacity.OrderBacklog(step.Trial, max(step.OrderPause, *c.orderDelay)), nil
}
