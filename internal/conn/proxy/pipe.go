package proxy

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A toxic carries one direction of a proxy's connections. toxiproxy's own toxics cannot
// aim at one request, and delay in whole milliseconds.
type toxic struct {
	proxy           *Proxy
	carriesRequests bool
}

// A connection is what its two directions share.
type connection struct {
	number   int64
	protocol *protocol.Conn
	broken   <-chan struct{}
	// held is the catch that one of the directions is holding.
	held atomic.Pointer[Catch]
	// awaited has an awaitedReply for the turn of each request that was caught.
	awaited sync.Map
}

type awaitedReply struct {
	catch   *Catch
	request Request
	// instead, if set, takes the reply's place.
	instead []byte
}

var connectionsSoFar atomic.Int64

// NewState gives both directions of a connection the same state. toxiproxy does not tell
// a toxic its connection, but starts the two directions of each in turn, requests first.
func (t *toxic) NewState() any {
	p := t.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.carriesRequests {
		p.accepted = &connection{number: connectionsSoFar.Add(1), protocol: protocol.Follow(p.options.Protocol), broken: p.broken}
	}
	return p.accepted
}

// GetBufferSize lets chunks be delayed side by side, not one after another.
func (*toxic) GetBufferSize() int { return 256 }

// A pipe is one direction of one connection.
type pipe struct {
	*toxic
	*connection
	stub *toxics.ToxicStub
	// backlog was read while a catch was held. It ends in nil if the input has ended.
	backlog []*stream.StreamChunk
	// passing is the part of the chunk in hand that may go on.
	passing stream.StreamChunk
}

func (t *toxic) Pipe(stub *toxics.ToxicStub) {
	if t.carriesRequests {
		t.proxy.connections.Add(1)
		defer t.proxy.connections.Add(-1)
	}
	p := &pipe{toxic: t, connection: stub.State.(*connection), stub: stub}
	for {
		var chunk *stream.StreamChunk
		if len(p.backlog) > 0 {
			chunk, p.backlog = p.backlog[0], p.backlog[1:]
		} else {
			select {
			case <-stub.Interrupt:
				return
			case <-p.broken:
				p.hangUp()
				return
			case chunk = <-stub.Input:
			}
		}
		if chunk == nil {
			p.inputEnded()
			stub.Close()
			return
		}
		if !p.forward(chunk) {
			p.hangUp()
			return
		}
	}
}

func (p *pipe) hangUp() {
	p.stub.Close()
	for range p.stub.Input { //nolint:revive // what follows a lost chunk is lost with it
	}
}

func (p *pipe) inputEnded() {
	if c := p.held.Load(); c != nil && p.carriesRequests {
		c.hungUp.happen(nil)
	}
}

// forward returns false, as all that it calls do, if the connection is to break.
func (p *pipe) forward(chunk *stream.StreamChunk) bool {
	if p.proxy.options.Protocol == "" {
		return p.send(chunk)
	}
	split, admit := p.protocol.Replies, p.admitReply
	if p.carriesRequests {
		split, admit = p.protocol.Requests, p.admitRequest
	}
	p.passing.Timestamp = chunk.Timestamp
	for _, m := range split(chunk.Data) {
		if m.Turn != 0 && !admit(&m) {
			return false
		}
		p.passing.Data = append(p.passing.Data, m.Data...)
	}
	return p.flush()
}

func (p *pipe) admitRequest(m *protocol.Message) bool {
	var awaited awaitedReply
	// Every catch sees every request, so that recordings are whole.
	r := Request{Statement: m.Statement, At: clock.Now(), Connection: p.number}
	for _, c := range p.proxy.armed() {
		if c.takes(p.proxy, &r) && awaited.catch == nil {
			awaited = awaitedReply{catch: c, request: r}
		}
	}
	c := awaited.catch
	if c == nil {
		return true
	}
	if !c.aim.AtReply {
		if !p.hold(awaited) {
			return false
		}
		if c.refusal != "" && m.Refusable {
			m.Data, awaited.instead = protocol.Refusal(m.Statement, c.refusal)
		}
	}
	p.awaited.Store(m.Turn, awaited)
	return true
}

func (p *pipe) admitReply(m *protocol.Message) bool {
	found, ok := p.awaited.LoadAndDelete(m.Turn)
	if !ok {
		return true
	}
	awaited := found.(awaitedReply)
	awaited.catch.answered.happen(nil)
	if awaited.instead != nil {
		m.Data = awaited.instead
	}
	return !awaited.catch.aim.AtReply || p.hold(awaited)
}

// hold waits for the decision on a catch. It reads on meanwhile, to see a client hang up.
func (p *pipe) hold(awaited awaitedReply) bool {
	if !p.flush() {
		return false
	}
	c := awaited.catch
	p.held.Store(c)
	defer p.held.Store(nil)
	c.caught.happen(func() { c.first = awaited.request })
	for {
		input := p.stub.Input
		if len(p.backlog) > 0 && p.backlog[len(p.backlog)-1] == nil {
			input = nil
			p.inputEnded()
		}
		select {
		case <-c.decided.done:
			return !c.drop
		case <-p.broken:
			return false
		case next := <-input:
			p.backlog = append(p.backlog, next)
		}
	}
}

func (p *pipe) flush() bool {
	chunk := p.passing
	p.passing.Data = nil
	return len(chunk.Data) == 0 || p.send(&chunk)
}

func (p *pipe) send(chunk *stream.StreamChunk) bool {
	if healed := p.proxy.whenHealed(); healed != nil {
		select {
		case <-healed:
		case <-p.broken:
			return false
		}
	}
	clock.Work(p.proxy.options.RoundTrip/2 - time.Since(chunk.Timestamp))
	p.stub.Output <- chunk
	return true
}
