// Package servers provides the servers of a run: the user's own as a guest,
// private ones started from installed programs, or the embedded Redis.
package servers

import (
	"context"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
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
	// Pooler says that the address is a pooler that lends a server's session for
	// one transaction at a time, so that no lock can be kept in a session.
	Pooler bool

	// Ping is one round trip to every server that is meant to be up, on
	// connections kept for it. It must not retry: an error means a lost server.
	Ping func(ctx context.Context) error
	// CPU, if set, is the processor time that the servers have used so far.
	CPU func(ctx context.Context) (time.Duration, error)
	// Sweep removes every key, table or node whose name contains the run's name.
	Sweep func(ctx context.Context, run string) error
	// Close disconnects, and stops and removes what was started.
	Close func()

	// Undergo is set on a service from Fleet.Breakable. It kills a server, and
	// returns once there is service again at the same Addresses and Ping works. It
	// says what it did, as "the primary was killed". Calls take turns.
	Undergo func(ctx context.Context, breakage Breakage) (story string, err error)
	// FreezeReplica, if set, lets the replica that the next failover promotes get
	// all that has been written, and nothing more.
	FreezeReplica func(ctx context.Context) error
	// ConfirmCommits, if set, makes each commit wait until the replica has it, so that a
	// failover loses none. FreezeReplica suspends that until the next failover.
	ConfirmCommits func(ctx context.Context) error
	// Persist, if set, takes the snapshot that later restarts load. Without it
	// such a server comes back empty.
	Persist func(ctx context.Context) error

	// gauges read each Redis server that has room to run out of.
	gauges []gauge
	tlsCA  []byte
	// replicated is set where a replica stands by.
	replicated *replicated
}

// Unlimited is the Spare of a server that states no limit.
const Unlimited = 1 << 30

// A Breakage is what a breakable service is built to undergo.
type Breakage int

// The breakages.
const (
	Failover Breakage = iota
	Restart
)

// NotAtHand is the error for a lack of means.
type NotAtHand = conn.NotAtHand

// A driver is all that lockbench knows about one kind of server.
type driver struct {
	// check refuses a malformed address without connecting. Like every error
	// here, its error never quotes a password.
	check func(address string) error
	// join connects to the user's server.
	join func(ctx context.Context, address string, options Options) (*Service, error)
	// start runs a private service that can undergo the breakages, or returns NotAtHand.
	start starter
	// reroute rewrites an address so that each host:port in it is replaced by what
	// via returns, or returns NotAtHand if a TCP proxy cannot stand in between.
	reroute func(address string, via func(hostPort string) (string, error)) (string, error)
}

type starter func(ctx context.Context, options Options, breakages []Breakage) (*Service, error)

// TLSCA is the authority that a client of the service trusts, if the user named one.
func (s *Service) TLSCA() []byte { return s.tlsCA }

// AdapterAddresses are the Addresses as any client library reads them.
func (s *Service) AdapterAddresses(ctx context.Context) ([]string, error) {
	addresses := slices.Clone(s.Addresses)
	if s.Kind != strategies.Redis && s.Kind != strategies.Redlock {
		return addresses, nil
	}
	for i, address := range addresses {
		var err error
		if addresses[i], err = redisconn.Ordinary(ctx, address, s.tlsCA); err != nil {
			return nil, err
		}
	}
	return addresses, nil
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
