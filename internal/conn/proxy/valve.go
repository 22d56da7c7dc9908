package proxy

import (
	"sync"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A Valve controls one direction of all of a proxy's connections. It counts
// chunks: on an otherwise quiet connection, one is a request or a reply.
type Valve struct {
	delay     time.Duration
	isChatter func([]byte) bool

	mu     sync.Mutex
	passed int
	shut   chan struct{} // non-nil while everything is held; closed on opening
	trap   *trap
	// broken is closed to end the connections, of which there are so many.
	broken      chan struct{}
	connections int
}

// A trap waits for one chunk.
type trap struct {
	countdown int
	drop      bool
	sprung    func()
}

func newValve(options Options) *Valve {
	return &Valve{delay: options.RoundTrip / 2, isChatter: options.IsChatter, broken: make(chan struct{})}
}

// Count is the number of chunks, chatter aside, that have reached the valve.
func (v *Valve) Count() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.passed
}

// Shut holds all traffic back until Open, as a cut network does: nothing is
// lost, and nobody is told.
func (v *Valve) Shut() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.shut == nil {
		v.shut = make(chan struct{})
	}
}

// Open lets held traffic go on, and disarms the valve.
func (v *Valve) Open() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.shut != nil {
		close(v.shut)
	}
	v.shut, v.trap = nil, nil
}

// ShutAt shuts the valve before the nth chunk from now, and then calls sprung.
func (v *Valve) ShutAt(n int, sprung func()) { v.arm(&trap{countdown: n, sprung: sprung}) }

// DropAt discards the nth chunk from now, breaks its connection, and calls sprung.
func (v *Valve) DropAt(n int, sprung func()) { v.arm(&trap{countdown: n, drop: true, sprung: sprung}) }

func (v *Valve) arm(t *trap) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.trap = t
}

func (v *Valve) reset() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	close(v.broken)
	v.broken = make(chan struct{})
	return v.connections
}

func (v *Valve) connect(change int) (broken <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.connections += change
	return v.broken
}

// admit decides a chunk's fate: it is dropped, or goes on once shut is nil or closed.
func (v *Valve) admit(chunk []byte) (shut <-chan struct{}, drop bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.isChatter != nil && v.isChatter(chunk) {
		return v.shut, false
	}
	v.passed++
	if t := v.trap; t != nil {
		if t.countdown--; t.countdown <= 0 {
			v.trap, drop = nil, t.drop
			if !drop && v.shut == nil {
				v.shut = make(chan struct{})
			}
			t.sprung()
		}
	}
	return v.shut, drop
}

// valveToxic runs a Valve inside toxiproxy, whose own toxics cannot aim at one
// request, and delay in whole milliseconds.
type valveToxic struct {
	valve           *Valve
	snares          *snares
	carriesRequests bool
}

// GetBufferSize lets chunks be delayed side by side, not one after another.
func (*valveToxic) GetBufferSize() int { return 256 }

func (t *valveToxic) Pipe(stub *toxics.ToxicStub) {
	broken := t.valve.connect(1)
	defer t.valve.connect(-1)
	conn := stub.State.(*connection)
	var backlog []*stream.StreamChunk
	for {
		var chunk *stream.StreamChunk
		if len(backlog) > 0 {
			chunk, backlog = backlog[0], backlog[1:]
		} else {
			select {
			case <-stub.Interrupt:
				return
			case <-broken:
				hangUp(stub)
				return
			case chunk = <-stub.Input:
			}
		}
		if chunk == nil {
			t.ended(conn)
			stub.Close()
			return
		}
		shut, drop := t.valve.admit(chunk.Data)
		if c := t.catch(conn, chunk); c != nil && !drop {
			var read []*stream.StreamChunk
			read, drop = t.spring(c, stub, broken)
			backlog = append(backlog, read...)
		}
		if shut != nil && !drop {
			select {
			case <-shut:
			case <-broken:
				drop = true
			}
		}
		if drop {
			hangUp(stub)
			return
		}
		clock.Work(t.valve.delay - time.Since(chunk.Timestamp))
		stub.Output <- chunk
	}
}

func hangUp(stub *toxics.ToxicStub) {
	stub.Close()
	for range stub.Input { //nolint:revive // what follows a lost chunk is lost with it
	}
}
