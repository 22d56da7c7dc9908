package audit

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// A Merger puts several streams of events, each in order, into one order. It
// keeps only what some stream may yet precede, so its memory stays flat.
type Merger struct{ streams []*Stream }

// A Stream is the events of one worker, of one server, or of the faults. Any goroutine may add to it.
type Stream struct {
	mu        sync.Mutex
	added     []Event
	watermark int64
	// events are those that Drain has taken over, and not yet passed on.
	events []Event
}

// Ended is the watermark of a stream that has no more to say.
const Ended = math.MaxInt64

// Grow adds a stream.
func (m *Merger) Grow() *Stream {
	s := &Stream{}
	m.streams = append(m.streams, s)
	return s
}

// Add appends events. The watermark promises that no later event is earlier.
func (s *Stream) Add(events []Event, watermark int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added = append(s.added, events...)
	s.watermark = max(s.watermark, watermark)
}

// Drain passes on, in order, every event up to the lowest watermark, and returns that.
func (m *Merger) Drain(observe func(Event)) int64 {
	var safe int64 = Ended
	for _, s := range m.streams {
		s.mu.Lock()
		s.events = append(s.events, s.added...)
		s.added = s.added[:0]
		safe = min(safe, s.watermark)
		s.mu.Unlock()
	}
	var ready []*Stream // the one with the earliest event comes last
	enqueue := func(s *Stream) {
		if len(s.events) > 0 && s.events[0].At <= safe {
			place, _ := slices.BinarySearchFunc(ready, s, latestFirst)
			ready = slices.Insert(ready, place, s)
		}
	}
	for _, s := range m.streams {
		enqueue(s)
	}
	for len(ready) > 0 {
		s := ready[len(ready)-1]
		ready = ready[:len(ready)-1]
		observe(s.events[0])
		s.events = s.events[1:]
		enqueue(s)
	}
	return safe
}

func latestFirst(x, y *Stream) int { return cmp.Compare(y.events[0].At, x.events[0].At) }
