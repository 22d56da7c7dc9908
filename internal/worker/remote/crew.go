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

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/crew"
)

const (
	// mostUnproven bounds the descriptors that strangers can tie up.
	mostUnproven = 512
	// mostRefusalsTold keeps a port scan from filling the log.
	mostRefusalsTold = 20
)

// A Crew is the hosts that join a coordinator. It serves one trial at a time.
type Crew struct {
	options  Options
	size     int
	listener net.Listener
	deadline time.Time
	life     context.Context
	hangUp   context.CancelFunc
	running  sync.WaitGroup
	refusals atomic.Int64

	mu    sync.Mutex
	seats []*seat
	// complete is closed once every seat is taken. Until then a host that leaves
	// frees its seat; from then on the seats never change.
	complete chan struct{}
	closing  bool
}

// Listen starts to admit hosts, until there are size of them.
func Listen(options Options, size int) (*Crew, error) {
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, err
	}
	c := &Crew{options: options, size: size, listener: listener, deadline: time.Now().Add(options.JoinTimeout), complete: make(chan struct{})}
	c.life, c.hangUp = context.WithCancel(context.Background())
	options.logf("listening on %s: waiting up to %s for %d to join", c.Address(), options.JoinTimeout, size)
	c.running.Go(c.accept)
	return c, nil
}

// Address has the port that was chosen for port 0.
func (c *Crew) Address() string { return c.listener.Addr().String() }

func (c *Crew) accept() {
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
			l := newLink(c.life, socket, tls.Server(socket, c.options.Credentials.config))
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

func (c *Crew) admit(l *link) (*seat, error) {
	if err := l.handshake(); err != nil {
		return nil, fmt.Errorf("it did not prove that it has this %s (%w)", TokenVariable, err)
	}
	var hello greeting
	if err := l.receive(&hello); err != nil {
		return nil, err
	}
	s := &seat{link: l, name: fmt.Sprintf("%.64s at %s", hello.Host, l.socket.RemoteAddr()), greeted: make(chan struct{})}
	defer close(s.greeted)
	if err := c.place(s, hello.Version); err != nil {
		_ = l.send(greeting{Version: c.options.Version, Refusal: err.Error()})
		return nil, err
	}
	_ = l.send(greeting{Version: c.options.Version}) // listen meets the same error
	return s, nil
}

func (c *Crew) place(s *seat, version string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case version != c.options.Version:
		return fmt.Errorf("the worker is lockbench %.80s and the coordinator is %s: run the same version on both", version, c.options.Version)
	case c.closing:
		return errors.New("the run is over")
	case len(c.seats) == c.size:
		return fmt.Errorf("the run already has the %d that --remote asks for", c.size)
	}
	c.seats = append(c.seats, s)
	c.options.logf("joined %d/%d: %s", len(c.seats), c.size, s.name)
	if len(c.seats) == c.size {
		close(c.complete)
	}
	return nil
}

func (c *Crew) vacate(s *seat) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.seats) < c.size && !c.closing {
		c.seats = slices.DeleteFunc(c.seats, func(other *seat) bool { return other == s })
		c.options.logf("%v; its place is free again", s.lost())
	}
}

func (c *Crew) tellRefusal(from net.Addr, reason error) {
	switch n := c.refusals.Add(1); {
	case c.life.Err() != nil:
	case n <= mostRefusalsTold:
		c.options.logf("refused %s: %v", from, reason)
	case n == mostRefusalsTold+1:
		c.options.logf("further refusals are not shown")
	}
}

// Hire waits for the whole crew, and starts a worker on each of its first n hosts.
func (c *Crew) Hire(ctx context.Context, n int) ([]*crew.Member, error) {
	if err := c.await(ctx); err != nil {
		return nil, err
	}
	for _, s := range c.seats {
		if err := s.lost(); err != nil {
			return nil, err
		}
	}
	members := make([]*crew.Member, n)
	var hiring errgroup.Group
	hiring.SetLimit(hiredAtOnce)
	for i, s := range c.seats[:n] {
		hiring.Go(func() (err error) {
			<-s.greeted
			members[i], err = s.hire()
			return err
		})
	}
	if err := hiring.Wait(); err != nil {
		for _, member := range members {
			if member != nil {
				member.Dismiss()
			}
		}
		return nil, err
	}
	return members, nil
}

// hiredAtOnce is low so that probes do not queue here, which would widen the bounds.
const hiredAtOnce = 8

func (c *Crew) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.complete:
	case <-time.After(time.Until(c.deadline)):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.seats) < c.size {
		return fmt.Errorf("only %d of %d workers joined within %s: start each with `lockbench worker --join ADDR` and the same %s, or raise --join-timeout",
			len(c.seats), c.size, c.options.JoinTimeout, TokenVariable)
	}
	return nil
}

// Close sends the hosts home. They are told of failure, unless it is nil.
func (c *Crew) Close(failure error) {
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
	for _, s := range c.seats {
		c.running.Go(func() {
			<-s.greeted
			s.post(goodbye)
		})
	}
	for _, s := range c.seats {
		<-s.life.Done()
	}
	c.hangUp()
	c.running.Wait()
}
