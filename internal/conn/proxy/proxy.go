// Package proxy stands between clients and a server, on toxiproxy, to delay, hold
// or drop their traffic at an exact point.
package proxy

import (
	"strings"
	"sync"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
)

// Options describe a proxy.
type Options struct {
	// RoundTrip is added to every exchange, half in each direction.
	RoundTrip time.Duration
	// IsChatter, if set, picks out traffic that the valves neither count nor aim at.
	IsChatter func(chunk []byte) bool
}

// A Proxy listens on loopback and forwards to one server.
type Proxy struct {
	// Requests controls what clients send, and Replies what comes back.
	Requests, Replies *Valve
	inner             *toxiproxy.Proxy
	snares            snares

	mu   sync.Mutex
	cuts int
}

var registerValve = sync.OnceFunc(func() { toxics.Register("valve", new(valveToxic)) })

// Start opens a proxy before the server at host:port.
func Start(upstream string, options Options) (*Proxy, error) {
	registerValve()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	p := &Proxy{
		Requests: newValve(options), Replies: newValve(options),
		inner: toxiproxy.NewProxy(server, "lockbench", "127.0.0.1:0", upstream),
	}
	for stream, valve := range map[string]*Valve{"upstream": p.Requests, "downstream": p.Replies} {
		toxic, err := p.inner.Toxics.AddToxicJson(strings.NewReader(`{"type":"valve","stream":"` + stream + `"}`))
		if err != nil {
			return nil, err
		}
		*toxic.Toxic.(*valveToxic) = valveToxic{valve, &p.snares, valve == p.Requests}
	}
	return p, p.inner.Start()
}

// Address is the host:port that clients connect to.
func (p *Proxy) Address() string { return p.inner.Listen }

// Redirect closes all connections, and sends new ones to another server.
func (p *Proxy) Redirect(upstream string) error {
	return p.inner.Update(&toxiproxy.Proxy{Listen: p.inner.Listen, Upstream: upstream, Enabled: true})
}

// Cut holds all traffic back, both ways, until each Cut has had its Heal.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts++
	p.Requests.Shut()
	p.Replies.Shut()
}

// Heal undoes one Cut.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cuts--; p.cuts == 0 {
		p.Requests.Open()
		p.Replies.Open()
	}
}

// Reset breaks every connection, losing what they held, and returns their number.
func (p *Proxy) Reset() int { return max(p.Requests.reset(), p.Replies.reset()) }

// Close ends all connections and refuses new ones. It may be called again.
func (p *Proxy) Close() {
	p.inner.Stop()
	p.Requests.Open()
	p.Replies.Open()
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
