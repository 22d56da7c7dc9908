// Package proxy stands between clients and a server, on toxiproxy, to delay, cut or
// record their traffic, and to catch a single request or its reply.
package proxy

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/lockbench/lockbench/strategies"
)

// Options describe a proxy.
type Options struct {
	// RoundTrip is added to every exchange, half in each direction.
	RoundTrip time.Duration
	// Protocol must be set for requests to be caught or recorded. Without it the proxy
	// does not look at what it carries.
	Protocol strategies.Server
}

// A Proxy listens on loopback and forwards to one server.
type Proxy struct {
	options     Options
	inner       *toxiproxy.Proxy
	connections atomic.Int32

	mu sync.Mutex
	// healed is nil unless there are cuts, and is closed when the last of them ends.
	cuts   int
	healed chan struct{}
	// broken is closed to end the connections that are open.
	broken   chan struct{}
	accepted *connection
	catches  []*Catch
}

var registerToxic = sync.OnceFunc(func() { toxics.Register("lockbench", new(toxic)) })

// Start opens a proxy before the server at host:port.
func Start(upstream string, options Options) (*Proxy, error) {
	registerToxic()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	p := &Proxy{options: options, broken: make(chan struct{}), inner: toxiproxy.NewProxy(server, "lockbench", "127.0.0.1:0", upstream)}
	for _, stream := range []string{"upstream", "downstream"} {
		added, err := p.inner.Toxics.AddToxicJson(strings.NewReader(`{"type":"lockbench","stream":"` + stream + `"}`))
		if err != nil {
			return nil, err
		}
		*added.Toxic.(*toxic) = toxic{proxy: p, carriesRequests: stream == "upstream"}
	}
	return p, p.inner.Start()
}

// Address is the host:port that clients connect to.
func (p *Proxy) Address() string { return p.inner.Listen }

// Redirect closes all connections, and sends new ones to another server.
func (p *Proxy) Redirect(upstream string) error {
	return p.inner.Update(&toxiproxy.Proxy{Listen: p.inner.Listen, Upstream: upstream, Enabled: true})
}

// Cut holds all traffic back, both ways, until each Cut has had its Heal. As in a cut
// network, nothing is lost and nobody is told.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cuts++; p.cuts == 1 {
		p.healed = make(chan struct{})
	}
}

// Heal undoes one Cut.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cuts--; p.cuts == 0 {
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
func (p *Proxy) Connections() int { return int(p.connections.Load()) }

// Reset breaks every connection, losing what they held, and returns their number.
func (p *Proxy) Reset() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	open := p.Connections()
	close(p.broken)
	p.broken = make(chan struct{})
	return open
}

// Close ends all connections and refuses new ones. It may be called again.
func (p *Proxy) Close() {
	p.inner.Stop()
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
