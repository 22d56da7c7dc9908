// Package proxy stands between clients and a server, to delay, cut or
// record their traffic, and to catch a single request or its reply.
package proxy

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/strategies"
)

// Options describe a proxy.
type Options struct {
	// RoundTrip is added to every exchange, half in each direction.
	RoundTrip time.Duration
	// Protocol must be set for requests to be caught or recorded. Without it the proxy
	// does not look at what it carries.
	Protocol strategies.Server
	// Syncs makes a request of each [protocol.Statement.Sync].
	Syncs bool
}

// A Proxy listens on loopback and forwards to one server.
type Proxy struct {
	options  Options
	listener net.Listener

	mu       sync.Mutex
	upstream string
	open     map[*connection]bool
	// broken is closed to end the connections that are open.
	broken chan struct{}
	cuts   int
	// healed is nil unless there are cuts, and is closed when the last of them ends.
	healed  chan struct{}
	catches []*Catch
}

// Start opens a proxy before the server at host:port.
func Start(upstream string, options Options) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		options:  options,
		listener: listener,
		upstream: upstream,
		open:     map[*connection]bool{},
		broken:   make(chan struct{}),
	}
	go p.serve()
	return p, nil
}

// serve connects clients in turn, so that they reach the server in the order that they came.
func (p *Proxy) serve() {
	defer p.Close() // also ends a connection that was being made while the proxy closed
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.connect(client)
	}
}

var connectionsSoFar atomic.Int64

func (p *Proxy) connect(client net.Conn) {
	p.mu.Lock()
	upstream := p.upstream
	p.mu.Unlock()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		_ = client.Close()
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	c := &connection{
		proxy:    p,
		client:   client,
		server:   server,
		number:   connectionsSoFar.Add(1),
		protocol: protocol.Follow(p.options.Protocol),
		broken:   p.broken,
		hungUp:   make(chan struct{}),
	}
	if upstream != p.upstream { // redirected meanwhile
		c.close()
		return
	}
	p.open[c] = true
	go c.carry(server, client)
	go func() {
		c.carry(client, server)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, c)
	}()
}

// Address is the host:port that clients connect to.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Redirect closes all connections, and sends new ones to another server.
func (p *Proxy) Redirect(upstream string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.upstream = upstream
	p.breakAll()
}

// Cut holds all traffic back, both ways, until each Cut has had its Heal. As in a cut
// network, nothing is lost and nobody is told.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts++
	if p.cuts == 1 {
		p.healed = make(chan struct{})
	}
}

// Heal undoes one Cut.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts--
	if p.cuts == 0 {
		close(p.healed)
		p.healed = nil
	}
}

func (p *Proxy) whenHealed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.healed
}

func (p *Proxy) armed() []*Catch {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.catches
}

// Connections is how many are open.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.open)
}

// Reset breaks every connection, losing what they held, and returns their number.
func (p *Proxy) Reset() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	open := len(p.open)
	p.breakAll()
	return open
}

func (p *Proxy) breakAll() {
	close(p.broken)
	p.broken = make(chan struct{})
	for c := range p.open {
		c.close()
	}
	clear(p.open)
}

// Close ends all connections and refuses new ones. It may be called again.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Reset()
}

// A Set is the proxies before one service's servers.
type Set struct {
	Options Options
	Proxies []*Proxy
}

// Via starts a proxy before a server and returns its address.
func (s *Set) Via(upstream string) (string, error) {
	p, err := Start(upstream, s.Options)
	if err != nil {
		return "", err
	}
	s.Proxies = append(s.Proxies, p)
	return p.Address(), nil
}

// Close closes every proxy.
func (s *Set) Close() {
	for _, p := range s.Proxies {
		p.Close()
	}
}
