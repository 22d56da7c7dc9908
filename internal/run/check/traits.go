package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/strategies"
)

const (
	// Experiments mostly wait, so there are many more lanes than cores. A process that is slow to
	// start tends to be large too, so a lock gets as many as start within startBudget.
	mostLanes   = 96
	fewestLanes = 32
	startBudget = 16 * time.Second
	slowStart   = time.Second
	// sqlConnections leaves a pool of 20 to both processes of each lane, and to those that are idle.
	sqlConnections = 3 * fewestLanes * 20
	// mostPermits bounds the permits that each experiment has to keep taken.
	mostPermits = 100
)

// usualTTL is short, but leaves a client the time that it needs to connect again.
func (s *subject) usualTTL() time.Duration {
	switch s.Needs {
	case strategies.ZooKeeper:
		return 4 * time.Second
	case strategies.Etcd:
		return 3 * time.Second
	}
	return time.Second
}

// traitsOf are the lock's traits, with the lease of one of its processes.
func (s *subject) traitsOf(process *execlock.Locker, ttl time.Duration) promise.Traits {
	t := s.traits
	t.Lease = process.Lease()
	if t.Lease == 0 {
		t.Lease, t.Leaseless = ttl, true
	}
	if s.Needs == strategies.Etcd {
		t.Sweep = 600 * time.Millisecond
	}
	return t
}

// readClaims starts the first process, and sizes the search by how long that took.
func (s *subject) readClaims(ctx context.Context) error {
	r, err := s.rigFor(ctx, setup{ttl: s.usualTTL()})
	if err != nil {
		return err
	}
	began := time.Now()
	p := r.borrow(ctx, false, false)
	defer r.giveBack(p, true)
	if err := p.start(); err != nil {
		return err
	}
	s.startTime = time.Since(began)
	s.claims = p.Claims
	s.warnings = append(s.warnings, p.Warnings()...)
	permits := s.claims.Model.Permits
	if permits > mostPermits {
		return fmt.Errorf(
			"the semaphore claims %d permits, and check can fill at most %d; give it fewer permits for the check",
			permits, mostPermits)
	}
	// Five servers to a request, or many permits to a lock, cost processor time.
	load := max(1, len(r.env.Servers)/2, permits/4)
	s.lanes = max(fewestLanes, min(mostLanes/load, int(startBudget/s.startTime)))
	if servers.IsSQL(s.Needs) {
		s.lanes = fewestLanes
	}
	// A semaphore that grants its holder's second acquire may only have handed out a second permit.
	s.traits = promise.Traits{
		Model:       s.claims.Model,
		Cancellable: s.claims.Cancel,
		Reentrant:   claimed(s.claims.Reentrant, permits == 0),
	}
	s.traits = s.traitsOf(p.Locker, r.ttl)
	s.fixedLease = s.ownLease > 0 || s.Command != nil && s.claims.LeaseMs != nil && !s.traits.Leaseless
	return nil
}

