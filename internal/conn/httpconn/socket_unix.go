//go:build unix

package httpconn

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// direct is a socket's way to its descriptor, with the state of one ask.
type direct struct {
	raw            syscall.RawConn
	step           func(fd uintptr) (done bool)
	request, reply []byte
	n              int
	err            error
}

func newSocket(conn *net.TCPConn) (s *socket, err error) {
	s = &socket{TCPConn: conn}
	s.step = s.askStep // bound once, so that asking allocates nothing
	s.raw, err = conn.SyscallConn()
	return s, err
}

// ask writes as much of a request as the socket takes at once and, if that is all of it,
// reads the start of the reply. It saves one system call in three: the read that would
// find, right after the write, no reply yet.
func (s *socket) ask(request, reply []byte) (unsent []byte, n int, err error) {
	s.request, s.reply = request, reply
	err = s.raw.Read(s.step)
	unsent = s.request
	s.request, s.reply = nil, nil
	if err != nil || len(unsent) > 0 {
		return unsent, 0, err
	}
	return nil, s.n, s.err
}

func (d *direct) askStep(fd uintptr) (done bool) {
	if len(d.request) > 0 {
		n, _ := writeOnce(fd, d.request) // writing the rest meets any error again
		d.request = d.request[max(0, n):]
		return len(d.request) > 0
	}
	d.n, d.err = read(fd, d.reply)
	return !errors.Is(d.err, syscall.EAGAIN)
}

func (s *socket) readNow(p []byte) (n int, err error) {
	if closed := s.raw.Control(func(fd uintptr) { n, err = read(fd, p) }); closed != nil {
		return 0, closed
	}
	if errors.Is(err, syscall.EAGAIN) {
		return 0, os.ErrDeadlineExceeded
	}
	return n, err
}

func read(fd uintptr, p []byte) (int, error) {
	n, err := readOnce(fd, p)
	switch {
	case errors.Is(err, syscall.EINTR):
		return read(fd, p)
	case n == 0 && err == nil:
		return 0, io.EOF
	}
	return max(0, n), err
}
