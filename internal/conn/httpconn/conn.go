// Package httpconn exchanges prebuilt HTTP/1.1 requests for replies, over kept
// connections. Unlike the usual clients it never sends a request again when a
// kept connection fails: here that would be a second purchase.
package httpconn

import (
	"errors"
	"net"
	"os"
	"time"
)

// A Conn carries one request at a time.
type Conn struct {
	socket *socket
	// stream is the socket, or TLS over it.
	stream    net.Conn
	idleSince time.Time
	// lookAgain is the socket's read deadline while that is the one that ask set, and otherwise zero.
	lookAgain time.Time
	// answered means that it has carried a whole reply, and spent that it can carry no more.
	answered, spent bool
	// hungUp means that the server closed it in place of replying.
	hungUp bool
}

// lookAgainAfter bounds how long a request waits on a connection that the server had
// already closed. [socket.ask] does not notice that by itself.
const lookAgainAfter = 200 * time.Millisecond

// ask sends a request, and reads the start of its reply. It may leave an earlier
// deadline on the socket than the one given.
func (c *Conn) ask(request, reply []byte, now, deadline time.Time) (int, error) {
	if c.stream != c.socket || deadline.Sub(now) < lookAgainAfter {
		return c.writeThenRead(request, reply, deadline)
	}
	// A busy connection keeps its deadline for many requests, because moving one is slow.
	if c.lookAgain.Sub(now) < lookAgainAfter/2 {
		c.lookAgain = now.Add(lookAgainAfter)
		if err := c.socket.SetReadDeadline(c.lookAgain); err != nil {
			return 0, err
		}
	}
	unsent, n, err := c.socket.ask(request, reply)
	if len(unsent) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		return c.writeThenRead(unsent, reply, deadline)
	}
	return n, err
}

func (c *Conn) writeThenRead(unsent, reply []byte, deadline time.Time) (int, error) {
	c.lookAgain = time.Time{}
	if err := c.socket.SetDeadline(deadline); err != nil {
		return 0, err
	}
	if len(unsent) > 0 {
		if _, err := c.stream.Write(unsent); err != nil {
			return 0, err
		}
	}
	return c.stream.Read(reply)
}

// open looks, without waiting, whether an idle connection has stayed silent.
// Reading through TLS lets that take the session tickets that follow a handshake.
func (c *Conn) open() bool {
	var one [1]byte
	c.socket.looking = true
	_, err := c.stream.Read(one[:])
	c.socket.looking = false
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// Close ends the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

// A socket is a TCP connection whose reads can be made to return at once.
type socket struct {
	*net.TCPConn
	direct
	looking bool
}

func (s *socket) Read(p []byte) (int, error) {
	if s.looking {
		return s.readNow(p)
	}
	return s.TCPConn.Read(p)
}

// withoutPorts makes equal failures read the same, so that they are shown once.
func withoutPorts(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
