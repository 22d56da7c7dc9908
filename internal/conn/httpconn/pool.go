package httpconn

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// justUsed is how long a connection counts as open without a look.
	justUsed = time.Millisecond
	// surelyKept is less than the idle timeout of a usual server.
	surelyKept = 250 * time.Millisecond

	// A server is trusted to keep connections once witnesses of them have stayed open after
	// their replies, the first for briefProof; or once one has stayed open for fullProof.
	witnesses  = 8
	briefProof = 2 * time.Millisecond
	fullProof  = 100 * time.Millisecond
)

// A Pool keeps the idle connections to one server.
//
// A request that is sent just as the server closes a connection gets no reply, and
// cannot be told from one that was served. So a Pool hands out the connection that was
// used last, and none whose time may be about to run out. Some servers close after each
// reply without saying so, and so it reuses none until it has seen some stay open.
type Pool struct {
	// Address is host:port. TLS is nil for plain HTTP.
	Address string
	TLS     *tls.Config

	mu sync.Mutex
	// Both have the oldest first. The unused have carried no request yet.
	idle, unused []*Conn
	// kept is the longest that a connection was seen to stay open while idle.
	// dropped is the shortest after which one was found closed, or zero.
	kept, dropped time.Duration
	// doubted means that the server has closed a connection right after a reply.
	trusted, doubted bool
	// proving is set while witnesses wait for their full proof.
	proving, closed bool
}

// Idle returns a connection for one request, or nil if a new one is needed. Unused ones
// go first, because a server may have a worker waiting on each.
func (p *Pool) Idle(now time.Time) *Conn {
	for {
		p.mu.Lock()
		conn := p.newest(&p.unused, now)
		if conn == nil && (p.trusted || p.examine(now)) {
			conn = p.newest(&p.idle, now)
		}
		doubted := p.doubted
		p.mu.Unlock()
		if conn == nil || !doubted && now.Sub(conn.idleSince) < justUsed || conn.open() {
			return conn
		}
		p.mu.Lock()
		p.drop(conn, now)
		p.mu.Unlock()
	}
}

// examine tells whether the idle connections now prove that the server keeps them.
func (p *Pool) examine(now time.Time) bool {
	if len(p.idle) == 0 {
		return false
	}
	age := now.Sub(p.idle[0].idleSince)
	if age < fullProof && (p.doubted || len(p.idle) < witnesses || age < briefProof) {
		if !p.proving {
			p.proving = true
			time.AfterFunc(fullProof, p.dismissWitnesses)
		}
		return false
	}
	for _, witness := range p.idle[:min(len(p.idle), witnesses)] {
		if !witness.open() {
			closeAll(&p.idle)
			p.doubted = true
			return false
		}
	}
	p.trusted = true
	return true
}

// dismissWitnesses closes those that no request has needed, since a server may have a worker waiting on each.
func (p *Pool) dismissWitnesses() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.proving = false
	if p.trusted || p.examine(now) {
		for len(p.idle) > 0 && now.Sub(p.idle[0].idleSince) >= fullProof/2 {
			p.idle[0].Close()
			p.idle = p.idle[1:]
		}
	}
}

func (p *Pool) newest(conns *[]*Conn, now time.Time) *Conn {
	for len(*conns) > 0 {
		conn := (*conns)[len(*conns)-1]
		age := now.Sub(conn.idleSince)
		if age > surelyKept && age+surelyKept > p.kept && p.dropped == 0 {
			p.lookAtOldest(conns, now)
		}
		atRisk := p.atRisk(age)
		if len(*conns) == 0 || len(*conns) == 1 && atRisk && p.dropped == 0 && conn.answered {
			break // the last one stays, to show how long the server keeps it
		}
		*conns = (*conns)[:len(*conns)-1]
		if !atRisk {
			return conn
		}
		conn.Close()
	}
	return nil
}

func (p *Pool) lookAtOldest(conns *[]*Conn, now time.Time) {
	oldest := (*conns)[0]
	if oldest.open() {
		p.kept = max(p.kept, now.Sub(oldest.idleSince))
	} else {
		*conns = (*conns)[1:]
		p.drop(oldest, now)
	}
}

func (p *Pool) drop(conn *Conn, now time.Time) {
	conn.Close()
	age := now.Sub(conn.idleSince)
	if p.dropped == 0 || age < p.dropped {
		p.dropped = max(age, 1)
	}
}

// atRisk tells whether the server may be about to close a connection of this age.
// Until it has closed one, all that is known is that timeouts are whole seconds.
func (p *Pool) atRisk(age time.Duration) bool {
	if p.dropped > 0 {
		return age > max(justUsed, min(p.dropped/2, max(surelyKept, p.kept/2)))
	}
	const before, after = 50 * time.Millisecond, 100 * time.Millisecond
	return age > surelyKept && age+surelyKept > p.kept && (age+before)%time.Second < before+after
}

// Dial makes a new connection.
func (p *Pool) Dial(ctx context.Context) (*Conn, error) {
	conn, err := p.dial(ctx)
	if err != nil && strings.Contains(err.Error(), "no application protocol") {
		err = ErrHTTP2 // crypto/tls has no exported value for an alert that it received
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", p.Address, withoutPorts(err))
	}
	return conn, nil
}

func (p *Pool) dial(ctx context.Context) (*Conn, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", p.Address)
	if err != nil {
		return nil, err
	}
	socket, err := newSocket(tcp.(*net.TCPConn))
	conn := &Conn{socket: socket, stream: socket}
	if err == nil && p.TLS != nil {
		secured := tls.Client(socket, p.TLS)
		conn.stream = secured
		err = secured.HandshakeContext(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Return takes a connection back, and closes it if it cannot carry another request.
func (p *Pool) Return(conn *Conn, now time.Time) {
	conn.idleSince = now
	p.mu.Lock()
	if conn.hungUp && conn.answered {
		p.trusted = false
		p.doubted = true
	}
	keep := !conn.spent && !p.closed && (p.trusted || !p.doubted || len(p.idle) < witnesses)
	switch {
	case keep && conn.answered:
		p.idle = append(p.idle, conn)
	case keep:
		p.unused = append(p.unused, conn)
	}
	p.mu.Unlock()
	if !keep {
		conn.Close()
	}
}

// CloseUnused closes the connections that have carried no request.
func (p *Pool) CloseUnused() {
	p.mu.Lock()
	defer p.mu.Unlock()
	closeAll(&p.unused)
}

// CloseIdle closes the n used connections that have been idle longest, or all if there are fewer.
func (p *Pool) CloseIdle(n int) {
	p.mu.Lock()
	n = min(n, len(p.idle))
	oldest := slices.Clone(p.idle[:n])
	p.idle = p.idle[n:]
	p.mu.Unlock()
	closeAll(&oldest)
}

// Close closes the idle connections, and each other one when it is returned.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	closeAll(&p.idle)
	closeAll(&p.unused)
	p.closed = true
}

func closeAll(conns *[]*Conn) {
	for _, conn := range *conns {
		conn.Close()
	}
	*conns = nil
}
