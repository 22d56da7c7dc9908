package httpshop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
)

// An instance keeps the idle connections to one URL. They are single
// http.ClientConns because a Transport's own pool sends a request again when a
// kept connection fails, and here that would be a second purchase.
type instance struct {
	transport       *http.Transport
	scheme, address string

	mu     sync.Mutex
	idle   []*http.ClientConn
	closed bool
}

// take returns a connection that is reserved for one request.
func (in *instance) take(ctx context.Context) (*http.ClientConn, error) {
	for conn := in.oldestIdle(); conn != nil; conn = in.oldestIdle() {
		if conn.Reserve() == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
	return in.dial(ctx)
}

// oldestIdle keeps every connection in use, so that the service has no reason
// to close one just as it is taken.
func (in *instance) oldestIdle() *http.ClientConn {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.idle) == 0 {
		return nil
	}
	conn := in.idle[0]
	in.idle = in.idle[1:]
	return conn
}

func (in *instance) dial(ctx context.Context) (*http.ClientConn, error) {
	conn, err := in.transport.NewClientConn(ctx, in.scheme, in.address)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", in.address, withoutPorts(err))
	}
	return conn, nil
}

func (in *instance) keep(conn *http.ClientConn) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		_ = conn.Close()
		return
	}
	in.idle = append(in.idle, conn)
}

func (in *instance) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, conn := range in.idle {
		_ = conn.Close()
	}
	in.idle, in.closed = nil, true
}

// withoutPorts makes equal failures read the same, so that they are shown once.
func withoutPorts(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
