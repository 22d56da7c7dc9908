package check

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
)

func (s *subject) setupOf(e experiment) setup {
	leases := e.leases
	if s.fixedLease {
		leases = 1
	}
	return setup{time.Duration(leases * float64(s.usualTTL())).Round(time.Millisecond), e.uses(serverFaults...)}
}

// spread runs experiments side by side. Each setup gets lanes in proportion to its work, so
// that all end together and no process has to be started again for another lease.
func (s *subject) spread(experiments []experiment, run func(i int)) {
	queues := map[setup][]int{}
	work := map[setup]time.Duration{}
	var total time.Duration
	for i, e := range experiments {
		needs := s.setupOf(e)
		queues[needs] = append(queues[needs], i)
		work[needs] += e.length(s.traits)
		total += e.length(s.traits)
	}
	// A lane is worth its process only if it has work for longer than that takes to start.
	workPerLane := max(total/time.Duration(s.lanes), 3*s.startTime)
	var running sync.WaitGroup
	for needs, queue := range queues {
		slices.SortStableFunc(queue, func(a, b int) int {
			return cmp.Compare(s.urgency(experiments[b]), s.urgency(experiments[a]))
		})
		lanes := make(chan struct{}, work[needs]/workPerLane+1)
		running.Go(func() {
			for _, i := range queue {
				lanes <- struct{}{}
				running.Go(func() {
					run(i)
					<-lanes
				})
			}
		})
	}
	running.Wait()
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

// length is a rough guess at how long an experiment takes, with its ending.
func (e experiment) length(t promise.Traits) time.Duration {
	outlasting := t.Lease / 2
	if t.Renewed {
		outlasting = t.Lease * 3 / 2
	}
	total := t.Lease + outlasting
	for _, step := range e.allSteps() {
		switch step.Verb {
		case "sleep", "bear", "watch":
			total += step.Time(t.Lease)
		case "outlast":
			total += outlasting
		case "ask", "visit":
			total += 100 * time.Millisecond
		case "lapse", "claim", "recover", "heal", "snare":
			total += t.Lease * 2 / 3
		}
	}
	return total
}
