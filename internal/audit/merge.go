package audit

import (
	"container/heap"
	"math"
)

// A Merger puts several streams of events, each in order, into one order. It
// keeps only what some stream may yet precede, so its memory stays flat.
type Merger struct {
	streams []*stream
	ready   streamHeap
}

type stream struct {
	events    []Event
	next      int
	watermark int64
}

// Ended is the watermark of a stream that has no more to say.
const Ended = math.MaxInt64

// Grow adds a stream, and returns its index.
func (m *Merger) Grow() int {
	m.streams = append(m.streams, &stream{watermark: math.MinInt64})
	return len(m.streams) - 1
}

// Add appends to a stream. The watermark promises that none of its later events
// is earlier.
func (m *Merger) Add(index int, events []Event, watermark int64) {
	s := m.streams[index]
	if s.next > len(s.events)/2 {
		s.events, s.next = s.events[:copy(s.events, s.events[s.next:])], 0
	}
	s.events = append(s.events, events...)
	s.watermark = max(s.watermark, watermark)
}

// Drain passes on, in order, every event up to the lowest watermark, and
// returns that.
func (m *Merger) Drain(observe func(Event)) int64 {
	var safe int64 = Ended
	for _, s := range m.streams {
		safe = min(safe, s.watermark)
	}
	for _, s := range m.streams {
		if s.has(safe) {
			m.ready = append(m.ready, s)
		}
	}
	heap.Init(&m.ready)
	for len(m.ready) > 0 {
		s := m.ready[0]
		observe(s.events[s.next])
		if s.next++; s.has(safe) {
			heap.Fix(&m.ready, 0)
		} else {
			heap.Pop(&m.ready)
		}
	}
	return safe
}

func (s *stream) has(until int64) bool { return s.next < len(s.events) && s.events[s.next].At <= until }

type streamHeap []*stream

func (h streamHeap) Len() int           { return len(h) }
func (h streamHeap) Less(i, j int) bool { return h[i].events[h[i].next].At < h[j].events[h[j].next].At }
func (h streamHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *streamHeap) Push(s any)        { *h = append(*h, s.(*stream)) }

func (h *streamHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
