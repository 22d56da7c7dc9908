package worker

import (
	"cmp"
	"container/heap"
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
)

// An impatientCrowd is one whose buyers stop waiting, ask again, or pause. A request that its
// buyer has left keeps its place in the queue and is served all the same, as in a real
// server. That wasted work is how retries turn a short overload into a long one.
//
// Requests start in the order in which they were due. While no thread is free nothing
// is taken from the agenda, so even a long backlog takes little memory. A buyer who pauses
// is only an entry of the agenda, and has neither a thread nor a goroutine.
type impatientCrowd struct {
	*crowd
	// end is when the last request may be due.
	end int64
	// nextArrival gives the buyers whose times are known in advance. comeBack is set in a
	// closed loop, and picks the item that a buyer comes back for.
	nextArrival func() (arrival, bool)
	comeBack    *rand.Rand
	people      int

	// busy has an element for each thread that is at work.
	busy   chan struct{}
	pauses bool

	mu     sync.Mutex
	agenda agenda
	// idle are those of the made buyers who have no attempt under way.
	idle []*buyer
	made int
	// waiting counts the requests that have started, and whose buyers still wait.
	waiting int
	wake    context.CancelFunc
}

// A request is one attempt of a person.
type request struct {
	arrival
	// person is zero until the first attempt starts, and retries counts the attempts before this one.
	person, retries int
	// reads marks a reader, who stays one when asking again.
	reads bool
	// scheduled means that it came from nextArrival.
	scheduled bool
	// sent means that it has started, and settled that its buyer no longer waits for it.
	sent, settled bool
	// next is its place in the agenda: when it is due or, once sent, when patience runs out.
	next int64
	// resume, if set, makes it the end of a pause, and no request of its own.
	resume func()
}

// mostOpenPerBuyer bounds the abandoned requests that go on where --threads does not.
const mostOpenPerBuyer = 64

func (c *crowd) runImpatient(start, skip int64) {
	q := &impatientCrowd{
		crowd: c, end: start + int64(c.Warmup+c.Duration), people: int(skip), pauses: c.Pauses(), wake: func() {},
	}
	threads := cmp.Or(c.Threads, mostOpenPerBuyer*c.Buyers())
	switch {
	case c.Duration == 0:
		q.end = math.MaxInt64
	case c.Rate > 0:
		threads = c.AtOnce()
	default:
		q.comeBack = c.random(c.First)
		start = clock.Now()
		skip = 0 // all buyers of a closed loop start afresh
	}
	q.busy = make(chan struct{}, min(threads, cmp.Or(c.Sockets, threads)))
	if q.pauses { // they keep much memory for long, which a worker's usual setting would make four times as much
		defer debug.SetGCPercent(debug.SetGCPercent(75))
	}
	var stop func()
	q.nextArrival, stop = iter.Pull(c.arrivals(start, skip))
	defer stop()
	q.scheduleNext()
	for r := q.take(); r != nil; r = q.take() {
		if r.resume != nil {
			r.resume()
		} else {
			q.start(r)
		}
	}
}

// plan puts a request on the agenda, at its next.
func (q *impatientCrowd) plan(r *request) { heap.Push(&q.agenda, r) }

func (q *impatientCrowd) scheduleNext() {
	if a, more := q.nextArrival(); more {
		q.plan(&request{arrival: a, scheduled: true, next: a.due})
	}
}

// take waits for the next request to be due. It returns nil when no more will be.
func (q *impatientCrowd) take() *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.agenda) > 0 || q.waiting > 0 || q.mayResume() {
		until := clock.Now() + int64(time.Hour)
		if len(q.agenda) > 0 {
			r := q.agenda[0]
			until = r.next
			if r.settled || r.next <= clock.Now() {
				heap.Pop(&q.agenda)
				patienceEnds := r.due + int64(q.Patience)
				switch {
				case r.resume != nil:
					return r
				case !r.sent:
					q.send(r)
					return r
				case !r.settled && patienceEnds > r.next: // the buyer has paused since
					r.next = patienceEnds
					q.plan(r)
				default:
					q.settle(r, r.next, false)
				}
				continue
			}
		}
		asleep := q.waits
		if q.mayResume() {
			asleep = context.Background()
		} else if asleep.Err() != nil {
			return nil // stopped; what was due by then has been counted
		}
		asleep, q.wake = context.WithCancel(asleep)
		q.mu.Unlock()
		_ = clock.SleepUntil(asleep, until)
		q.mu.Lock()
		q.wake()
	}
	return nil
}

