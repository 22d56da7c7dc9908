package check

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/strategies"
)

const (
	// keysPerRig bounds what a lock's Prepare has to make. A long search uses them again.
	keysPerRig = 4096
	// ownersPerProcess is the most calls that one experiment has open in one process.
	ownersPerProcess = 6
)

// A setup is what an experiment needs of its rig.
type setup struct {
	ttl time.Duration
	// ownServer is for an experiment that strikes the server, and so all of its clients.
	ownServer bool
}

// A rig is a namespace on a server, and the processes of the lock that use it. Experiments
// borrow those processes, because one may take seconds to start.
type rig struct {
	*subject
	setup
	open     func() error
	service  *servers.Service
	env      strategies.Env
	keysUsed atomic.Int64

	// The subject's mutex guards these.
	busy      bool
	processes []*lockProcess
}

// A lockProcess is an adapter, with its own proxy before each server.
type lockProcess struct {
	*execlock.Locker
	links proxy.Set
	start func() error
	// users counts the experiments that have borrowed it. If shared is set, more may join them.
	users           int
	shared, retired bool
	// contended is done once it has waited for a lock that another process held.
	contended sync.Once
}

// rigFor returns a rig that is open. One with a server of its own is the caller's until it clears busy.
func (s *subject) rigFor(ctx context.Context, needs setup) (*rig, error) {
	s.mu.Lock()
	i := slices.IndexFunc(s.rigs, func(r *rig) bool { return r.setup == needs && !r.busy })
	if i < 0 {
		r := &rig{subject: s, setup: needs, service: s.server}
		r.open = sync.OnceValue(func() error { return r.prepare(ctx) })
		i = len(s.rigs)
		s.rigs = append(s.rigs, r)
	}
	r := s.rigs[i]
	r.busy = needs.ownServer
	s.mu.Unlock()
	return r, r.open()
}

func (r *rig) prepare(ctx context.Context) (err error) {
	if r.ownServer {
		if r.service, err = r.fleet.Breakable(ctx, r.Needs, servers.Restart); err != nil {
			return err
		}
	}
	r.env = environment(r.Needs, "lockbench_check_"+strings.ToLower(rand.Text()[:10]), r.ttl)
	if r.service != nil {
		r.env.Servers = r.service.Addresses
	}
	if r.Prepare == nil {
		return nil
	}
	return r.Prepare(ctx, r.env)
}

func environment(server strategies.Server, namespace string, ttl time.Duration) strategies.Env {
	return strategies.Env{
		Namespace:  namespace,
		Items:      keysPerRig,
		TTL:        ttl,
		Permits:    3,
		Pool:       ownersPerProcess,
		Contenders: ownersPerProcess * sharers(server),
		Retry:      strategies.Retry{Min: 2 * time.Millisecond, Max: 100 * time.Millisecond},
	}
}

// sharers is how many experiments may share a process that none of them strikes. Locks on
// the other servers tie up a connection or a session for each owner, and could run out.
func sharers(server strategies.Server) int {
	if servers.IsRedis(server) || server == strategies.ZooKeeper {
		return 4
	}
	return 1
}

// borrow returns a process, which the caller starts and gives back.
func (r *rig) borrow(ctx context.Context, shared, fresh bool) *lockProcess {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.processes, func(p *lockProcess) bool {
		return shared && p.shared && !p.retired && p.users > 0 && p.users < sharers(r.Needs)
	})
	if i < 0 {
		i = slices.IndexFunc(r.processes, func(p *lockProcess) bool { return p.users == 0 })
	}
	if i < 0 || fresh {
		p := &lockProcess{retired: fresh}
		p.start = sync.OnceValue(func() error { return r.start(ctx, p) })
		i = len(r.processes)
		r.processes = append(r.processes, p)
	}
	p := r.processes[i]
	p.users++
	p.shared = shared
	return p
}

// giveBack ends a process that is not fit for another experiment, once nobody uses it.
func (r *rig) giveBack(p *lockProcess, fit bool) {
	r.mu.Lock()
	p.users--
	p.retired = p.retired || !fit
	over := p.retired && p.users == 0
	r.processes = slices.DeleteFunc(r.processes, func(other *lockProcess) bool { return over && other == p })
	r.mu.Unlock()
	if over {
		p.end()
	}
}

func (r *rig) start(ctx context.Context, p *lockProcess) (err error) {
	// Many JVMs that start at once would starve each other, and the experiments under way.
	if err := r.starts.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.starts.Release(1)
	env := r.env
	if r.service != nil {
		p.links.Options.Protocol = r.Needs
		if env.Servers, err = r.service.Reroute(p.links.Via); err != nil {
			return err
		}
	}
	p.Locker, err = execlock.Start(ctx, r.definition(), env)
	return err
}

func (p *lockProcess) end() {
	if p.Locker != nil {
		p.Process.Kill()
		_ = p.Close() // it only waits
	}
	p.links.Close()
}

func (r *rig) definition() execlock.Definition {
	d := execlock.Definition{Name: r.Name, Server: r.Needs, Command: r.Command}
	if d.Command == nil {
		d.Command = slices.Concat(r.Serve, []string{r.Name, r.env.Namespace, r.ttl.String()})
	}
	if r.ownLease > 0 {
		d.Lease = &r.ownLease
	}
	return d
}

// nextKey leaves the last key to the processes' warm-up.
func (r *rig) nextKey() string { return r.env.Key(int(r.keysUsed.Add(1) % (keysPerRig - 1))) }

// pingPatience is for a request that needs no server.
const pingPatience = 10 * time.Second

// trouble tells of a process that has died, broken the protocol or stopped answering.
func (r *rig) trouble(ctx context.Context, p *lockProcess) error {
	ctx, cancel := context.WithTimeout(ctx, pingPatience)
	defer cancel()
	err := p.Ping(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("adapter %s hangs: for %v it did not answer even a request that needs no server",
			r.Name, pingPatience)
	}
	return err
}

// closeRigs may be called once no experiment is under way.
func (s *subject) closeRigs() {
	var closing sync.WaitGroup
	for _, r := range s.rigs {
		for _, p := range r.processes {
			closing.Go(p.end)
		}
		if r.ownServer && r.service != nil {
			closing.Go(r.service.Close)
		}
	}
	closing.Wait()
	s.rigs = nil
}
