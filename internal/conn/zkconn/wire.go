package zkconn

import (
	"encoding/binary"
	"net"
	"time"
)

// A packet is its length and then, after the handshake, a request id. These ids
// are reserved.
const (
	notificationID = -1
	pingID         = -2
)

// IsChatter tells whether a chunk of traffic, in either direction, holds only
// pings, their replies and watch notifications.
func IsChatter(chunk []byte) bool {
	for len(chunk) >= 8 {
		size, id := uint64(binary.BigEndian.Uint32(chunk))+4, int32(binary.BigEndian.Uint32(chunk[4:]))
		if (id != pingID && id != notificationID) || size < 8 || size > uint64(len(chunk)) {
			return false
		}
		chunk = chunk[size:]
	}
	return len(chunk) == 0
}

// The reply to the handshake starts with its length, the protocol's version and
// the session timeout in milliseconds, which the library keeps to itself.
const greetingSize = 12

// A tap watches one connection on behalf of its Conn.
type tap struct {
	net.Conn
	owner    *Conn
	greeting []byte
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	if missing := greetingSize - len(t.greeting); missing > 0 {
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
	if !IsChatter(p) {
		t.owner.meter.Load().Sent(1)
	}
	return t.Conn.Write(p)
}
