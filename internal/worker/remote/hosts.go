package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/launch"
)

const (
	// mostUnproven bounds the descriptors that strangers can tie up.
	mostUnproven = 512
	// mostRefusalsTold keeps a port scan from filling the log.
	mostRefusalsTold = 20
)

// Hosts are those that join a coordinator. They serve one trial at a time.
type Hosts struct {
	Options
	size     int
	listener net.Listener
	deadline time.Time
	life     context.Context
	hangUp   context.CancelFunc
	running  sync.WaitGroup
	refusals atomic.Int64

	mu     sync.Mutex
	joined []*joinedHost
	// complete is closed once all have joined. Until then a host that leaves
	// makes room for another; from then on the list never changes.
	complete chan struct{}
	closing  bool
}

// Listen starts to admit hosts, until there are size of them.
func Listen(options Options, size int) (*Hosts, error) {
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, err
	}
	c := &Hosts{
		Options:  options,
		size:     size,
		listener: listener,
		deadline: time.Now().Add(options.JoinTimeout),
		complete: make(chan struct{}),
	}
	c.life, c.hangUp = context.WithCancel(context.Background())
	options.logf("listening on %s: waiting up to %s for %d to join", c.Address(), options.JoinTimeout, size)
	c.running.Go(c.accept)
	return c, nil
}

// Address has the port that was chosen for port 0.
func (c *Hosts) Address() string { return c.listener.Addr().String() }

func (c *Hosts) accept() {
	unproven := make(chan struct{}, mostUnproven)
	for {
		socket, err := c.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			_ = clock.Sleep(c.life, retryEvery) // out of descriptors, for now
			continue
		}
		select {
		case unproven <- struct{}{}:
		default:
			_ = socket.Close() // a worker tries again
			continue
		}
		c.running.Go(func() {
			l := newLink(c.life, socket, tls.Server(socket, c.Credentials.config))
			s, err := c.admit(l)
			<-unproven
			if err != nil {
				l.fail(err)
				c.tellRefusal(socket.RemoteAddr(), err)
				return
			}
			s.listen()
			c.vacate(s)
		})
	}
}

func (c *Hosts) admit(l *link) (*joinedHost, error) {
	if err := l.handshake(); err != nil {
		return nil, fmt.Errorf("it did not prove that it has this %s (%w)", TokenVariable, err)
	}
	var hello greeting
	if err := l.receive(&hello); err != nil {
		return nil, err
	}
	s := &joinedHost{link: l, name: fmt.Sprintf("%.64s at %s", hello.Host, l.socket.RemoteAddr())}
	err := c.place(s, hello.Version)
	if err != nil {
		_ = l.send(greeting{Version: c.Version, Refusal: err.Error()})
	}
	return s, err
}

func (c *Hosts) place(s *joinedHost, version string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case version != c.Version:
		return fmt.Errorf("the worker is lockbench %.80s and the coordinator is %s: run the same version on both",
			version, c.Version)
	case c.closing:
		return errors.New("the run is over")
	case len(c.joined) == c.size:
		return fmt.Errorf("the run already has the %d that --remote asks for", c.size)
	}
	// The greeting goes out before anyone else knows of the link, and is too small to block.
	_ = s.send(greeting{Version: c.Version}) // listen meets the same error
	c.joined = append(c.joined, s)
	c.logf("joined %d/%d: %s", len(c.joined), c.size, s.name)
	if len(c.joined) == c.size {
		close(c.complete)
	}
	return nil
}

func (c *Hosts) vacate(s *joinedHost) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.joined) < c.size && !c.closing {
		c.joined = slices.DeleteFunc(c.joined, func(other *joinedHost) bool { return other == s })
		c.logf("%v; its place is free again", s.lost())
	}
}

func (c *Hosts) tellRefusal(from net.Addr, reason error) {
	n := c.refusals.Add(1)
	switch {
	case c.life.Err() != nil:
	case n <= mostRefusalsTold:
		c.logf("refused %s: %v", from, reason)
	case n == mostRefusalsTold+1:
		c.logf("further refusals are not shown")
	}
}

// Launch waits for all the hosts, and starts a worker on each of its first n hosts.
func (c *Hosts) Launch(ctx context.Context, n int) ([]*launch.Worker, error) {
	if err := c.await(ctx); err != nil {
		return nil, err
	}
	for _, s := range c.joined {
		if err := s.lost(); err != nil {
			return nil, err
		}
	}
	return launch.Several(n, func(nth int) (*launch.Worker, error) { return c.joined[nth].startWorker() })
}

func (c *Hosts) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.complete:
	case <-time.After(time.Until(c.deadline)):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.joined) < c.size {
		return fmt.Errorf("only %d of %d workers joined within %s: start each with `lockbench worker --join ADDR` "+
			"and the same %s, or raise --join-timeout", len(c.joined), c.size, c.JoinTimeout, TokenVariable)
	}
	return nil
}

// Close sends the hosts home. They are told of failure, unless it is nil.
func (c *Hosts) Close(failure error) {
	_ = c.listener.Close()
	c.mu.Lock()
	c.closing = true
	c.mu.Unlock()

	goodbye := frame{Kind: farewell}
	if failure != nil {
		goodbye.Text = failure.Error()
	}
	// Each host hangs up first: closing on unread probes would reset the connection,
	// and could lose the farewell.
	patience := time.AfterFunc(silence, c.hangUp)
	defer patience.Stop()
	for _, s := range c.joined {
		c.running.Go(func() { s.post(goodbye) })
	}
	for _, s := range c.joined {
		<-s.life.Done()
	}
	c.hangUp()
	c.running.Wait()
}