// discover finds out by trying what the lock does not claim, and which requests it sends. It
// tells whether a dead holder's lock outlived the lease that was asked for.
func (s *subject) discover(ctx context.Context) (outlived bool) {
	var trials []experiment
	try := func(name, steps string) {
		e := newExperiment("trying/"+name, name, steps)
		e.unjudged = true
		trials = append(trials, e)
	}
	// Nobody asks before the lease is over: a flawed refusal might prolong it.
	silence := fmt.Sprintf("sleep:1.2 sleep:%v", s.traits.Sweep)
	try("death", "take:A kill:1 "+silence+" watch:X:1")
	try("reentry", "take:A take:A")
	try("neighbour", "take:B take:A take:C")
	try("renewal", "take:A "+silence+" watch:X:0.6")
	try("renewal", "take:A free:A take:A "+silence+" watch:X:0.6")
	if servers.IsSQL(s.Needs) {
		try("death-at-once", "take:A kill:1 sleep:0.4 probe:X")
	}
	for _, pause := range []string{"0ms", "70ms", "190ms", "330ms"} {
		const thereAndBack = "lease:3 take:X ask:A:1.5 sleep:P free:X await:A ask:X:1.5 sleep:P free:A await:X"
		try("handover", strings.ReplaceAll(thereAndBack, "P", pause))
	}
	if s.Experiment == "" {
		for _, p := range points() {
			trials = append(trials, p.rehearsal())
		}
	}
	histories := map[string][]promise.History{}
	for _, o := range s.search.Try(ctx, slices.DeleteFunc(trials, s.spared)) {
		histories[o.theme] = append(histories[o.theme], o.history)
		s.rehearsed[o.name] = o.requests
	}
	t := &s.traits
	dead := keptOut(histories["death"])
	alive := keptOut(histories["renewal"])
	t.Leaseless = t.Leaseless ||
		servers.IsSQL(s.Needs) && s.claims.LeaseMs == nil && keptOut(histories["death-at-once"]) == 0
	t.Reentrant = claimed(s.claims.Reentrant, slices.ContainsFunc(histories["reentry"], enteredTwice))
	t.Renewed = !t.Leaseless && claimed(s.claims.Renewed, alive > 0 && (dead == 0 || alive > dead+t.Lease/4))
	t.LocalMutex = slices.ContainsFunc(histories["neighbour"], refusedWithoutAsking)
	t.Handover = usualHandover(histories["handover"])
	return dead > 0 && s.claims.LeaseMs == nil && s.ownLease == 0
}

func claimed(claim *bool, found bool) bool { return *cmp.Or(claim, &found) }

func enteredTwice(h promise.History) bool {
	grants := 0
	for _, c := range h.Calls {
		if c.Owner == "A" && c.Granted() {
			grants++
		}
	}
	return grants == 2
}

// refusedWithoutAsking tells whether process 1 refused an owner without a request to the server.
func refusedWithoutAsking(h promise.History) bool {
	return slices.ContainsFunc(h.Calls, func(c promise.Call) bool {
		asked := func(r promise.Request) bool { return c.Sent <= r.At && r.At <= c.Answered }
		return c.Process == 1 && !c.Release && c.Answer == promise.No && !slices.ContainsFunc(h.Requests, asked)
	})
}

// keptOut is the longest that process 1 surely kept process 2 out after its last grant.
func keptOut(histories []promise.History) (longest time.Duration) {
	for _, h := range histories {
		var granted time.Duration
		for _, c := range h.Calls {
			if c.Release || c.Filler {
				continue
			}
			if c.Process == 1 {
				granted = c.Answered
			} else if c.Granted() {
				break
			} else {
				longest = max(longest, c.Sent-granted)
			}
		}
	}
	return longest
}

// usualHandover is the upper quartile of the times from a release to the waiter's grant.
func usualHandover(histories []promise.History) time.Duration {
	times := []time.Duration{0}
	for _, h := range histories {
		for i, c := range h.Calls {
			next := h.Calls[i+1:]
			if c.Wait > 0 && c.Granted() && len(next) > 0 && next[0].Release && next[0].Sent < c.Answered {
				times = append(times, c.Answered-next[0].Sent)
			}
		}
	}
	slices.Sort(times)
	return times[(len(times)-1)*3/4]
}

// timeOwnLease returns the lease of a lock that ignores the one asked for, and otherwise
// zero. A lease that grows with the one asked for is not the lock's own, but wrong.
func (s *subject) timeOwnLease(ctx context.Context) time.Duration {
	var found [2]execlock.Lease
	var timing sync.WaitGroup
	for i := range found {
		timing.Go(func() {
			r := &rig{subject: s, setup: setup{ttl: s.usualTTL() * time.Duration(i+1)}, service: s.server}
			if r.prepare(ctx) == nil {
				// If it fails, the search shows why.
				found[i], _ = execlock.MeasureLease(ctx, r.definition(), nil, r.env, nil)
			}
		})
	}
	timing.Wait()
	if (found[0].Length - found[1].Length).Abs() < s.usualTTL()/2 {
		return min(found[0].Length, found[1].Length)
	}
	return 0
}
