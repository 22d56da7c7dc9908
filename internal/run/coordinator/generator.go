package coordinator

import (
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

func (s *session) load(findings audit.Findings, total wire.Done) load {
	l := load{
		length: total.Elapsed, busy: findings.Busy, lockWait: findings.LockWait,
		backlog: findings.Trial.Backlog, clients: s.Clients, hosts: map[string]hostLoad{},
	}
	if s.Threads > 0 && s.Threads*s.Procs <= s.Clients {
		l.backlog = 0 // the cap is part of what is measured
	}
	if s.Store != nil && s.Store.Kind == strategies.Redis {
		l.storePoolWait = total.StorePoolWait
	} else {
		// A database's pool fills with waiters for a row's lock, and a service has
		// locks of its own. More clients would only wait there too.
		l.lockWait = l.busy
	}
	if s.serverCores != nil {
		l.serverCores = *s.serverCores
		l.serverIsLocal = s.Services()[0].Info.Origin != results.OriginGuest
	}
	for _, w := range s.workers {
		host := l.hosts[w.ready.Host]
		host.cores = w.done.Cores
		host.threads += w.done.Threads
		host.used += float64(w.done.CPU) / float64(max(1, total.Elapsed))
		l.hosts[w.ready.Host] = host
	}
	return l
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

// load is what shows whether lockbench itself set the pace.
type load struct {
	length                        time.Duration
	busy, lockWait, storePoolWait time.Duration
	backlog                       int64
	clients                       int
	serverCores                   float64
	serverIsLocal                 bool
	hosts                         map[string]hostLoad
}

type hostLoad struct {
	used           float64
	cores, threads int
}

// saturated is the share of the cores from which runnable work queues for them.
const saturated = 0.85

// generatorLimit names the limit and its remedy, or is empty. A trial of under
// half a second is one burst, which fills any processor.
func generatorLimit(l load) string {
	const prefix = "the generator, not the lock, was the limit: "
	if l.length < 500*time.Millisecond {
		return ""
	}
	for _, host := range l.hosts {
		available := float64(min(host.cores, host.threads))
		crowdedOut := l.serverIsLocal && host.used > l.serverCores &&
			host.used+l.serverCores > saturated*float64(host.cores)
		if host.used > saturated*available || crowdedOut {
			return prefix + "its workers used all the processor time that they could get; " +
				"use more cores and --procs, --pipeline, or --remote workers"
		}
	}
	switch {
	case l.storePoolWait > l.busy/2 && l.serverCores < saturated:
		return prefix + "attempts spent most of their time waiting for a pooled connection to the store; raise --pool"
	case l.backlog > int64(2*l.clients) && l.lockWait < l.busy/2 && l.serverCores < saturated:
		return fmt.Sprintf("%sarrivals queued because all %d clients were at work; raise --clients", prefix, l.clients)
	}
	return ""
}
