package coordinator

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// serverUsage measures the servers' CPU over the sale.
type serverUsage struct {
	since  int64
	before time.Duration
	known  bool
	cores  *float64
}

func (u *serverUsage) begin(ctx context.Context, services []*servers.Service) {
	u.before, u.known = serverCPU(ctx, services)
	u.since = clock.Now()
}

func (u *serverUsage) finish(ctx context.Context, services []*servers.Service) {
	if after, known := serverCPU(ctx, services); known && u.known && after >= u.before {
		u.cores = new(float64(after-u.before) / float64(clock.Since(u.since)))
	}
}

func serverCPU(ctx context.Context, services []*servers.Service) (total time.Duration, known bool) {
	ctx, cancel := context.WithTimeout(ctx, lostAfter)
	defer cancel()
	for _, service := range services {
		if service.CPU == nil {
			return 0, false
		}
		used, err := service.CPU(ctx)
		if err != nil {
			return 0, false
		}
		total += used
	}
	return total, len(services) > 0
}

// report adds what the workers know of themselves to the audit's findings.
func (s *session) report(findings audit.Findings) Report {
	r := Report{Trial: findings.Trial, Void: findings.Void || s.script != nil && s.script.failure != nil, Lease: s.lease()}
	var total wire.Done
	var workerCores float64
	complete := true
	for _, w := range s.workers {
		done := cmp.Or(w.done, &wire.Done{})
		complete = complete && w.done != nil
		r.Workers = append(r.Workers, results.Worker{Host: w.ready.Host, PID: w.ready.PID, ClockErrorMs: results.Ms(w.ClockError), PeakRSSBytes: done.PeakRSS})
		r.Pipe += w.ready.Pipe / time.Duration(len(s.workers))
		total.LockCommands += done.LockCommands
		total.StoreCommands += done.StoreCommands
		total.LockPoolWait += done.LockPoolWait
		total.StorePoolWait += done.StorePoolWait
		total.CPU += done.CPU
		total.Elapsed = max(total.Elapsed, done.Elapsed)
		r.addComplaints(done)
	}
	if total.Elapsed > 0 {
		workerCores = float64(total.CPU) / float64(total.Elapsed)
		r.WorkerCPU = &workerCores
	}
	// Side by side with other fault trials, a shared server's CPU is not this one's.
	if s.Fault == nil {
		r.ServerCPU = s.usage.cores
	}
	if r.Attempts > 0 {
		r.PoolWaitMs = results.Ms(total.LockPoolWait+total.StorePoolWait) / float64(r.Attempts)
		if metered := total.LockCommands > 0 || s.Entry.Needs == strategies.NoServer; metered && complete {
			r.CommandsPerAttempt = new(float64(total.LockCommands+total.StoreCommands) / float64(r.Attempts))
		}
	}
	if s.Fault != nil {
		return r
	}
	if text := commonest(r.Errors); text != "" {
		r.Warnings = append(r.Warnings, "attempts met errors, most often: "+text)
	}
	if complete {
		if limit := generatorLimit(s.load(findings, total)); limit != "" {
			r.GeneratorLimited = true
			r.Warnings = append(r.Warnings, limit)
		}
	}
	return r
}

func (r *Report) addComplaints(done *wire.Done) {
	for text, n := range done.Errors {
		if r.Errors == nil {
			r.Errors = map[string]int64{}
		}
		r.Errors[text] += n
	}
	for _, warning := range done.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func commonest(counts map[string]int64) (text string) {
	for _, candidate := range slices.Sorted(maps.Keys(counts)) {
		if counts[candidate] > counts[text] {
			text = candidate
		}
	}
	return text
}
