package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/check/script"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/strategies"
)

const (
	// Experiments mostly wait, so there are many more lanes than cores; fewer for
	// a lock whose processes are slow to start.
	mostLanes, fewestLanes = 28, 12
	slowStart              = 1500 * time.Millisecond
	// sqlConnections leaves each lane's two processes a pool of 20.
	sqlConnections = mostLanes*2*20 + 50
	// longestLease is how long an unclaimed lease is waited for. A minute is a common default.
	longestLease = 62 * time.Second
)

// usualTTL is short, but leaves a client the time that it needs to connect again.
func (s *subject) usualTTL() time.Duration {
	switch s.entry.Needs {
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
	if t.Lease = process.Lease(); t.Lease == 0 {
		t.Lease, t.Leaseless = ttl, true
	}
	t.Slack = 250*time.Millisecond + min(t.Lease, 5*time.Second)/10
	if s.entry.Needs == strategies.Etcd {
		t.Sweep = 600 * time.Millisecond
	}
	return t
}

func trial(name, steps string) experiment {
	return experiment{name: name, steps: script.Must(steps), leases: 1, bare: true}
}

// readClaims starts the first processes.
func (s *subject) readClaims(ctx context.Context) error {
	r, err := s.newRig(ctx, setup{ttl: s.usualTTL()})
	if err != nil {
		return err
	}
	began := time.Now()
	if err := r.staff(ctx); err != nil {
		r.close()
		return err
	}
	s.slow = time.Since(began) > slowStart && s.entry.Command != nil
	if s.lanes = make([]*rig, mostLanes); s.slow {
		s.lanes = s.lanes[:fewestLanes]
	}
	s.lanes[0], s.claims, s.traits = r, r.processes[0].Claims(), promise.Traits{}
	s.traits = s.traitsOf(r.processes[0].Locker, r.ttl)
	s.fixedLease = s.ownLease > 0 || s.entry.Command != nil && s.claims.LeaseMs != nil && !s.traits.Leaseless
	return nil
}

// discover finds out by trying what the lock does not claim. It tells whether a
// dead holder's lock outlived the lease that was asked for.
func (s *subject) discover(ctx context.Context) (outlived bool) {
	// Nobody asks before the lease is over: a flawed refusal might prolong it.
	silence := fmt.Sprintf("sleep:1.2 sleep:%v", s.traits.Sweep)
	trials := []experiment{
		trial("trying/death", "take:A kill:1 "+silence+" watch:X:1"),
		trial("trying/death-at-once", "take:A kill:1 sleep:0.4 probe:X"),
		trial("trying/reentry", "take:A take:A"),
		trial("trying/renewal", "take:A "+silence+" watch:X:0.6"),
		trial("trying/renewal-again", "take:A free:A take:A "+silence+" watch:X:0.6"),
	}
	onSQL := s.entry.Needs == strategies.MySQL || s.entry.Needs == strategies.Postgres
	if !onSQL {
		trials[1].steps = nil
	}
	for _, pause := range []string{"0ms", "70ms", "190ms", "330ms"} {
		e := trial("trying/handover", strings.ReplaceAll("take:X ask:A:1.5 sleep:P free:X await:A ask:X:1.5 sleep:P free:A await:X", "P", pause))
		e.leases = script.Roomy
		trials = append(trials, e)
	}
	o := s.runAll(ctx, jobsOf(trials))
	if slices.ContainsFunc(o, func(o outcome) bool { return o.err != nil || o.name == "" }) {
		return false
	}
	dead := keptOut(o[0].history)
	t := &s.traits
	t.Leaseless = t.Leaseless || onSQL && s.claims.LeaseMs == nil && keptOut(o[1].history) == 0
	t.Reentrant = claimed(s.claims.Reentrant, len(o[2].history.Calls) > 1 && !o[2].history.Calls[1].Release && o[2].history.Calls[1].Outcome == promise.Yes)
	alive := max(keptOut(o[3].history), keptOut(o[4].history))
	t.Renewed = !t.Leaseless && claimed(s.claims.Renewed, alive > 0 && (dead == 0 || alive > dead+t.Lease/4))
	t.Handover = usualHandover(o[5:])
	return dead > 0 && s.claims.LeaseMs == nil && s.ownLease == 0
}

func claimed(claim *bool, found bool) bool {
	if claim != nil {
		return *claim
	}
	return found
}

// keptOut is for how long after its last grant process 1 surely kept process 2 out.
func keptOut(h promise.History) (longest time.Duration) {
	var granted time.Duration
	for _, c := range h.Calls {
		switch {
		case c.Release:
		case c.Process == 1:
			granted = c.Answered
		case c.Outcome == promise.Yes:
			return longest
		default:
			longest = c.Sent - granted
		}
	}
	return longest
}

// usualHandover is the upper quartile of the times from a release to the waiter's grant.
func usualHandover(outcomes []outcome) time.Duration {
	var times []time.Duration
	for _, o := range outcomes {
		for i, c := range o.history.Calls {
			if next := o.history.Calls[i+1:]; c.Wait > 0 && c.Outcome == promise.Yes && len(next) > 0 && next[0].Release && next[0].Sent < c.Answered {
				times = append(times, c.Answered-next[0].Sent)
			}
		}
	}
	if times == nil {
		return 0
	}
	slices.Sort(times)
	return times[(len(times)-1)*3/4]
}

// timeOwnLease returns the lease of a lock that ignores the one asked for, and otherwise
// zero. A lease that grows with the one asked for is not the lock's own, but wrong.
func (s *subject) timeOwnLease(ctx context.Context) time.Duration {
	var found [2]time.Duration
	var timing sync.WaitGroup
	for i := range found {
		timing.Go(func() {
			r, err := s.newRig(ctx, setup{ttl: s.usualTTL() * time.Duration(i+1)})
			if err != nil {
				return
			}
			defer r.close()
			o, _ := r.run(ctx, trial("trying/own-lease", fmt.Sprintf("take:A kill:1 claim:X:%v claim:X:%[1]v", longestLease/2)))
			if last := slices.IndexFunc(o.history.Calls, func(c promise.Call) bool { return c.Process == 2 && c.Outcome == promise.Yes }); last > 0 {
				found[i] = o.history.Calls[last].Answered - o.history.Calls[0].Sent
			}
		})
	}
	timing.Wait()
	if shorter := min(found[0], found[1]); (found[0] - found[1]).Abs() < s.usualTTL()/2 {
		return shorter.Truncate(100 * time.Millisecond)
	}
	return 0
}
