// Package search is what both kinds of check do with their experiments. It runs them, tries again
// those that went amiss, repeats each violation before it believes it, and sums up what that
// shows of each promise. It knows nothing of locks or services.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/results"
)

const (
	// attempts is how often in a row an experiment is tried while it is missed or in doubt.
	attempts      = 3
	progressEvery = 5 * time.Second
)

// An Experiment is told from all others by its String.
type Experiment interface {
	fmt.Stringer
	// Promises are those that it is there to test.
	Promises() []string
}

// A Judgement is what one run of an experiment shows. The zero value says that all its promises held.
type Judgement struct {
	Violations []Violation
	// Untested are those of the experiment's promises that this run could not have shown to be broken.
	Untested []string
	// Missed means that the run never came to its point. It is tried again, and does not count.
	Missed bool
	// Doubt says what may have hidden a violation. The experiment is tried again, and if the
	// doubt stays, the Doubted promises are not called kept.
	Doubt   string
	Doubted []string
}

func (j Judgement) amiss() bool { return j.Missed || j.Doubt != "" }

// Untested is the kind of error that only leaves promises in doubt. Its text is the reason.
// Any other error ends the search.
type Untested string

func (u Untested) Error() string { return string(u) }

// Config is one kind of check, whose experiments are E and whose record of one run is R.
// The functions up to Note are needed, and the others may be nil.
type Config[E Experiment, R any] struct {
	// Promises are those to report on. Violations of the others are ignored.
	Promises []string
	// Play runs an experiment once. repeat is 0 at first, and counts from 1 while a violation is confirmed.
	// After an [Untested] error the experiment gets a second chance.
	Play  func(ctx context.Context, e E, repeat int) (R, error)
	Judge func(R) Judgement
	// Tell writes a finding down.
	Tell func(Finding[R]) results.Finding
	// Note tells the user how far the search is.
	Note func(text string)

	// Skip gives the reason to leave an experiment out, if there is one. The reason becomes a doubt
	// about the experiment's promises, which makes no difference to those that are broken.
	Skip func(E) string
	// Spread calls run with the index of each experiment, in as many lanes as it likes, and waits for all.
	// Without it there is one lane, and no function here is called while another runs.
	Spread func(experiments []E, run func(i int))
	// Sift chooses the violations that are worth reporting, best first. Without it, that is the first of each Key.
	Sift func([]Finding[R]) []Finding[R]
	// Partial means that the user picked the experiments, so a promise that none tests is not applicable.
	Partial bool
}

// A Search gathers what any number of calls of [Search.Run] show. Config's functions may call its methods.
type Search[E Experiment, R any] struct {
	Config[E, R]

	// confirming is held by the lane that repeats violations.
	confirming sync.Mutex

	mu sync.Mutex
	// trials has the last run of each experiment.
	trials   []trial[E, R]
	suspects []*suspect[E, R]
	failed   []E
	doubts   map[string]string
	// err is what ended the search.
	err           error
	done, planned int
	noted         time.Time
}

type trial[E, R any] struct {
	Judgement
	experiment E
	run        R
}

// New runs nothing yet.
func New[E Experiment, R any](config Config[E, R]) *Search[E, R] {
	return &Search[E, R]{Config: config, doubts: map[string]string{}, noted: time.Now()}
}

// Run runs a batch of experiments, and confirms what they find. It confirms the first violation of each
// Key at once, so that an interrupted search has its findings. Its error is the one that ended the search.
func (s *Search[E, R]) Run(ctx context.Context, experiments []E) error {
	var skipped int
	var why string
	s.spread(ctx, experiments, func(i int) {
		e := experiments[i]
		reason := s.skip(e)
		if reason != "" {
			s.Doubt(reason, e.Promises()...)
			s.locked(func() {
				skipped++
				why = reason
			})
			return
		}
		t, ok := s.attempt(ctx, e, 0)
		if !ok {
			return
		}
		s.record(t)
		if len(t.Violations) > 0 && s.confirming.TryLock() {
			defer s.confirming.Unlock()
			s.confirm(ctx, true)
		}
	})
	s.confirm(ctx, false)
	if skipped > 0 {
		s.Note(fmt.Sprintf("%d of %d experiments were left out: %s", skipped, len(experiments), why))
	}
	return s.ended(ctx)
}

// Try runs experiments that only find something out. They count for no promise.
func (s *Search[E, R]) Try(ctx context.Context, experiments []E) (runs []R) {
	s.spread(ctx, experiments, func(i int) {
		if s.skip(experiments[i]) != "" {
			return
		}
		if t, ok := s.attempt(ctx, experiments[i], 0); ok {
			s.locked(func() { runs = append(runs, t.run) })
		}
	})
	return runs
}

// Doubt keeps promises from being called kept. The first reason stands.
func (s *Search[E, R]) Doubt(reason string, promises ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range promises {
		s.doubts[name] = cmp.Or(s.doubts[name], reason)
	}
}

// Excuse turns an [Untested] error into a doubt, and returns any other.
func (s *Search[E, R]) Excuse(err error, promises ...string) error {
	if _, ok := errors.AsType[Untested](err); !ok {
		return err
	}
	s.Doubt(err.Error(), promises...)
	return nil
}

// Runs has the last run of each experiment so far, without the repeats.
func (s *Search[E, R]) Runs() (runs []R) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.trials {
		runs = append(runs, t.run)
	}
	return runs
}

// Failed are the experiments that could not be carried out.
func (s *Search[E, R]) Failed() []E {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.failed)
}

func (s *Search[E, R]) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Search[E, R]) ended(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(ctx.Err(), s.err)
}

func (s *Search[E, R]) skip(e E) string {
	if s.Skip == nil {
		return ""
	}
	return s.Skip(e)
}

// spread calls run for each experiment until the search has ended, and tells of the progress.
func (s *Search[E, R]) spread(ctx context.Context, experiments []E, run func(i int)) {
	s.locked(func() { s.planned += len(experiments) })
	step := func(i int) {
		if s.ended(ctx) != nil {
			return
		}
		run(i)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.done++
		if time.Since(s.noted) >= progressEvery {
			s.noted = time.Now()
			s.Note(fmt.Sprintf("%d of %d experiments and repeats so far", s.done, s.planned))
		}
	}
	if s.Spread != nil {
		s.Spread(experiments, step)
		return
	}
	for i := range experiments {
		step(i)
	}
}

// attempt tries an experiment again if it went amiss. What goes wrong once costs nothing but time.
func (s *Search[E, R]) attempt(ctx context.Context, e E, repeat int) (t trial[E, R], ok bool) {
	failedBefore := false
	for n := 1; ; n++ {
		run, err := s.Play(ctx, e, repeat)
		_, untested := errors.AsType[Untested](err)
		switch {
		case ctx.Err() != nil:
			return t, false
		case err == nil:
			t = trial[E, R]{s.Judge(run), e, run}
			if !t.amiss() || len(t.Violations) > 0 || n >= attempts {
				return t, true
			}
		case untested && !failedBefore:
			failedBefore = true
		default:
			err = s.Excuse(err, e.Promises()...)
			s.locked(func() {
				s.failed = append(s.failed, e)
				s.err = cmp.Or(s.err, err)
			})
			return t, false
		}
	}
}

func (s *Search[E, R]) record(t trial[E, R]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := t.experiment.String()
	s.trials = slices.DeleteFunc(s.trials, func(old trial[E, R]) bool { return old.experiment.String() == name })
	s.trials = append(s.trials, t)
	for _, v := range t.Violations {
		s.suspect(t, v)
	}
}
