package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/worker/execlock"
)

// attempts is how often an experiment is tried that the machine stalled, or whose request never came.
const attempts = 4

// A job is an experiment that waits for a lane.
type job struct {
	experiment
	// fresh asks for processes that have served no other.
	fresh bool
	// repeat is run even after the search has been given up: a proven violation stays.
	repeat bool
}

func jobsOf(experiments []experiment) (jobs []job) {
	for _, e := range experiments {
		jobs = append(jobs, job{experiment: e})
	}
	return jobs
}

func (s *subject) setupOf(e experiment) setup {
	leases := e.leases
	if s.fixedLease {
		leases = 1
	}
	return setup{time.Duration(leases * float64(s.usualTTL())).Round(time.Millisecond), e.strikesServer()}
}

// runAll runs jobs side by side, one in each lane, and returns their outcomes in order.
// A lane keeps its rig for as long as there is work for it, since a process may take
// seconds to start.
func (s *subject) runAll(ctx context.Context, jobs []job) []outcome {
	outcomes := make([]outcome, len(jobs))
	waiting := map[setup][]int{}
	for i, j := range jobs {
		waiting[s.setupOf(j.experiment)] = append(waiting[s.setupOf(j.experiment)], i)
	}
	for _, queue := range waiting {
		slices.SortStableFunc(queue, func(a, b int) int { return jobs[b].weight() - jobs[a].weight() })
	}
	var mu sync.Mutex
	working := map[setup]int{}
	// next prefers the lane's own setup, and then the one with the most work for each lane.
	next := func(r *rig, onlyOwn bool) (int, bool) {
		mu.Lock()
		defer mu.Unlock()
		var best setup
		if r != nil && len(waiting[r.setup]) > 0 {
			best = r.setup
		} else if !onlyOwn {
			share := func(of setup) float64 { return float64(len(waiting[of])) / (float64(working[of]) + 0.01) }
			for candidate := range waiting {
				if share(candidate) > share(best) {
					best = candidate
				}
			}
		}
		if len(waiting[best]) == 0 || ctx.Err() != nil || s.givenUp() && !jobs[waiting[best][0]].repeat {
			return 0, false
		}
		i := waiting[best][0]
		waiting[best] = waiting[best][1:]
		working[best]++
		return i, true
	}
	s.progress.plan(len(jobs))
	var running sync.WaitGroup
	busy := make([]bool, len(s.lanes))
	for _, onlyOwn := range []bool{true, false} {
		for lane := range s.lanes {
			if busy[lane] {
				continue
			}
			i, found := next(s.lanes[lane], onlyOwn)
			busy[lane] = found
			if !found {
				continue
			}
			running.Go(func() {
				for ; found; i, found = next(s.lanes[lane], false) {
					outcomes[i] = s.runIn(ctx, &s.lanes[lane], jobs[i])
					mu.Lock()
					working[s.setupOf(jobs[i].experiment)]--
					mu.Unlock()
					s.progress.step()
				}
			})
		}
	}
	running.Wait()
	return outcomes
}

// weight lets the experiments that take longest go first.
func (e experiment) weight() int {
	if e.uses("bear") || len(e.steps) > 100 {
		return 1
	}
	return 0
}

func (s *subject) runIn(ctx context.Context, lane **rig, j job) (o outcome) {
	needs := s.setupOf(j.experiment)
	for attempt := 1; ; attempt++ {
		if r := *lane; r == nil || r.setup != needs || j.fresh && r.keysUsed > 0 {
			r.close()
			var err error
			if *lane, err = s.newRig(ctx, needs); err != nil {
				o = outcome{experiment: j.experiment, err: err}
				break
			}
		}
		var fit bool
		if o, fit = (*lane).run(ctx, j.experiment); !fit {
			(*lane).close()
			*lane = nil
		}
		// A poll may well not come again, so it is looked for only twice.
		if o.err != nil || o.Violations != nil || attempt == attempts || !o.Stalled && (!o.missed || attempt > 1) {
			break
		}
	}
	if ctx.Err() != nil {
		o.err = ctx.Err()
	} else if needs.ttl%time.Second != 0 && errors.Is(o.err, execlock.ErrAnswered) {
		// To refuse a lease outright misleads nobody.
		s.warn(fmt.Sprintf("it takes no lease of %v, so %s was left out: %v", needs.ttl, j.name, o.err))
		return outcome{}
	}
	s.noteTrouble(o)
	return o
}

func (s *subject) closeLanes() {
	var closing sync.WaitGroup
	for i, r := range s.lanes {
		closing.Go(r.close)
		s.lanes[i] = nil
	}
	closing.Wait()
}
