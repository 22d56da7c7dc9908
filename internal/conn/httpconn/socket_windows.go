package httpconn

import (
	"net"
	"time"
)

type direct struct{}

func newSocket(conn *net.TCPConn) (*socket, error) { return &socket{TCPConn: conn}, nil }

func (s *socket) ask(request, _ []byte) (unsent []byte, n int, err error) { return request, 0, nil }

// readNow has to wait a moment: a read whose deadline has passed is not tried.
func (s *socket) readNow(p []byte) (int, error) {
	if err := s.SetReadDeadline(time.Now().Add(100 * time.Microsecond)); err != nil {
		return 0, err
	}
	return s.TCPConn.Read(p)
}
