package sqlconn

import (
	"net"
	"time"
)

// mayBeClosed has to guess: a server's restart takes longer than this.
func mayBeClosed(_ net.Conn, idle time.Duration) bool { return idle > 250*time.Millisecond }
