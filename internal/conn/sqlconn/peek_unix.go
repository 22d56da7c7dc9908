//go:build unix

package sqlconn

import (
	"errors"
	"net"
	"syscall"
	"time"
)

// mayBeClosed looks, without a round trip, whether an idle connection has
// anything to read: the server's farewell or the end of the stream.
func mayBeClosed(conn net.Conn, _ time.Duration) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	var peeked error
	err = raw.Control(func(fd uintptr) { _, _, peeked = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK) })
	return err != nil || !errors.Is(peeked, syscall.EAGAIN)
}
