package proxy

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A Request is one command or statement that a client sent. Handshakes, pings and the
// preparing of statements are not requests.
type Request struct {
	protocol.Statement
	// At is a reading of [clock.Now].
	At int64
	// Link is the proxy's index among those that are watched. Connection is unique
	// among all proxies.
	Link       int
	Connection int64
}

// An Aim says which request to catch. It applies to each link on its own, because a
// client may send one request to several servers.
type Aim struct {
	// Skip is how many requests pass first. The next one that matches is caught, and
	// with Every all that match.
	Skip  int
	Every bool
	// Match may be nil. It is called for one request at a time, and must not block.
	Match func(Request) bool
	// AtReply lets the request through, and catches its reply.
	AtReply bool
}

// A Catch holds what it has caught until it is told to pass, drop or refuse it. The
// first such decision also goes for all that it catches later. What follows on the
// same connection waits meanwhile, and other connections are left alone.
type Catch struct {
	aim   Aim
	links []*Proxy

	mu sync.Mutex
	// seen and taken count the requests of each link.
	seen, taken []int
	disarmed    bool

	caught, hungUp, answered, decided event
	first                             Request
	drop                              bool
	refusal                           string
}

// An event happens at most once.
type event struct {
	once sync.Once
	done chan struct{}
	at   atomic.Int64
}

func (e *event) happen(prepare func()) {
	e.once.Do(func() {
		if prepare != nil {
			prepare()
		}
		e.at.Store(clock.Now())
		close(e.done)
	})
}

// Arm starts to look for a request. The caller must Disarm the catch.
func Arm(links []*Proxy, aim Aim) *Catch {
	c := &Catch{aim: aim, links: links, seen: make([]int, len(links)), taken: make([]int, len(links))}
	for _, e := range []*event{&c.caught, &c.hungUp, &c.answered, &c.decided} {
		e.done = make(chan struct{})
	}
	for _, link := range links {
		link.mu.Lock()
		link.catches = append(slices.Clone(link.catches), c)
		link.mu.Unlock()
	}
	return c
}

// Disarm stops looking, and passes what is held unless something else was decided.
func (c *Catch) Disarm() {
	for _, link := range c.links {
		link.mu.Lock()
		link.catches = slices.DeleteFunc(slices.Clone(link.catches), func(other *Catch) bool { return other == c })
		link.mu.Unlock()
	}
	c.mu.Lock()
	c.disarmed = true
	c.mu.Unlock()
	c.Pass()
}

func (c *Catch) takes(link *Proxy, r *Request) bool {
	if r.Sync && !link.options.Syncs {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r.Link = slices.Index(c.links, link)
	c.seen[r.Link]++
	over := c.disarmed || c.taken[r.Link] > 0 && !c.aim.Every
	if over || c.seen[r.Link] <= c.aim.Skip || c.aim.Match != nil && !c.aim.Match(*r) {
		return false
	}
	c.taken[r.Link]++
	return true
}

// Caught is closed when the first request, or its reply, has been caught.
func (c *Catch) Caught() <-chan struct{} { return c.caught.done }

// Request is the first that was caught. It may be called once Caught is closed.
func (c *Catch) Request() Request { return c.first }

// CaughtAt is a reading of [clock.Now], or zero while nothing has been caught.
func (c *Catch) CaughtAt() int64 { return c.caught.at.Load() }

// HungUpAt is when a client closed its connection while the catch was held, or zero.
func (c *Catch) HungUpAt() int64 { return c.hungUp.at.Load() }

// Answered is closed when the server has replied to a request that was caught.
func (c *Catch) Answered() <-chan struct{} { return c.answered.done }

// Pass lets the catch go on its way.
func (c *Catch) Pass() { c.decided.happen(nil) }

// Drop discards the catch, and breaks its connection.
func (c *Catch) Drop() { c.decided.happen(func() { c.drop = true }) }

// Refuse answers a [protocol.Statement.Refusable] request with an error, without
// letting the server run it. Any other passes.
func (c *Catch) Refuse(message string) { c.decided.happen(func() { c.refusal = message }) }

// A Recording is the requests that pass some links, in order.
type Recording struct {
	catch    *Catch
	requests []Request
}

// Record starts a recording. The caller must Stop it.
func Record(links []*Proxy) *Recording {
	r := &Recording{}
	r.catch = Arm(links, Aim{Match: func(request Request) bool {
		r.requests = append(r.requests, request)
		return false
	}})
	return r
}

// Requests are those so far.
func (r *Recording) Requests() []Request {
	r.catch.mu.Lock()
	defer r.catch.mu.Unlock()
	return slices.Clone(r.requests)
}

// Stop ends the recording and returns it. It may be called again.
func (r *Recording) Stop() []Request {
	r.catch.Disarm()
	return r.Requests()
}