// mayResume keeps the crowd going past the sale's end, for those who have set out and still have to think.
func (q *impatientCrowd) mayResume() bool { return q.pauses && len(q.idle) < q.made }

func (q *impatientCrowd) send(r *request) {
	if r.scheduled {
		q.scheduleNext()
	}
	if r.person == 0 {
		r.person = q.personOf(r.buyer)
	}
	if r.retries == 0 {
		r.reads = q.drawReader()
	}
	r.sent = true
	q.waiting++
	if q.Patience > 0 {
		r.next = r.due + int64(q.Patience)
		q.plan(r)
	}
}

// personOf is zero where nobody can ask twice, which spares the design a look for an earlier order.
func (q *impatientCrowd) personOf(buyer int) int {
	switch {
	case q.Retries == 0 && q.Clicks <= 1:
		return 0
	case q.Duration == 0:
		return buyer/q.Clicks + 1
	case q.shopper != nil:
		return int(q.shopper.NextPerson())
	}
	q.people++
	return q.Number(q.people-1) + 1
}

// settle ends a buyer's wait for a request, and plans what the buyer does next.
func (q *impatientCrowd) settle(r *request, now int64, answered bool) {
	if r.settled {
		return
	}
	r.settled = true
	q.waiting--
	switch {
	case now >= q.end || q.Duration == 0 && q.waits.Err() != nil:
	case !answered && r.retries < q.Retries:
		q.plan(&request{
			arrival: arrival{r.buyer, r.item, now}, person: r.person, reads: r.reads, retries: r.retries + 1, next: now,
		})
	case q.comeBack != nil && q.waits.Err() == nil:
		q.plan(&request{arrival: arrival{r.buyer, q.popularity.Pick(q.comeBack), now}, next: now})
	}
}

func (q *impatientCrowd) start(r *request) {
	q.awaitThread()
	b := q.idleBuyer()
	b.Buyer = r.buyer
	b.Person = r.person
	b.retrying = r.retries > 0
	b.number = b.spareNumber
	b.Reads = r.reads
	if q.Duration == 0 && !b.retrying || q.comeBack != nil && !q.Impatient() {
		b.number = r.buyer
	}
	b.answered = func(outcome workload.Outcome) {
		if q.pauses {
			<-q.busy // what follows the answer may pause too
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		// Of a late answer the buyer hears nothing: the agenda settles it, at the time when they left.
		now := clock.Now()
		if q.Patience == 0 || now <= r.due+int64(q.Patience) {
			q.settle(r, now, outcome.IsAnswer())
			q.wake()
		}
	}
	q.work(b, r, func() { _, _ = b.buy(r.item, r.due) })
}

// work has a thread take a buyer to the end of their attempt, or to their next pause.
func (q *impatientCrowd) work(b *buyer, r *request, goOn func()) {
	q.buyers.Go(func() {
		goOn()
		q.mu.Lock()
		defer q.mu.Unlock()
		paused := b.Resume != nil
		if paused {
			r.due += int64(b.Pause)
			q.plan(&request{next: clock.Now() + int64(b.Pause), resume: func() {
				q.awaitThread()
				q.work(b, r, b.resume)
			}})
		} else {
			q.idle = append(q.idle, b)
		}
		if paused || !q.pauses {
			<-q.busy
		}
		q.wake()
	})
}

func (q *impatientCrowd) awaitThread() {
	if len(q.busy) == cap(q.busy) {
		q.queued.Add(1)
	}
	q.busy <- struct{}{}
}

func (q *impatientCrowd) idleBuyer() (b *buyer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if last := len(q.idle) - 1; last >= 0 {
		b = q.idle[last]
		q.idle = q.idle[:last]
		return b
	}
	b = q.newBuyer(0)
	b.spareNumber = q.Clients + q.Number(q.made)
	q.made++
	return b
}

// An agenda is a heap of requests, the earliest first.
type agenda []*request

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].next < a[j].next }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(r any)        { *a = append(*a, r.(*request)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
