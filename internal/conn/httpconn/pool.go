package httpconn

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	// justUsed is how long a connection counts as open without a look.
	justUsed = time.Millisecond
	// surelyKept is less than the idle timeout of a usual server.
	surelyKept = 250 * time.Millisecond
)

// A Pool keeps the idle connections to one server.
//
// A request that is sent just as the server closes an idle connection gets no
// reply, and cannot be told from one that was served. So a Pool hands out the
// connection that was used last, and none whose time may be about to run out.
type Pool struct {
	// Address is host:port. TLS is nil for plain HTTP.
	Address string
	TLS     *tls.Config

	mu   sync.Mutex
	idle []*Conn // the oldest first
	// kept is the longest that a connection was seen to stay open while idle.
	// dropped is the shortest after which one was found closed, or zero.
	kept, dropped time.Duration
	closed        bool
}

// Idle returns a connection for one request, or nil if a new one is needed.
func (p *Pool) Idle(now time.Time) *Conn {
	for {
		conn := p.newest(now)
		if conn == nil || now.Sub(conn.idleSince) < justUsed || conn.open() {
			return conn
		}
		p.mu.Lock()
		p.drop(conn, now)
		p.mu.Unlock()
	}
}

func (p *Pool) newest(now time.Time) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		conn := p.idle[len(p.idle)-1]
		age := now.Sub(conn.idleSince)
		if age > surelyKept && age+surelyKept > p.kept && p.dropped == 0 {
			p.lookAtOldest(now)
		}
		atRisk := p.atRisk(age)
		if len(p.idle) == 0 || len(p.idle) == 1 && atRisk && p.dropped == 0 {
			break // the last one stays, to show how long the server keeps it
		}
		p.idle = p.idle[:len(p.idle)-1]
		if !atRisk {
			return conn
		}
		conn.Close()
	}
	return nil
}

func (p *Pool) lookAtOldest(now time.Time) {
	if oldest := p.idle[0]; oldest.open() {
		p.kept = max(p.kept, now.Sub(oldest.idleSince))
	} else {
		p.idle = p.idle[1:]
		p.drop(oldest, now)
	}
}

func (p *Pool) drop(conn *Conn, now time.Time) {
	conn.Close()
	if age := now.Sub(conn.idleSince); p.dropped == 0 || age < p.dropped {
		p.dropped = age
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
		conn.stream, err = secured, secured.HandshakeContext(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Return takes a connection back, and closes it if it cannot carry another request.
func (p *Pool) Return(conn *Conn) {
	conn.idleSince = time.Now()
	p.mu.Lock()
	keep := !conn.spent && !p.closed
	if keep {
		p.idle = append(p.idle, conn)
	}
	p.mu.Unlock()
	if !keep {
		conn.Close()
	}
}

// Close closes the idle connections, and each other one when it is returned.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		conn.Close()
	}
	p.idle, p.closed = nil, true
}
