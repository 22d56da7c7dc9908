package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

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
