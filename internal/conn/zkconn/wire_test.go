package zkconn

import (
	"net"
	"os"
	"testing"
	"time"
)

// A deadlineLog is a connection that answers nothing, and tells what it was limited to.
type deadlineLog struct {
	net.Conn
	deadline time.Time
}

func (d *deadlineLog) Read([]byte) (int, error) { return 0, os.ErrDeadlineExceeded }

func (d *deadlineLog) SetReadDeadline(deadline time.Time) error {
	d.deadline = deadline
	return nil
}

func TestOnlyTheHandshakeOfAReconnectionIsCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		granted time.Duration
		read    int
		limited bool
	}{
		"the first handshake": {0, 0, false},
		"a later handshake":   {time.Hour, 0, true},
		"a reply":             {time.Hour, greetingSize, false},
	} {
		socket, owner := &deadlineLog{}, &Conn{}
		owner.granted.Store(int64(c.granted))
		_, _ = (&tap{Conn: socket, owner: owner, greeting: make([]byte, c.read)}).Read(make([]byte, 4))
		if socket.deadline.IsZero() == c.limited || time.Until(socket.deadline) > regreetWithin {
			t.Errorf("%s may take until %v", name, socket.deadline)
		}
	}
}
