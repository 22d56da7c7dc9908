// Package zkconn opens ZooKeeper sessions that are fit for measuring: silent,
// metered, and established before the clock starts.
package zkconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unicode"

	"github.com/go-zookeeper/zk"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
	"github.com/lockbench/lockbench/strategies"
)

// The library derives its handshake's deadline from the timeout asked for, and
// the protocol has 31 bits of milliseconds.
const (
	shortestTimeout = time.Second
	longestTimeout  = math.MaxInt32 * time.Millisecond
)

var errNoSession = errors.New("it gave no session; check that this is ZooKeeper's plain client port, that it has a " +
	"quorum, and that this host is below maxClientCnxns (60 connections by default)")

// A Conn is one session at a time: it reconnects by itself, and opens a new
// session when the last has expired.
type Conn struct {
	*zk.Conn
	// Root is the chroot, or "/". The library has no chroot, so paths start with it.
	Root string
	// ACL is for new nodes: they are the user's own if there is one.
	ACL []zk.ACL

	granted  atomic.Int64
	meter    atomic.Pointer[strategies.Meter]
	closed   atomic.Bool
	failures chan error
}

// Open returns once there is a session, or every host has refused one.
func Open(ctx context.Context, address hostlist.List, timeout time.Duration) (*Conn, error) {
	c := &Conn{
		Root:     cmp.Or(address.Path, "/"),
		ACL:      zk.WorldACL(zk.PermAll),
		failures: make(chan error, len(address.Hosts)),
	}
	established := make(chan struct{})
	establish := sync.OnceFunc(func() { close(established) })
	var err error
	c.Conn, _, err = zk.Connect(address.Hosts, min(max(timeout, shortestTimeout), longestTimeout),
		zk.WithDialer(c.dial), zk.WithHostProvider(&rotation{}), zk.WithLogger(log.New(io.Discard, "", 0)),
		zk.WithEventCallback(func(event zk.Event) {
			if event.State == zk.StateHasSession {
				establish()
			}
		}))
	if err != nil {
		return nil, err
	}
	if err := c.awaitSession(ctx, established, len(address.Hosts)); err != nil {
		go c.Close() // waits a second for a server that is not there
		return nil, err
	}
	if address.User != "" {
		c.ACL = zk.AuthACL(zk.PermAll)
		login := []byte(address.User + ":" + address.Password)
		if err := bounded.Call(ctx, func() error { return c.AddAuth("digest", login) }); err != nil {
			c.Close()
			return nil, fmt.Errorf("digest authentication failed: %w", err)
		}
	}
	return c, nil
}

func (c *Conn) awaitSession(ctx context.Context, established <-chan struct{}, hosts int) error {
	timeout := time.After(bounded.Timeout)
	for {
		select {
		case <-established:
			return nil
		case err := <-c.failures:
			hosts--
			if hosts == 0 {
				return err
			}
		case <-timeout:
			return errNoSession
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Conn) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	socket, err := net.DialTimeout(network, address, timeout)
	// A server at its limit accepts and resets, which can overtake the dial.
	if errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		err = errNoSession
	}
	if err != nil {
		c.failed(err)
		return nil, err
	}
	return &tap{Conn: socket, owner: c}, nil
}

func (c *Conn) failed(err error) {
	select {
	case c.failures <- err:
	default: // only Open listens
	}
}

// Timeout is the session timeout that the server granted.
func (c *Conn) Timeout() time.Duration { return time.Duration(c.granted.Load()) }

// CountWith meters every request from now on, except pings.
func (c *Conn) CountWith(meter *strategies.Meter) { c.meter.Store(meter) }

// Close ends the session, and with it its ephemeral nodes.
func (c *Conn) Close() {
	c.closed.Store(true)
	c.Conn.Close()
}

// Interrupted tells whether a request failed with its connection. It may have
// run all the same, and the next one waits for a new connection.
func (c *Conn) Interrupted(err error) bool {
	if err == nil || c.closed.Load() {
		return false
	}
	return conn.Is[net.Error](err) || errors.Is(err, zk.ErrConnectionClosed) || errors.Is(err, zk.ErrNoServer) ||
		errors.Is(err, zk.ErrSessionExpired) || errors.Is(err, zk.ErrSessionMoved)
}

// Explain adds the remedy to a refusal. ZooKeeper takes any password, so a wrong
// one shows only here.
func (c *Conn) Explain(err error) error {
	if errors.Is(err, zk.ErrNoAuth) {
		return fmt.Errorf("%w under %s; check the digest user and password in user:password@host:port, or end the "+
			"address with a /chroot that is open to you", err, c.Root)
	}
	return err
}

// A rotation offers the hosts in turn. The library's own pauses for a second
// before it tries a single server again, which alone outlasts a short session.
type rotation struct {
	hosts       []string
	next, tries int
}

func (r *rotation) Init(hosts []string) error {
	r.hosts = hosts
	return nil
}

func (r *rotation) Len() int   { return len(r.hosts) }
func (r *rotation) Connected() { r.tries = 0 }

// Next pauses after two rounds: one try may go on learning that the session expired.
func (r *rotation) Next() (host string, pause bool) {
	pause = r.tries > 0 && r.tries%(2*len(r.hosts)) == 0
	r.tries++
	r.next = (r.next + 1) % len(r.hosts)
	return r.hosts[r.next], pause
}

// Parse reads a connect string, whose Path is the chroot. Its errors never quote it.
func Parse(address string) (hostlist.List, error) {
	list, err := hostlist.Parse(address, "2181")
	switch {
	case err != nil:
	case !slices.Contains([]string{"", "zk", "zookeeper"}, list.Scheme):
		err = errors.New("its scheme is not zk://")
	case list.Path != "" && (path.Clean(list.Path) != list.Path || strings.ContainsFunc(list.Path, unicode.IsControl)):
		err = errors.New("its chroot is not a plain path")
	default:
		list.Scheme = ""
		return list, nil
	}
	return hostlist.List{}, fmt.Errorf(
		"not a ZooKeeper address: %w; write [user:password@]host:port,host:port[/chroot]", err)
}
