package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/worker/execlock"
)

// attempts is how often in a row an experiment is tried while the machine stalls it.
const attempts = 3

func (s *subject) setupOf(e experiment) setup {
	leases := e.leases
	if s.fixedLease {
		leases = 1
	}
	return setup{time.Duration(leases * float64(s.usualTTL())).Round(time.Millisecond), e.strikesServer()}
}

// runAll runs the experiments that apply side by side, and calls done with each outcome, from
// any goroutine. Each setup gets lanes in proportion to its work, so that all end together and
// no process has to be started again for another lease.
func (s *subject) runAll(ctx context.Context, experiments []experiment, done func(outcome)) {
	experiments = slices.DeleteFunc(slices.Clone(experiments), func(e experiment) bool { return !s.applies(e) })
	s.progress.plan(len(experiments))
	slices.SortStableFunc(experiments, func(a, b experiment) int { return cmp.Compare(s.urgency(b), s.urgency(a)) })
	queues, work, total := map[setup]chan experiment{}, map[setup]time.Duration{}, time.Duration(0)
	for _, e := range experiments {
		needs, length := s.setupOf(e), e.length(s.traits)
		if queues[needs] == nil {
			queues[needs] = make(chan experiment, len(experiments))
		}
		queues[needs] <- e
		work[needs], total = work[needs]+length, total+length
	}
	// A lane is worth its process only if it has work for longer than that takes to start.
	workPerLane := max(total/time.Duration(s.lanes), 3*s.startTime)
	var running sync.WaitGroup
	for needs, queue := range queues {
		close(queue)
		for range min(len(queue), int(work[needs]/workPerLane)+1) {
			running.Go(func() {
				for e := range queue {
					// A repeat is run even after the search has been given up: a proven violation stays.
					if e.repeat || !s.givenUp() {
						s.runUntilValid(ctx, e, done)
					}
					s.progress.step()
				}
			})
		}
	}
	running.Wait()
}

// outcomesOf is runAll for a caller that needs all outcomes at once, in no particular order.
func (s *subject) outcomesOf(ctx context.Context, experiments []experiment) (outcomes []outcome) {
	var mu sync.Mutex
	s.runAll(ctx, experiments, func(o outcome) {
		mu.Lock()
		defer mu.Unlock()
		outcomes = append(outcomes, o)
	})
	return outcomes
}

// urgency lets the plain experiments go first, since what they find explains much of the rest,
// and then the longest. Those that kill a process go last, when it is no longer needed.
func (s *subject) urgency(e experiment) time.Duration {
	length := e.length(s.traits)
	switch {
	case e.plain:
		return time.Hour + length
	case e.uses("kill"):
		return length - time.Hour
	}
	return length
}

// runUntilValid tries an experiment again if it went wrong. What goes wrong once costs nothing but time.
func (s *subject) runUntilValid(ctx context.Context, e experiment, done func(outcome)) {
	var o outcome
	// A process that hung or died gets a second chance, and so does a poll that did not come again.
	for attempt, mishaps := 1, 0; ctx.Err() == nil; attempt++ {
		if o = s.run(ctx, e); o.err != nil || o.hung != "" || o.missed {
			mishaps++
		} else if !o.Stalled {
			break
		}
		if o.Violations != nil || attempt >= attempts && o.err == nil || mishaps == 2 {
			break
		}
	}
	switch ttl := s.setupOf(e).ttl; {
	case ctx.Err() != nil:
	case ttl%time.Second != 0 && errors.Is(o.err, execlock.ErrAnswered):
		// To refuse a lease outright misleads nobody.
		s.warn(fmt.Sprintf("The lock does not accept a lease of %v, so the experiment %s was left out: %v", ttl, e.name, o.err))
	case o.err != nil:
		s.noteTrouble(o)
	default:
		done(o)
	}
}
