package proxy

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A connection is what its two directions share.
type connection struct {
	proxy          *Proxy
	client, server net.Conn
	number         int64
	protocol       *protocol.Conn
	broken         <-chan struct{}
	// held is the catch that one of the directions is holding.
	held atomic.Pointer[Catch]
	// awaited has an awaitedReply for the turn of each request that was caught.
	awaited sync.Map
}

func (c *connection) close() {
	_ = c.client.Close()
	_ = c.server.Close()
}

type awaitedReply struct {
	catch   *Catch
	request Request
	// instead, if set, takes the reply's place.
	instead []byte
}

// A chunk is what one read brought.
type chunk struct {
	data    []byte
	arrived time.Time
}

// A pipe is one direction of one connection.
type pipe struct {
	*connection
	carriesRequests bool
	input           <-chan *chunk
	output          net.Conn
	// backlog was read while a catch was held. It ends in nil if the input has ended.
	backlog []*chunk
	// passing is the part of the chunk in hand that may go on.
	passing chunk
}

// carry forwards one direction until it ends or breaks. It then closes the receiver, which ends
// the other direction once that has delivered what it had already read.
func (c *connection) carry(from, to net.Conn) {
	// Reading ahead lets chunks be delayed side by side, not one after another.
	input := make(chan *chunk, 256)
	go read(from, input)
	p := &pipe{connection: c, carriesRequests: from == c.client, input: input, output: to}
	for {
		next := p.next()
		if next == nil || !p.forward(next) {
			break
		}
	}
	_ = to.Close()
	for range input { //nolint:revive // what follows a lost chunk is lost with it
	}
}

func read(from net.Conn, chunks chan<- *chunk) {
	defer close(chunks)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		chunks <- &chunk{data: bytes.Clone(buffer[:n]), arrived: time.Now()}
	}
}

// next returns nil if the input has ended, or the connection is broken.
func (p *pipe) next() (next *chunk) {
	if len(p.backlog) > 0 {
		next, p.backlog = p.backlog[0], p.backlog[1:]
	} else {
		select {
		case <-p.broken:
			return nil
		case next = <-p.input:
		}
	}
	if next == nil {
		p.inputEnded()
	}
	return next
}

func (p *pipe) inputEnded() {
	if c := p.held.Load(); c != nil && p.carriesRequests {
		c.hungUp.happen(nil)
	}
}

// forward returns false, as all that it calls do, if the connection is to break.
func (p *pipe) forward(next *chunk) bool {
	if p.proxy.options.Protocol == "" {
		return p.send(*next)
	}
	split, admit := p.protocol.Replies, p.admitReply
	if p.carriesRequests {
		split, admit = p.protocol.Requests, p.admitRequest
	}
	p.passing.arrived = next.arrived
	for _, m := range split(next.data) {
		if m.Turn != 0 && !admit(&m) {
			return false
		}
		p.passing.data = append(p.passing.data, m.Data...)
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
		input := p.input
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
	passing := p.passing
	p.passing.data = nil
	return len(passing.data) == 0 || p.send(passing)
}

func (p *pipe) send(c chunk) bool {
	if healed := p.proxy.whenHealed(); healed != nil {
		select {
		case <-healed:
		case <-p.broken:
			return false
		}
	}
	clock.Work(p.proxy.options.RoundTrip/2 - time.Since(c.arrived))
	// If the receiver has gone, the other direction finds that out, and ends this one.
	_, _ = p.output.Write(c.data)
	return true
}
