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

// blameStep names the step that no buyer got past, since that explains whatever else is in doubt.
// The cancels that were asked for did not happen either if one of their steps always failed.
func (r *Report) blameStep() {
	i := slices.IndexFunc(r.Steps, func(step results.FlowStep) bool {
		return step.Count > 0 && step.Errors == step.Count
	})
	if i >= 0 && r.Verdict != results.Unsafe {
		r.Overrule(results.Inconclusive, "a step failed for every buyer who reached it: "+r.Steps[i].Failure())
	}
	ran := map[string]int64{}
	for _, step := range r.Steps {
		ran[step.Operation] += step.Count
		if step.Share > 0 && ran[step.Operation] == 0 && r.Verdict == results.Safe {
			r.Overrule(results.Inconclusive, fmt.Sprintf("no buyer ran the operation %q, so it was not tested: "+
				"too few got past the step that its after names. Send more buyers, or raise its share", step.Operation))
			r.Uncontested = true
		}
	}
}

// connectionLimit says how lockbench held back a service's buyers, or is empty.
func (s *session) connectionLimit(total wire.Done, attempts int64) string {
	const prefix = "lockbench, not the service, was the limit: "
	const moreHosts = "run --remote workers on more hosts"
	plan := s.workers[0].plan
	switch {
	case s.Shop == nil:
	case total.OutOfSockets:
		return prefix + "it ran out of ports or open files for its connections; raise ulimit -n, or " + moreHosts
	case s.Threads > 0 && s.Threads <= plan.AtOnce(): // the cap is part of what is measured
	case (s.Rate > 0 || s.Impatient()) && total.Queued*100 > attempts:
		return fmt.Sprintf("%s%d arrivals had to wait, because %d requests were open already, "+
			"and that wait is in their latency; raise --clients", prefix, total.Queued, s.Clients)
	case s.Rate == 0 && plan.AtOnce() < plan.Buyers() && (total.Queued > 0 || !plan.Pauses()):
		return fmt.Sprintf("%sone host has too few ports for a connection to each buyer, "+
			"so all but %d waited their turn, and that wait is in their latency; %s",
			prefix, plan.Sockets*s.Procs, moreHosts)
	}
	return ""
}

// saturated is the share of the cores from which runnable work queues for them.
const saturated = 0.85

// generatorLimit names the limit and its remedy, or is empty. A trial of under
// half a second is one burst, which fills any processor.
func (s *session) generatorLimit(total wire.Done, found audit.Findings) string {
	const prefix = "the generator, not the lock, was the limit: "
	serverCores := *cmp.Or(s.serverCores, new(0.0))
	capped := s.Threads > 0 && s.Threads*s.Procs <= s.Clients // the cap is part of what is measured
	switch {
	case total.Elapsed < 500*time.Millisecond:
	case s.workersSaturated(total.Elapsed, serverCores):
		return prefix + "its workers used all the processor time that they could get; " +
			"use more cores and --procs, --pipeline, or --remote workers"
	case s.Store == nil || s.Store.Kind != strategies.Redis || serverCores >= saturated:
		// A database's pool fills with waiters for a row's lock, and a service has
		// locks of its own. More clients would only wait there too.
	case total.StorePoolWait > found.Busy/2:
		return prefix + "attempts spent most of their time waiting for a pooled connection to the store; raise --pool"
	case !capped && found.Backlog > int64(2*s.Clients) && found.LockWait < found.Busy/2:
		return fmt.Sprintf("%sarrivals queued because all %d clients were at work; raise --clients", prefix, s.Clients)
	}
	return ""
}

// workersSaturated tells whether those of some host had no processor time to spare.
func (s *session) workersSaturated(elapsed time.Duration, serverCores float64) bool {
	serverIsLocal := serverCores > 0 && s.Services()[0].Info.Origin != results.OriginGuest
	usedOn := map[string]float64{}
	threadsOn := map[string]int{}
	for _, w := range s.workers {
		usedOn[w.ready.Host] += float64(w.done.CPU) / float64(elapsed)
		threadsOn[w.ready.Host] += w.done.Threads
	}
	return slices.ContainsFunc(s.workers, func(w *worker) bool {
		used := usedOn[w.ready.Host]
		crowdedOut := serverIsLocal && used > serverCores && used+serverCores > saturated*float64(w.done.Cores)
		return crowdedOut || used > saturated*float64(min(w.done.Cores, threadsOn[w.ready.Host]))
	})
}

// Overrule replaces the audit's verdict. The trial then no longer counts as one that was merely too light,
// which a search would pass.
func (r *Report) Overrule(verdict results.Verdict, evidence string) {
	r.Verdict = verdict
	r.Evidence = evidence
	r.Uncontested = false
}
