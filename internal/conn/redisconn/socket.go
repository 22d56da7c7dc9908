package redisconn

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

// Before every command go-redis peeks at the socket to see whether the server has
// closed it, which is one system call in four. A socket that has only just
// answered is spared that.
const justAnswered = time.Millisecond

type socket struct {
	*net.TCPConn
	lastRead atomic.Int64
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.TCPConn.Read(p)
	s.lastRead.Store(clock.Now())
	return n, err
}

func (s *socket) SyscallConn() (syscall.RawConn, error) {
	if clock.Since(s.lastRead.Load()) < justAnswered {
		return noPeek{}, nil
	}
	return s.TCPConn.SyscallConn()
}

type noPeek struct{ syscall.RawConn }

func (noPeek) Read(func(uintptr) bool) error { return nil }

// sockets is the hook that wraps plain TCP connections.
type sockets struct{}

func (sockets) DialHook(dial redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if tcp, ok := conn.(*net.TCPConn); ok {
			return &socket{TCPConn: tcp}, err
		}
		return conn, err
	}
}

func (sockets) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (sockets) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
