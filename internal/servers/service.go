// Package servers provides the servers of a run: the user's own as a guest,
// private ones started from installed programs, or the embedded Redis.
package servers

import (
	"context"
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
	// TLSCA is the authority that a client of the service trusts, if the user named one.
	TLSCA []byte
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
	// Sweep, on the user's server, removes every key, table or node whose name contains the run's name.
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

	// watched asks each Redis server that has room to run out of. With go-redis's client here in place
	// of a function, every package that names a Service would take three seconds longer to compile.
	watched []func(context.Context) (redisFacts, error)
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

// limitTo lowers Spare to what one more of the server's limits leaves.
func (s *Service) limitTo(spare int, setting string) {
	if spare < s.Spare {
		s.Spare, s.SpareSetting = max(0, spare), setting
	}
}

// AdapterAddresses are the Addresses as any client library reads them.
func (s *Service) AdapterAddresses(ctx context.Context) ([]string, error) {
	if !IsRedis(s.Kind) {
		return s.Addresses, nil
	}
	return s.rewrite(func(address string) (string, error) { return redisconn.Ordinary(ctx, address, s.TLSCA) })
}

// Reroute returns the service's addresses as seen through proxies.
func (s *Service) Reroute(via Via) ([]string, error) {
	return s.rewrite(func(address string) (string, error) { return drivers[s.Kind].reroute(address, via) })
}

func (s *Service) rewrite(change func(address string) (string, error)) (addresses []string, _ error) {
	for _, address := range s.Addresses {
		changed, err := change(address)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, changed)
	}
	return addresses, nil
}
