package campaign

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/capacity"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/results"
)

// A sizer answers --target for one cell. After an error its loops run no more, and measure nothing.
type sizer struct {
	*cell
	capacity.Model
	// purchase is how long one takes with nobody else about.
	purchase time.Duration

	ctx context.Context
	err error
}

func (c *cell) size(ctx context.Context) error {
	s := &sizer{cell: c, ctx: ctx}
	s.Segments = c.trial.Segments
	s.Splits = c.trial.Entry.Splits()
	c.note(c.title() + ": measuring service times")
	if c.Service {
		s.modelService()
	} else {
		s.modelDesign()
	}
	var target results.Target
	var limit capacity.Limit
	switch {
	case s.err == nil:
		target, limit, s.err = capacity.Size(c.Target, s.Model, s.tryLayout)
	case errors.As(s.err, &limit): // no number of instances mends it
		s.err = nil
		target = results.Target{Rate: c.Target, Segments: s.Segments, Limit: limit.By, Measured: true,
			Ceilings: results.Ceilings{}}
	}
	if s.err != nil {
		return s.err
	}
	c.Capacity = &results.Capacity{Target: &target, LimitedBy: target.Limit, Detail: limit.Detail}
	shared := target.Ceilings.Lowest(false)
	if s.Splits && shared.Limit != results.LimitServer && shared.Limit != "" {
		c.Capacity.CeilingPerSec = shared.PerSec
	}
	return nil
}

// trialOf has so many clients that only the instances' own threads can run out.
func (s *sizer) trialOf(layout capacity.Layout) coordinator.Trial {
	t := s.trial
	t.Segments = layout.Segments
	if t.Shop != nil {
		return t
	}
	const burst = 4 // times the usual number of purchases under way
	t.Procs = layout.Instances
	t.Clients = min(max(t.Clients, t.Procs, int(burst*layout.Rate*s.purchase.Seconds())), setting.MaxClients)
	t.Clients = (t.Clients + t.Procs - 1) / t.Procs * t.Procs // each gets the same share of the arrivals
	if t.Threads > 0 {
		t.Clients = t.Procs * t.Threads
	}
	return t
}

func (s *sizer) tryLayout(layout capacity.Layout, confirming bool) (capacity.Limit, error) {
	t := s.trialOf(layout)
	if t.Shop != nil {
		defer t.Shop.Resize(layout.Instances)()
		if t.CheckLimits() != nil { // the clients were chosen for fewer instances
			t.Clients = min(t.Clients, coordinator.MostOpenRequests(t.Procs, layout.Instances))
		}
	}
	step := results.Step{Rate: layout.Rate, Procs: layout.Instances, Confirming: confirming}
	if layout.Segments != s.Segments {
		step.Segments = layout.Segments
	}
	return s.step(s.ctx, t, step, func(trial coordinator.Report) bool {
		if t.Shop != nil {
			return trial.GeneratorLimited || trial.MachineFull || layout.Rate > fullProcessors*s.MachinePerSec
		}
		// a full pool is the instance's own limit
		return s.localCores(trial) > fullProcessors*float64(runtime.NumCPU())
	})
}

// fullProcessors is the share of this machine's cores from which work queues for them.
const fullProcessors = 0.85

// localCores is what a trial's workers and private servers used of this machine.
func (s *sizer) localCores(trial coordinator.Report) float64 {
	cores := orZero(trial.WorkerCPU)
	services := s.trial.Services()
	if len(services) > 0 && services[0].Info.Origin != results.OriginGuest {
		cores += orZero(trial.ServerCPU)
	}
	return cores
}

func orZero[T any](value *T) T { return *cmp.Or(value, new(T)) }

// closedLoop measures how much so many clients can buy.
func (s *sizer) closedLoop(t coordinator.Trial, procs, clients int) (report coordinator.Report) {
	t.Procs = min(procs, clients)
	t.Clients = clients
	t.Threads = 0
	t.Duration = max(t.Duration/2, 10*t.Hold, 10*s.purchase)
	if s.err == nil {
		report, s.err = s.survey(s.ctx, t)
	}
	s.Busy = s.Busy || report.MachineBusy
	return report
}

// measurePurchase times one buyer alone.
func (s *sizer) measurePurchase() coordinator.Report {
	alone := s.closedLoop(s.trial, 1, 1)
	// The rate includes the slow purchases, but a few purchases give only a rough one.
	const enoughToCount = 100
	s.purchase = median(alone, results.LatencyAll)
	if alone.Latency[results.LatencyAll].Count >= enoughToCount {
		s.purchase = time.Duration(float64(time.Second) / alone.AnswersPerSec)
	}
	return alone
}

func median(trial coordinator.Report, latency string) time.Duration {
	return time.Duration(trial.Latency[latency].P50Ms * float64(time.Millisecond))
}

// addCeiling leaves out one that could not be measured.
func (s *sizer) addCeiling(limit string, perSec float64, perInstance bool) {
	if perSec > 0 && !math.IsInf(perSec, 1) {
		s.Ceilings = append(s.Ceilings,
			results.Ceiling{Limit: limit, PerSec: perSec, PerInstance: perInstance})
	}
}
