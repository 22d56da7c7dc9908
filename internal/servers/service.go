// Package servers provides the servers of a run: the user's own as a guest,
// private ones started from installed programs, or the embedded Redis stand-in.
package servers

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// A Service is a running server, or a group that acts as one kind.
type Service struct {
	Kind strategies.Server
	// Addresses become Env.Servers. They may hold passwords.
	Addresses []string
	// Info has all but Role, Kind and RTTMs filled in by the driver.
	Info results.Server
	// Spare is how many more connections each server takes from this host, or
	// Unlimited where it does not tell. SpareSetting names the limit.
	Spare        int
	SpareSetting string

	// Ping is one round trip to every server that is meant to be up, on
	// connections kept for it. It must not retry: an error means a lost server.
	Ping func(ctx context.Context) error
	// CPU, if set, is the processor time that the servers have used so far.
	CPU func(ctx context.Context) (time.Duration, error)
	// Sweep removes every key, table or node whose name contains the run's name.
	Sweep func(ctx context.Context, run string) error
	// Close disconnects, and stops and removes what was started.
	Close func()

	// BeforeLocking, if set, prepares for Break. It runs before the lock is first taken.
	BeforeLocking func(ctx context.Context) error
	// Break is set on a service from Fleet.Fragile. It kills or restarts a
	// server, and returns once there is service again at the same Addresses and
	// Ping works. It says what it did, as "the primary was killed".
	Break func(ctx context.Context) (string, error)
}

// Unlimited is the Spare of a server that states no limit.
const Unlimited = 1 << 30

// A Breakage is what a fragile service is built to undergo.
type Breakage int

// The breakages.
const (
	Failover Breakage = iota
	Restart
)

// NotAtHand is the error for a server that is neither given nor installed, or a
// fault that it cannot undergo. Its text says what to install or which flag to give.
type NotAtHand string

func (e NotAtHand) Error() string { return string(e) }

// A driver is all that lockbench knows about one kind of server.
type driver struct {
	// check refuses a malformed address without connecting. Like every error
	// here, its error never quotes a password.
	check func(address string) error
	// join connects to the user's server.
	join func(ctx context.Context, address string, options Options) (*Service, error)
	// start runs a private server, or returns NotAtHand.
	start func(ctx context.Context, options Options) (*Service, error)
	// fragile starts a private service that has Break, or returns NotAtHand.
	fragile func(ctx context.Context, options Options, breakage Breakage) (*Service, error)
	// reroute rewrites an address so that each host:port in it is replaced by what
	// via returns, or returns NotAtHand if a TCP proxy cannot stand in between.
	reroute func(address string, via func(hostPort string) (string, error)) (string, error)
	// chatter, if set, recognises a chunk of traffic, in either direction, that is
	// only keep-alives or notifications, so that faults do not take it for a
	// request or its reply.
	chatter func(chunk []byte) bool
}

// Reroute returns the service's addresses as seen through proxies.
func (s *Service) Reroute(via func(hostPort string) (string, error)) ([]string, error) {
	rerouted := make([]string, len(s.Addresses))
	for i, address := range s.Addresses {
		var err error
		if rerouted[i], err = driverOf(s.Kind).reroute(address, via); err != nil {
			return nil, err
		}
	}
	return rerouted, nil
}

// IsChatter tells whether a chunk of the service's traffic is neither a request
// nor a reply.
func (s *Service) IsChatter(chunk []byte) bool {
	chatter := driverOf(s.Kind).chatter
	return chatter != nil && chatter(chunk)
}
