package sqlconn

import (
	"syscall"
	"time"
)

// mayBeClosed has to guess: a server's restart takes longer than this.
func mayBeClosed(_ syscall.RawConn, idle time.Duration) bool { return idle > 250*time.Millisecond }
