package httpshop

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/httpconn"
	"github.com/lockbench/lockbench/strategies"
)

const (
	// defaultTimeout limits a request when there is no wait.
	defaultTimeout = 30 * time.Second
	reachWithin    = 10 * time.Second
	// connectWithin allows for one repeated SYN. After that the service's listen queue counts as full.
	connectWithin = 2500 * time.Millisecond
	// allConnectedWithin ends the opening of very many connections, before the first ones have been idle too long.
	allConnectedWithin = 30 * time.Second
	// dialsAtOnce stays within the shortest usual listen queue.
	dialsAtOnce = 4
	// commandsAtOnce keeps the operations that run a command from swamping the machine.
	commandsAtOnce = 2
)

// Options say how buyers behave, whatever they send.
type Options struct {
	// Wait limits each request, and how long a step is asked again. Zero means 30 s.
	Wait time.Duration
	// Retry gives the pauses before a step is asked again.
	Retry strategies.Retry
	// Meter counts the requests. It may be nil.
	Meter *strategies.Meter
	// Samples gives every [Result] its Sample, and Trace keeps the requests for [Shop.Exchanges].
	Samples, Trace bool
	// Pauses has the Pause and the Leave of an operation's steps apply. Those of the purchase are for
	// the caller of [Visit.Steps] to apply, who can wait without a goroutine.
	Pauses bool
}

// A Shop is one process's client of the service. Many goroutines may use it at once.
type Shop struct {
	*program
	options Options
	pools   []*httpconn.Pool
	// hosts has each instance's host and port.
	hosts []string
	// keepsCookies is false where each visit sends one request, and so could send none back.
	keepsCookies bool
	// untaken counts the requests that Connect has opened connections for.
	untaken atomic.Int64
	// commands has an element for each that is running.
	commands chan struct{}

	// mu guards these four, and each step's tally.
	mu sync.Mutex
	// rows are the steps that are counted, from a time on.
	rows []*step
	from time.Time
	// tracedSecrets are those of the exchanges in trace.
	trace         []*traced
	tracedSecrets []string

	// life ends with Close.
	life context.Context
	end  context.CancelFunc
}

// Open makes no connection yet.
func Open(config Config, options Options) (*Shop, error) {
	compiled, err := config.compile()
	if err != nil {
		return nil, err
	}
	if options.Wait <= 0 {
		options.Wait = defaultTimeout
	}
	s := &Shop{
		program:      compiled,
		options:      options,
		keepsCookies: config.Flow != nil || config.Again != "" || len(config.AgainStatus) > 0,
		commands:     make(chan struct{}, commandsAtOnce),
	}
	s.life, s.end = context.WithCancel(context.Background())
	if config.Flow != nil {
		s.addRows(config.Flow)
	}
	for _, r := range compiled.purchase[0].requests {
		pool := &httpconn.Pool{Address: hostPort(r.url)}
		if r.url.Scheme == "https" {
			// The authority may be meant for the servers alone, so the usual ones stay, if there are any.
			usual, _ := x509.SystemCertPool()
			roots := cmp.Or(usual, x509.NewCertPool())
			roots.AppendCertsFromPEM(config.TLSCA)
			pool.TLS = &tls.Config{ServerName: r.url.Hostname(), RootCAs: roots, NextProtos: []string{"http/1.1"}}
		}
		s.pools = append(s.pools, pool)
		s.hosts = append(s.hosts, pool.Address)
	}
	return s, nil
}

// Reach makes sure that every instance takes a connection. It sends no request, and keeps no connection.
func (s *Shop) Reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	for _, pool := range s.pools {
		probe, err := pool.Dial(ctx)
		switch {
		case conn.Is[x509.UnknownAuthorityError](err):
			return fmt.Errorf("--url: %w; give --tls-ca the authority that signed it", err)
		case errors.Is(err, httpconn.ErrHTTP2):
			return fmt.Errorf("--url: %w", err)
		case err != nil:
			return fmt.Errorf("--url: %w; is the service running?", err)
		}
		probe.Close()
	}
	return nil
}

// Connect opens connections for requests that are about to be sent at one instant, so that
// they need not queue to connect. It must not be used for requests that come later: some
// servers give each connection a worker, which does nothing else until the request arrives.
// It stops at the first failure, and leaves the other requests to connect for themselves.
func (s *Shop) Connect(ctx context.Context, requests int) {
	s.untaken.Store(int64(requests))
	ctx, cancel := context.WithTimeout(ctx, allConnectedWithin)
	defer cancel()
	dials, ctx := errgroup.WithContext(ctx)
	dials.SetLimit(dialsAtOnce)
	for i := 0; (i < requests || i%len(s.pools) != 0) && ctx.Err() == nil; i++ {
		pool := s.pools[i%len(s.pools)]
		dials.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, connectWithin)
			defer cancel()
			conn, err := pool.Dial(ctx)
			if err == nil {
				pool.Return(conn, time.Now())
			}
			return err
		})
	}
	_ = dials.Wait() // a request that cannot connect either will say why
}

// connection gives one that is idle, or else a new one.
func (s *Shop) connection(ctx context.Context, instance int, now time.Time) (*httpconn.Conn, error) {
	conn := s.pools[instance].Idle(now)
	if s.untaken.Load() > 0 && s.untaken.Add(-1) == 0 {
		for _, pool := range s.pools {
			pool.CloseUnused()
		}
	}
	if conn != nil {
		return conn, nil
	}
	ctx, cancel := context.WithDeadline(ctx, now.Add(s.options.Wait))
	defer cancel()
	return s.pools[instance].Dial(ctx)
}

// Leave closes one idle connection to an instance, as a buyer does who will not come back.
func (s *Shop) Leave(instance int) { s.pools[instance].CloseIdle(1) }

// Disconnect closes the idle connections, so that they occupy none of the service's workers.
func (s *Shop) Disconnect() {
	for _, pool := range s.pools {
		pool.CloseIdle(math.MaxInt)
	}
}

// Close closes the connections. A step that is under way ends with its next reply.
func (s *Shop) Close() error {
	s.end()
	for _, pool := range s.pools {
		pool.Close()
	}
	return nil
}
