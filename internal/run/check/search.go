package check

import (
	"context"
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
	// startTime is how long its first process took to start, and lanes how many experiments run at once.
	startTime time.Duration
	lanes     int
	// rehearsed has the requests that each rehearsal saw.
	rehearsed map[string][]string
	// shrunk names the random sequences that have been shrunk.
	shrunk []string

	mu       sync.Mutex
	quickest time.Duration
	rigs     []*rig
	warnings []string
	outcomes []outcome
	// findings showed again when they were repeated, and dismissed ones did not.
	findings, dismissed []finding
	// troubles are the experiments that could not be run to their end, twice.
	troubles []outcome
}

// mostTroubles is after how many failures of an adapter under faults the search ends.
const mostTroubles = 12

func (s *subject) noteTrouble(o outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.troubles = append(s.troubles, o)
}

func (s *subject) noteOutcome(o outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outcomes = slices.DeleteFunc(s.outcomes, func(old outcome) bool { return old.name == o.name }); !o.missed || o.Violations != nil {
		s.outcomes = append(s.outcomes, o)
	}
}

func (s *subject) warn(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, text)
}

// givenUp ends the search of a lock that is unusable, or whose adapter fails often or without any fault.
func (s *subject) givenUp() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.findings, finding.unusable) || len(s.troubles) >= mostTroubles || slices.ContainsFunc(s.troubles, func(o outcome) bool {
		return o.unjudged || !o.strikesServer() && !o.uses("snare") && !o.uses(processFaults...)
	})
}

// check returns the subject that has the answer: a new one, if this one turns out
// to have a lease of its own. Timing that can take a minute, so the search goes on meanwhile.
func (s *subject) check(ctx context.Context) *subject {
	defer s.closeRigs()
	if err := s.readClaims(ctx); err != nil {
		s.noteTrouble(outcome{err: err})
		return s
	}
	if !s.discover(ctx) {
		s.search(ctx)
		return s
	}
	s.progress.note(`a dead holder's lock outlived its lease, so the real lease is being timed, for up to a minute. A "lease_ms" in the ready line saves this wait.`)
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
	s.closeRigs()
	again := s.newSubject(s.entry, s.server, s.progress)
	again.ownLease = lease
	again.warn(fmt.Sprintf(`The lock's lease is %v whatever ttl_ms says, so it was checked against that lease. Claim "lease_ms" in the ready line to save timing it.`, lease))
	return again.check(ctx)
}

func (s *subject) search(ctx context.Context) {
	began := time.Now()
	if s.Experiment != "" {
		e, _ := experimentNamed(s.Experiment) // it was checked with the flags
		s.examine(ctx, []experiment{e})
		return
	}
	if s.traits.Lease > 4*s.usualTTL() {
		s.progress.note(fmt.Sprintf("with a lease of %v this takes about %v. A lock that uses ttl_ms is checked much faster.", s.traits.Lease, 30*s.traits.Lease))
	}
	all, sent := scenes(), false
	for _, p := range points() {
		requests := s.rehearsed[p.rehearsal().name]
		all, sent = append(all, p.strikes(worthStriking(requests))...), sent || requests != nil
	}
	if s.entry.Needs != strategies.NoServer && !sent && !s.givenUp() && ctx.Err() == nil {
		s.noteTrouble(outcome{err: fmt.Errorf("the lock sent nothing to the %s that lockbench gave it, so no fault can reach it; "+
			"connect to the address in the environment, and name the server with --exec NAME:SERVER=COMMAND", s.entry.Needs)})
	}
	draw := s.randomSequences()
	if s.startTime < slowStart || s.entry.Command == nil {
		all = append(all, draw(firstSequences)...)
	}
	s.examine(ctx, slices.DeleteFunc(slices.Clone(all), func(e experiment) bool { return e.theme != loneWaiter }))
	s.examine(ctx, slices.DeleteFunc(all, func(e experiment) bool { return e.theme == loneWaiter }))
	for time.Since(began) < s.Duration && !s.givenUp() && ctx.Err() == nil {
		s.examine(ctx, draw(s.lanes))
	}
}

// examine runs experiments, and confirms what they find. It confirms the first symptom of each
// kind at once, so that an interrupted check has its findings.
func (s *subject) examine(ctx context.Context, experiments []experiment) {
	suspicious := make(chan struct{}, 1)
	var confirming sync.WaitGroup
	confirming.Go(func() {
		for range suspicious {
			s.confirm(ctx, 1)
		}
	})
	note := func(o outcome) {
		if s.noteOutcome(o); o.Violations != nil {
			select {
			case suspicious <- struct{}{}:
			default:
			}
		}
	}
	s.runAll(ctx, experiments, note)
	// The search's own load is gone now, so those that the machine stalled have a better chance,
	// unless they are so many that they would be the same load again.
	var stalled []experiment
	for _, o := range s.outcomes {
		if o.doubtful() {
			stalled = append(stalled, o.experiment)
		}
	}
	if len(stalled) <= s.lanes {
		s.runAll(ctx, stalled, note)
	}
	close(suspicious)
	confirming.Wait()
	s.confirm(ctx, mostAlike)
	s.shrinkFindings(ctx)
}

// doubtful tells whether a stall may have hidden what the experiment was there to show.
func (o outcome) doubtful() bool { return o.Stalled && o.moves == nil && o.Violations == nil }
