//go:build unix

package sqlconn

import (
	"errors"
	"syscall"
	"time"
)

// mayBeClosed looks, without a round trip, whether an idle connection has
// anything to read: the server's farewell or the end of the stream.
func mayBeClosed(raw syscall.RawConn, _ time.Duration) bool {
	var peeked error
	err := raw.Control(func(fd uintptr) { _, _, peeked = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK) })
	return err != nil || !errors.Is(peeked, syscall.EAGAIN)
}
