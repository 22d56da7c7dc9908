package proxy

import (
	"bytes"
	"net"
	"sync"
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
	// hungUp is closed when nothing more can be read from the client.
	hungUp chan struct{}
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
	output          net.Conn
	// passing is the part of the chunk in hand that may go on.
	passing chunk
}

// carry forwards one direction until it ends or breaks. It then closes the receiver, which ends
// the other direction once that has delivered what it had already read.
func (c *connection) carry(from, to net.Conn) {
	// Reading ahead lets chunks be delayed side by side, not one after another.
	input := make(chan *chunk, 256)
	p := &pipe{connection: c, carriesRequests: from == c.client, output: to}
	go p.read(from, input)
	for next := range input {
		if !p.forward(next) {
			break
		}
	}
	_ = to.Close()
	for range input { //nolint:revive // what follows a lost chunk is lost with it
	}
}

func (p *pipe) read(from net.Conn, chunks chan<- *chunk) {
	defer close(chunks)
	if p.carriesRequests {
		defer close(p.hungUp)
	}
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		chunks <- &chunk{data: bytes.Clone(buffer[:n]), arrived: time.Now()}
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

// hold waits for the decision on a catch, and notes if the client hangs up meanwhile.
func (p *pipe) hold(awaited awaitedReply) bool {
	if !p.flush() {
		return false
	}
	c := awaited.catch
	c.caught.happen(func() { c.first = awaited.request })
	for hungUp := p.hungUp; ; hungUp = nil {
		select {
		case <-c.decided.done:
			return !c.drop
		case <-p.broken:
			return false
		case <-hungUp:
			c.hungUp.happen(nil)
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
