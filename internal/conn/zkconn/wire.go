package zkconn

import (
	"encoding/binary"
	"net"
	"time"
)

// pingID follows the length of a packet that only keeps the session alive.
const pingID = -2

// The reply to the handshake starts with its length, the protocol's version and
// the session timeout in milliseconds, which the library keeps to itself.
const greetingSize = 12

// regreetWithin limits the handshake of a reconnection. A server that is still starting may
// accept a connection and never answer, and the library would wait for several sessions' length.
const regreetWithin = 5 * time.Second

// A tap watches one connection on behalf of its Conn.
type tap struct {
	net.Conn
	owner    *Conn
	greeting []byte
}

func (t *tap) Read(p []byte) (int, error) {
	missing := greetingSize - len(t.greeting)
	if missing > 0 && t.owner.Timeout() > 0 {
		_ = t.SetReadDeadline(time.Now().Add(regreetWithin)) // fails only once closed, and then so does the read
	}
	n, err := t.Conn.Read(p)
	if missing > 0 {
		t.greeting = append(t.greeting, p[:min(n, missing)]...)
		if len(t.greeting) == greetingSize {
			// Zero refuses an expired session.
			if ms := binary.BigEndian.Uint32(t.greeting[8:]); ms > 0 {
				t.owner.granted.Store(int64(time.Duration(ms) * time.Millisecond))
			}
		} else if err != nil {
			t.owner.failed(errNoSession)
		}
	}
	return n, err
}

// Write gets one whole packet at a time.
func (t *tap) Write(p []byte) (int, error) {
	if len(p) < 8 || int32(binary.BigEndian.Uint32(p[4:])) != pingID {
		t.owner.meter.Load().Sent(1)
	}
	return t.Conn.Write(p)
}
