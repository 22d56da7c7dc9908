package check

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/strategies"
)

// A subject is one lock under check.
type subject struct {
	*Check
	catalog.Entry
	server   *servers.Service
	starts   *semaphore.Weighted
	search   *search.Search[experiment, outcome]
	warnings []string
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
}

func (c *Check) newSubject(entry catalog.Entry, server *servers.Service) *subject {
	s := &subject{
		Check: c, Entry: entry, server: server,
		rehearsed: map[string][]string{}, starts: semaphore.NewWeighted(int64(2 * runtime.NumCPU())),
	}
	s.search = search.New(search.Config[experiment, outcome]{
		Promises: c.Promises,
		Partial:  c.Experiment != "",
		Play:     s.play,
		Judge:    s.judge,
		Tell:     s.tell,
		Note:     s.note,
		Skip:     func(experiment) string { return s.reasonToGiveUp() },
		Spread:   s.spread,
		Sift:     sift,
	})
	return s
}

func (s *subject) note(text string) { s.Note(s.Name + ": " + text) }

// mostFailures is after how many failures of an adapter under faults the search ends.
const mostFailures = 12

// reasonToGiveUp ends the search of a lock that is unusable, or whose adapter fails often or without any fault.
func (s *subject) reasonToGiveUp() string {
	for _, f := range s.search.Findings() {
		if unusable(f) {
			return "nothing else can be judged " + whileBroken(f)
		}
	}
	failed := s.search.Failed()
	if len(failed) >= mostFailures || slices.ContainsFunc(failed, experiment.harmless) {
		return "the lock's processes keep failing"
	}
	return ""
}

// check returns the subject that has the answer: a new one, if this one turns out
// to have a lease of its own. Timing that can take a minute, so the search goes on meanwhile.
func (s *subject) check(ctx context.Context) *subject {
	defer s.closeRigs()
	if err := s.readClaims(ctx); err != nil {
		s.search.Doubt(err.Error(), s.Promises...)
		return s
	}
	if !s.discover(ctx) {
		s.examineAll(ctx)
		return s
	}
	s.note("a dead holder's lock outlived its lease, so the real lease is being timed, for up to a minute. " +
		`A "lease_ms" in the ready line saves this wait.`)
	searching, stop := context.WithCancel(ctx)
	defer stop()
	again := s.newSubject(s.Entry, s.server)
	var timing sync.WaitGroup
	timing.Go(func() {
		again.ownLease = s.timeOwnLease(ctx)
		if again.ownLease > 0 {
			stop()
		}
	})
	s.examineAll(searching)
	timing.Wait()
	if again.ownLease == 0 {
		return s
	}
	s.closeRigs()
	again.warnings = []string{fmt.Sprintf("The lock's lease is %v whatever ttl_ms says, so it was checked against "+
		`that lease. Claim "lease_ms" in the ready line to save timing it.`, again.ownLease)}
	return again.check(ctx)
}

func (s *subject) examineAll(ctx context.Context) {
	began := time.Now()
	if s.Experiment != "" {
		e, _ := experimentNamed(s.Experiment) // it was checked with the flags
		s.examine(ctx, []experiment{e})
		return
	}
	if s.traits.Lease > 4*s.usualTTL() {
		s.note(fmt.Sprintf("with a lease of %v this takes about %v. A lock that uses ttl_ms is checked much faster.",
			s.traits.Lease, 30*s.traits.Lease))
	}
	var strikes []experiment
	for _, p := range points() {
		strikes = append(strikes, p.strikes(worthStriking(s.rehearsed[p.name]))...)
	}
	if s.Needs != strategies.NoServer && strikes == nil && ctx.Err() == nil {
		s.search.Doubt(fmt.Sprintf("the lock sent nothing to the %s that lockbench gave it, so no fault can reach it; "+
			"connect to the address in the environment, and name the server with --exec NAME:SERVER=COMMAND",
			s.Needs), s.Promises...)
		return
	}
	all := append(scenes(), strikes...)
	draw := s.randomSequences()
	if s.startTime < slowStart || s.Command == nil {
		all = append(all, draw(firstSequences)...)
	}
	s.examine(ctx, inEachForm(modes, loneWaiters, loneWaiter))
	s.examine(ctx, all)
	for time.Since(began) < s.Duration && s.reasonToGiveUp() == "" && ctx.Err() == nil {
		s.examine(ctx, draw(s.lanes))
	}
}

// examine runs those of the experiments that apply. Only the context can end the search, so its error is not needed.
func (s *subject) examine(ctx context.Context, experiments []experiment) {
	_ = s.search.Run(ctx, slices.DeleteFunc(experiments, s.spared))
	// The search's own load is gone now, so those that the machine stalled have a better chance,
	// unless they are so many that they would be the same load again.
	var stalled []experiment
	for _, o := range s.search.Runs() {
		if o.doubtful() {
			stalled = append(stalled, o.experiment)
		}
	}
	if len(stalled) <= s.lanes {
		_ = s.search.Run(ctx, stalled)
	}
	s.shrinkFindings(ctx)
}

// play runs an experiment for the search.
func (s *subject) play(ctx context.Context, e experiment, repeat int) (outcome, error) {
	e.repeat = repeat > 0
	e.fresh = repeat == 1 || repeat == 2 && s.startTime < slowStart
	o := s.run(ctx, e)
	ttl := s.setupOf(e).ttl
	switch {
	case o.err == nil:
	case ttl%time.Second != 0 && errors.Is(o.err, execlock.ErrAnswered):
		// To refuse a lease outright misleads nobody.
		o.missed = true
		o.leftOut = fmt.Sprintf("The lock does not accept a lease of %v, so the experiment %s was left out: %v",
			ttl, e, o.err)
	case e.unjudged:
		return o, search.Untested(o.err.Error())
	default:
		return o, search.Untested(fmt.Sprintf("the experiment %s failed twice: %v", e, o.err))
	}
	return o, nil
}
