package search

import (
	"context"
	"slices"
)

const (
	repeats = 3
	// mostInVain is how many violations of one Key and Theme are repeated in vain before the rest are let go.
	mostInVain = 3
)

// A Violation is something that a run showed, and that breaks promises if it shows again.
type Violation struct {
	Promises []string
	// Key is the same for violations that say the same, and differs for all others. A repeat must show it again.
	Key      string
	Evidence string
	// Timed means that a slow machine could also be the cause, so that two repeats must show it.
	Timed bool
	// Theme, if set, groups the violations of a Key that are likely to have one cause.
	Theme string
}

func (v Violation) breaks(promise string) bool { return slices.Contains(v.Promises, promise) }

func (v Violation) breaksAny(promises []string) bool { return slices.ContainsFunc(promises, v.breaks) }

// A Finding is a violation, with the last run that showed it.
type Finding[R any] struct {
	Violation
	Experiment string
	Run        R
	// ByChance means that a repeat went as planned, and did not show it.
	ByChance bool
	// number is its place among the suspects.
	number int
}

type suspect[E, R any] struct {
	Finding[R]
	experiment E
	// shown and cleared count its repeats. One that went amiss clears nothing.
	shown, cleared int
	repeated       bool
	// needsRepeat means that its run went amiss, so that only a repeat can show that the experiment is passed.
	needsRepeat bool
}

func (f *suspect[E, R]) confirmed() bool { return f.shown > 1 || f.shown == 1 && !f.Timed }

func (f *suspect[E, R]) inVain() bool { return f.repeated && !f.confirmed() }

// Findings are the confirmed violations that are worth reporting.
func (s *Search[E, R]) Findings() []Finding[R] { return s.sifted((*suspect[E, R]).confirmed) }

// Found tells whether a violation with this key has been confirmed.
func (s *Search[E, R]) Found(key string) bool {
	return slices.ContainsFunc(s.Findings(), func(f Finding[R]) bool { return f.Key == key })
}

func (s *Search[E, R]) sifted(keep func(*suspect[E, R]) bool) (all []Finding[R]) {
	s.locked(func() {
		for _, f := range s.suspects {
			if keep(f) {
				all = append(all, f.Finding)
			}
		}
	})
	if s.Sift != nil {
		return s.Sift(all)
	}
	return firstOfEachKey(all)
}

func firstOfEachKey[R any](all []Finding[R]) (first []Finding[R]) {
	for _, f := range all {
		if !slices.ContainsFunc(first, func(other Finding[R]) bool { return other.Key == f.Key }) {
			first = append(first, f)
		}
	}
	return first
}

// open are the suspects that would be findings if they showed again.
func (s *Search[E, R]) open(firstOnly bool) (open []*suspect[E, R]) {
	candidates := s.sifted(func(f *suspect[E, R]) bool { return f.confirmed() || !f.repeated && !s.letGo(f) })
	if firstOnly {
		candidates = firstOfEachKey(slices.Concat(s.Findings(), candidates))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, candidate := range candidates {
		f := s.suspects[candidate.number]
		if !f.confirmed() {
			open = append(open, f)
		}
	}
	return open
}

func (s *Search[E, R]) letGo(f *suspect[E, R]) bool {
	inVain := 0
	for _, other := range s.suspects {
		if other.inVain() && other.Key == f.Key && other.Theme == f.Theme {
			inVain++
		}
	}
	return f.Theme != "" && !f.needsRepeat && inVain >= mostInVain
}

// confirm repeats suspects until none is open.
func (s *Search[E, R]) confirm(ctx context.Context, firstOnly bool) {
	for s.ended(ctx) == nil {
		open := s.open(firstOnly)
		if len(open) == 0 {
			return
		}
		s.repeat(ctx, open)
	}
}

func (s *Search[E, R]) repeat(ctx context.Context, open []*suspect[E, R]) {
	var again []E
	shownBy := map[string][]*suspect[E, R]{}
	for _, f := range open {
		if shownBy[f.Experiment] == nil {
			again = append(again, slices.Repeat([]E{f.experiment}, repeats)...)
		}
		shownBy[f.Experiment] = append(shownBy[f.Experiment], f)
	}
	unconfirmed := func(f *suspect[E, R]) bool { return !f.confirmed() }
	s.spread(ctx, again, func(i int) {
		suspects := shownBy[again[i].String()]
		// With one lane, each repeat costs the user time.
		if s.Spread == nil && !slices.ContainsFunc(suspects, unconfirmed) {
			return
		}
		if t, ok := s.attempt(ctx, again[i], 1+i%repeats); ok {
			s.weigh(t, suspects)
		}
	})
	finished := s.ended(ctx) == nil
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range open {
		f.repeated = finished
	}
}

// weigh counts a repeat for or against each suspect of its experiment. One bug can show in several ways,
// so another violation of the same promise clears nothing, and becomes a suspect itself.
func (s *Search[E, R]) weigh(t trial[E, R], suspects []*suspect[E, R]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range suspects {
		i := slices.IndexFunc(t.Violations, func(v Violation) bool { return v.Key == f.Key })
		if i >= 0 {
			f.shown++
			f.Run = t.run
			f.Evidence = t.Violations[i].Evidence
		} else if !t.amiss() {
			f.ByChance = true
			if !slices.ContainsFunc(t.Violations, func(v Violation) bool { return v.breaksAny(f.Promises) }) {
				f.cleared++
			}
		}
	}
	for _, v := range t.Violations {
		known := func(f *suspect[E, R]) bool { return f.Experiment == t.experiment.String() && f.Key == v.Key }
		if !slices.ContainsFunc(s.suspects, known) {
			s.suspect(t, v)
		}
	}
}

func (s *Search[E, R]) suspect(t trial[E, R], v Violation) {
	if v.breaksAny(s.Promises) {
		f := Finding[R]{Violation: v, Experiment: t.experiment.String(), Run: t.run, number: len(s.suspects)}
		s.suspects = append(s.suspects, &suspect[E, R]{Finding: f, experiment: t.experiment, needsRepeat: t.amiss()})
	}
}
