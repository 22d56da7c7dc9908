package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// report adds what the workers know of themselves to the audit's findings.
func (s *session) report(findings audit.Findings) Report {
	r := Report{Findings: findings, Lease: s.granted, Permits: s.model.Permits}
	r.During = s.During.String()
	r.Errors = map[string]int64{}
	if s.Fault != nil && s.faults.failure != nil {
		r.Void = r.Verdict == results.Inconclusive && !errors.As(s.faults.failure, new(fault.Hopeless))
	}
	for _, w := range s.watches {
		r.warn(w.before.Untold)
	}
	var total wire.Done
	complete := true
	for _, w := range s.workers {
		done := w.done
		complete = complete && w.finished
		r.Workers = append(r.Workers, results.Worker{Host: w.ready.Host, PID: w.ready.PID,
			ClockErrorMs: results.Ms(w.ClockError), PeakRSSBytes: done.PeakRSS})
		r.Pipe += w.ready.Pipe / time.Duration(len(s.workers))
		total.LockCommands += done.LockCommands
		total.StoreCommands += done.StoreCommands
		total.LockPoolWait += done.LockPoolWait
		total.StorePoolWait += done.StorePoolWait
		total.CPU += done.CPU
		total.Queued += done.Queued
		total.OutOfSockets = total.OutOfSockets || done.OutOfSockets
		r.Steps = results.AddSteps(r.Steps, done.Steps)
		r.Exchanges = append(r.Exchanges, done.Exchanges...)
		total.Elapsed = max(total.Elapsed, done.Elapsed)
		r.addComplaints(done)
	}
	r.blameStep()
	if total.Elapsed > 0 {
		r.WorkerCPU = new(float64(total.CPU) / float64(total.Elapsed))
	}
	if r.Attempts > 0 {
		r.PoolWaitMs = results.Ms(total.LockPoolWait+total.StorePoolWait) / float64(r.Attempts)
		metered := total.LockCommands > 0 || s.Entry.Needs == strategies.NoServer
		if metered && complete {
			r.CommandsPerAttempt = new(float64(total.LockCommands+total.StoreCommands) / float64(r.Attempts))
		}
	}
	if m := s.machine; m != nil {
		r.OtherCPUShare = &m.Others
		r.MachineBusy = m.Busy
		r.MachineFull = m.Full
	}
	if s.Fault != nil {
		return r // its speeds are not the point, and it shares its servers with other trials
	}
	if r.MachineBusy {
		r.warn(fmt.Sprintf("this machine was busy, so the speeds may be too low: "+
			"about %.0f%% of its processor time went to programs that lockbench did not start, such as a build, or a "+
			"service or server that you run here. Measure on a quieter machine", 10*math.Round(10*s.machine.Others)))
	}
	r.ServerCPU = s.serverCores
	if s.breaksDuring() {
		return r
	}
	if len(r.Errors) > 0 {
		byCount := func(a, b string) int { return cmp.Compare(r.Errors[a], r.Errors[b]) }
		r.warn("attempts met errors, most often: " + slices.MaxFunc(slices.Sorted(maps.Keys(r.Errors)), byCount))
	}
	if complete {
		limit := cmp.Or(s.connectionLimit(total, r.Attempts), s.generatorLimit(total, findings))
		r.GeneratorLimited = limit != ""
		r.warn(limit)
	}
	return r
}

func (r *Report) addComplaints(done wire.Done) {
	for text, n := range done.Errors {
		r.Errors[text] += n
	}
	for _, warning := range done.Warnings {
		r.warn(warning)
	}
	for _, replies := range done.Unmatched {
		i, known := slices.BinarySearchFunc(r.Unmatched, replies, func(a, b results.Unmatched) int {
			return cmp.Or(a.Status-b.Status, cmp.Compare(a.Step, b.Step))
		})
		if known {
			r.Unmatched[i].Count += replies.Count
		} else {
			r.Unmatched = slices.Insert(r.Unmatched, i, replies)
		}
	}
}

func (r *Report) warn(warning string) {
	if warning != "" && !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}
