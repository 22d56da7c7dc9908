package proxy

import (
	"sync"
	"sync/atomic"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

// A Snare catches a request, or its reply, and leaves the other connections alone.
type Snare struct {
	// Skip is how many requests pass first. With Every it catches all that follow.
	Skip  int
	Every bool
	// AtReply lets the request through, and catches what comes back.
	AtReply bool
	// Rewrite, if set, replaces the request. It returns nil to spare it.
	Rewrite func(request []byte) []byte
	// Hold, if set, keeps the catch until it is closed.
	Hold <-chan struct{}
	// Break then discards the catch, and breaks its connection.
	Break bool
	// Sprung and HungUp, if set, are called from the proxy's goroutines. HungUp tells
	// that the client closed the connection of a catch that was held.
	Sprung func(request []byte)
	HungUp func()
}

// Lay arms a snare in the place of any other. With nil it only lifts that one.
func (p *Proxy) Lay(snare *Snare) {
	p.snares.mu.Lock()
	defer p.snares.mu.Unlock()
	p.snares.laid, p.snares.passed = snare, 0
}

// Connections is how many are open.
func (p *Proxy) Connections() int {
	p.Requests.mu.Lock()
	defer p.Requests.mu.Unlock()
	return p.Requests.connections
}

// snares is what the two valves of a proxy share.
type snares struct {
	mu     sync.Mutex
	laid   *Snare
	passed int
	// accepted is the newest connection. toxiproxy does not tell a toxic its connection,
	// but starts the two directions of each in turn, requests first.
	accepted *connection
}

type connection struct {
	// awaited is a catch that waits for its reply, and held one that is being held.
	awaited, held atomic.Pointer[catch]
}

type catch struct {
	*Snare
	request []byte
}

// NewState gives both directions of a connection the same state.
func (t *valveToxic) NewState() any {
	t.snares.mu.Lock()
	defer t.snares.mu.Unlock()
	if t.carriesRequests {
		t.snares.accepted = new(connection)
	}
	return t.snares.accepted
}

// catch returns nil for a chunk that is to pass.
func (t *valveToxic) catch(conn *connection, chunk *stream.StreamChunk) *catch {
	s := t.snares
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.laid == nil || t.valve.isChatter != nil && t.valve.isChatter(chunk.Data) {
		return nil
	}
	if !t.carriesRequests {
		if c := conn.awaited.Swap(nil); c != nil && c.Snare == s.laid {
			return c
		}
		return nil
	}
	s.passed++
	if s.passed <= s.laid.Skip || s.passed > s.laid.Skip+1 && !s.laid.Every {
		return nil
	}
	c := &catch{s.laid, chunk.Data}
	if c.Rewrite != nil {
		rewritten := c.Rewrite(chunk.Data)
		if rewritten == nil {
			return nil
		}
		chunk.Data = rewritten
	}
	if c.AtReply {
		conn.awaited.Store(c)
		return nil
	}
	return c
}

// spring holds a catch. It reads on meanwhile, in order to see a client hang up, and
// returns what it has read, ending in nil if the input has ended.
func (t *valveToxic) spring(c *catch, stub *toxics.ToxicStub, broken <-chan struct{}) (backlog []*stream.StreamChunk, drop bool) {
	if c.Sprung != nil {
		c.Sprung(c.request)
	}
	conn := stub.State.(*connection)
	conn.held.Store(c)
	defer conn.held.Store(nil)
	for input := stub.Input; c.Hold != nil; {
		select {
		case <-c.Hold:
			return backlog, c.Break
		case <-broken:
			return nil, true
		case next := <-input:
			if backlog = append(backlog, next); next == nil {
				input = nil
				t.ended(conn)
			}
		}
	}
	return nil, c.Break
}

func (t *valveToxic) ended(conn *connection) {
	if c := conn.held.Load(); t.carriesRequests && c != nil && c.HungUp != nil {
		c.HungUp()
	}
}
