package audit

import "cmp"

// A series counts events of one kind over a sale, in short steps.
type series struct {
	start, step int64
	steps       []step
}

// A step has its first and last event, so that silences are timed exactly.
type step struct {
	count       int
	first, last int64
}

func (s *series) index(at int64) int64 { return max(0, (at-s.start)/s.step) }

func (s *series) add(at int64) {
	for int64(len(s.steps)) <= s.index(at) {
		s.steps = append(s.steps, step{})
	}
	in := &s.steps[s.index(at)]
	in.count++
	in.first = cmp.Or(in.first, at)
	in.last = at
}

// between returns the steps from the one that has `from` up to the one that has `to`.
func (s *series) between(from, to int64) []step {
	end := min(s.index(to), int64(len(s.steps)))
	return s.steps[min(s.index(from), end):end]
}

func (s *series) count(from, to int64) (n float64) {
	for _, in := range s.between(from, to) {
		n += float64(in.count)
	}
	return n
}

// perSecond is the rate of the events.
func (s *series) perSecond(from, to int64) float64 {
	return s.count(from, to) * 1e9 / float64(max(1, s.index(to)-s.index(from))*s.step)
}

// silence is the longest time without an event that starts between two times.
func (s *series) silence(from, until, end int64) (longest int64) {
	last := from
	for _, in := range s.between(from, end+s.step) {
		if last >= until {
			return longest
		}
		if in.last > last {
			longest = max(longest, in.first-last)
			last = in.last
		}
	}
	if last < until {
		longest = max(longest, end-last)
	}
	return longest
}
