package redisconn

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// Before every command go-redis peeks at the socket to see whether the server has
// closed it, which is one system call in four. A socket that has only just
// answered is spared that.
const justAnswered = time.Millisecond

const dialTimeout = 5 * time.Second

// A socket can be peeked at under TLS too, where go-redis would not look, and so
// would send a command down a connection that the server has closed as idle.
type socket struct {
	net.Conn
	raw      syscall.RawConn
	lastRead atomic.Int64
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.lastRead.Store(clock.Now())
	return n, err
}

func (s *socket) SyscallConn() (syscall.RawConn, error) {
	if clock.Since(s.lastRead.Load()) < justAnswered {
		return noPeek{}, nil
	}
	return s.raw, nil
}

type noPeek struct{ syscall.RawConn }

func (noPeek) Read(func(uintptr) bool) error { return nil }

// dialForPool reports a failure at the connection's first use. Told of it at once,
// the pool would dial only once a second, and that second would be taken for the
// lock's own time to recover.
func (t Target) dialForPool(ctx context.Context, network, address string) (net.Conn, error) {
	dialled, err := t.Dial(ctx, network, address)
	if err != nil {
		unconnected, other := net.Pipe()
		// go-redis takes one wrapping off a handshake's error.
		return failedDial{unconnected, fmt.Errorf("%w", err)}, other.Close()
	}
	raw, err := conn.Raw(dialled)
	return &socket{Conn: dialled, raw: raw}, err
}

type failedDial struct {
	net.Conn
	err error
}

func (f failedDial) Read([]byte) (int, error)         { return 0, f.err }
func (f failedDial) Write([]byte) (int, error)        { return 0, f.err }
func (f failedDial) SetReadDeadline(time.Time) error  { return nil }
func (f failedDial) SetWriteDeadline(time.Time) error { return nil }

// Dial connects to one of the target's servers or sentinels. Its certificate may
// name that host or the address's first, which all of a service's nodes may share.
func (t Target) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	options := redis.Options{DialTimeout: cmp.Or(t.DialTimeout, dialTimeout), TLSConfig: t.TLSConfig}
	dialled, err := redis.NewDialer(&options)(ctx, network, address)
	if conn.Is[x509.HostnameError](err) && !t.Single() {
		options.TLSConfig = options.TLSConfig.Clone()
		options.TLSConfig.ServerName = "" // the dialled host's
		return redis.NewDialer(&options)(ctx, network, address)
	}
	return dialled, err
}
