package check

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/strategies"
)

// keysPerRig bounds what a lock's Prepare has to make. Each experiment takes a few.
const keysPerRig = 120

// A setup is what an experiment needs of its rig.
type setup struct {
	ttl time.Duration
	// ownServer is for an experiment that strikes the server, and so all of its clients.
	ownServer bool
}

// A rig is two processes of a lock, which serve one experiment after another.
type rig struct {
	*subject
	setup
	service   *servers.Service
	env       strategies.Env
	processes [2]*lockProcess
	keysUsed  int
}

// A lockProcess is an adapter, with its own proxy before each server.
type lockProcess struct {
	*execlock.Locker
	links proxy.Set
}

func (s *subject) newRig(ctx context.Context, needs setup) (_ *rig, err error) {
	r := &rig{subject: s, setup: needs, service: s.server}
	if needs.ownServer {
		if r.service, err = s.fleet.Breakable(ctx, s.entry.Needs, servers.Restart); err != nil {
			return nil, err
		}
	}
	r.env = environment("lockbench_check_"+strings.ToLower(rand.Text()[:10]), needs.ttl)
	if r.service != nil {
		r.env.Servers = r.service.Addresses
	}
	if s.entry.Prepare != nil {
		if err := s.entry.Prepare(ctx, r.env); err != nil {
			r.close()
			return nil, err
		}
	}
	return r, nil
}

func environment(namespace string, ttl time.Duration) strategies.Env {
	return strategies.Env{
		Namespace: namespace, Items: keysPerRig, TTL: ttl, Permits: 3, Pool: 6, Contenders: 6,
		Retry: strategies.Retry{Min: 2 * time.Millisecond, Max: 100 * time.Millisecond},
	}
}

// staff starts the processes that are missing.
func (r *rig) staff(ctx context.Context) error {
	var errs [2]error
	var starting sync.WaitGroup
	for i, p := range r.processes {
		if p == nil {
			starting.Go(func() { r.processes[i], errs[i] = r.start(ctx) })
		}
	}
	starting.Wait()
	if errs[0] != nil {
		return errs[0]
	}
	return errs[1]
}

func (r *rig) start(ctx context.Context) (_ *lockProcess, err error) {
	// Many JVMs that start at once would starve each other, and the experiments under way.
	if err := r.starts.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.starts.Release(1)
	p, env := &lockProcess{}, r.env
	if r.service != nil {
		p.links.Options.Protocol = r.service.Kind
		env.Servers, err = r.service.Reroute(p.links.Via)
	}
	if err == nil {
		p.Locker, err = execlock.Start(ctx, r.definition(env), env)
	}
	if err != nil {
		p.links.Close()
		return nil, err
	}
	return p, nil
}

func (s *subject) definition(env strategies.Env) execlock.Definition {
	d := execlock.Definition{Name: s.entry.Name, Server: s.entry.Needs, Command: s.entry.Command}
	if d.Command == nil {
		d.Command = append(s.Serve[:len(s.Serve):len(s.Serve)], s.entry.Name, env.Namespace, env.TTL.String())
	}
	if s.ownLease > 0 {
		d.Lease = &s.ownLease
	}
	return d
}

func (s *subject) onRedis() bool {
	return s.entry.Needs == strategies.Redis || s.entry.Needs == strategies.Redlock
}

func (r *rig) nextKey() string {
	r.keysUsed++
	return r.env.Key(r.keysUsed - 1)
}

// pingPatience is for a request that needs no server.
const pingPatience = 10 * time.Second

// trouble tells of a process that has died, broken the protocol or stopped answering.
func (r *rig) trouble(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingPatience)
	defer cancel()
	for _, p := range r.processes {
		if p == nil {
			continue
		}
		if err := p.Ping(ctx); errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("adapter %s hangs: for %v it did not answer even a request that needs no server", r.entry.Name, pingPatience)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) dismiss(i int) {
	if p := r.processes[i]; p != nil {
		p.Process().Kill()
		_ = p.Close() // it only waits
		p.links.Close()
		r.processes[i] = nil
	}
}

func (r *rig) close() {
	if r == nil {
		return
	}
	r.dismiss(0)
	r.dismiss(1)
	if r.ownServer {
		r.service.Close()
	}
}
