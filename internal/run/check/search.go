package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/strategies"
)

// A subject is one lock under check.
type subject struct {
	*Check
	entry    catalog.Entry
	server   *servers.Service
	starts   *semaphore.Weighted
	progress *progress
	// ownLease is a lease that was neither asked for nor claimed, but timed.
	ownLease time.Duration

	claims execlock.Claims
	traits promise.Traits
	// fixedLease means that asking for another lease makes no difference.
	fixedLease bool
	// slow means that its processes take long to start.
	slow  bool
	lanes []*rig

	outcomes []outcome
	// unsettled are the suspects that their repeats neither confirmed nor cleared.
	unsettled []finding

	mu       sync.Mutex
	warnings []string
	findings []finding
	// troubles are the experiments that could not be run to their end.
	troubles []outcome
}

// mostTroubles is after how many failures of an adapter under faults the search ends.
const mostTroubles = 12

func (s *subject) noteTrouble(o outcome) {
	if o.err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.troubles = append(s.troubles, o)
	}
}

func (s *subject) warn(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, text)
}

// givenUp ends the search of an adapter that fails often, or without any fault.
func (s *subject) givenUp() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.troubles) >= mostTroubles || slices.ContainsFunc(s.troubles, func(o outcome) bool {
		return errors.Is(o.err, context.Canceled) ||
			!o.strikesServer() && !o.uses("snare", "cut", "pause", "reset", "sever", "refuse", "lapse")
	})
}

// check returns the subject that has the answer: a new one, if this one turns out
// to have a lease of its own. Timing that can take a minute, so the search goes on meanwhile.
func (s *subject) check(ctx context.Context) *subject {
	defer s.closeLanes()
	if err := s.readClaims(ctx); err != nil {
		s.noteTrouble(outcome{err: err})
		return s
	}
	if !s.discover(ctx) {
		s.search(ctx)
		return s
	}
	s.progress.note(`a dead holder's lock outlived its lease; timing it, for up to a minute (a "lease_ms" in the ready line saves this)`)
	searching, stop := context.WithCancel(ctx)
	defer stop()
	timed := make(chan time.Duration)
	go func() {
		lease := s.timeOwnLease(ctx)
		if lease > 0 {
			stop()
		}
		timed <- lease
	}()
	s.search(searching)
	lease := <-timed
	if lease == 0 {
		return s
	}
	s.closeLanes()
	again := s.newSubject(s.entry, s.server, s.progress)
	again.ownLease = lease
	again.warnings = []string{fmt.Sprintf(`its lease is %v whatever ttl_ms says, so it was held to that; claim "lease_ms" in the ready line to save timing it`, lease)}
	return again.check(ctx)
}

func (s *subject) search(ctx context.Context) {
	began := time.Now()
	if s.Experiment != "" {
		e, _ := experimentNamed(s.Experiment) // it was checked with the flags
		s.examine(ctx, e)
		return
	}
	if s.traits.Lease > 4*s.usualTTL() {
		s.progress.note(fmt.Sprintf("with a lease of %v this takes about %v; a lock that uses ttl_ms is checked in a minute", s.traits.Lease, 80*s.traits.Lease))
	}
	// The plainest experiments come first, since what they find explains much of the rest.
	var first, rest []experiment
	for _, e := range scenes() {
		if e.plain {
			first = append(first, e)
		} else {
			rest = append(rest, e)
		}
	}
	for _, p := range points {
		first = append(first, p.rehearsal())
	}
	rehearsed := s.examine(ctx, first...)
	if _, found := s.unusable(); found {
		return
	}
	for _, p := range points {
		if i := slices.IndexFunc(rehearsed, func(o outcome) bool { return o.name == p.rehearsal().name }); i >= 0 {
			rest = append(rest, p.strikes(worthStriking(rehearsed[i].requests))...)
		}
	}
	if s.entry.Needs != strategies.NoServer && !s.givenUp() && !slices.ContainsFunc(rehearsed, func(o outcome) bool { return o.requests != nil }) {
		s.noteTrouble(outcome{err: fmt.Errorf("it sent nothing to the %s that lockbench gave it, so no fault can reach it; "+
			"connect to the address in the environment, and name the server with --exec NAME:SERVER=COMMAND", s.entry.Needs)})
	}
	s.examine(ctx, rest...)
	s.roam(ctx, began)
}

// examine runs those experiments that apply, and confirms what they find.
func (s *subject) examine(ctx context.Context, experiments ...experiment) []outcome {
	experiments = slices.DeleteFunc(experiments, func(e experiment) bool { return !s.applies(e) })
	outcomes := s.runAll(ctx, jobsOf(experiments))
	s.outcomes = append(s.outcomes, outcomes...)
	s.confirm(ctx, s.suspects(slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return !o.plain })))
	s.confirm(ctx, s.suspects(slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.plain })))
	return outcomes
}
