package servers

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
)

// A replicatedServer is a program whose nodes elect a leader: ZooKeeper or etcd.
type replicatedServer interface {
	// command runs one of the members, and keeps the data that it finds.
	command(members []*member, index int) (*exec.Cmd, error)
	// leads fails unless the member, and no stranger on its port, serves clients.
	leads(ctx context.Context, m *member) (bool, error)
	// connect describes the service at the given hosts.
	connect(ctx context.Context, hosts []string) (*Service, error)
}

// A member is one node of a private ensemble.
type member struct {
	clientPort, peerPort, electionPort int

	dir       string
	removeDir func()
	process   *process.Process // nil while it is down
}

func newMember() (m *member, err error) {
	m = &member{}
	for _, port := range []*int{&m.clientPort, &m.peerPort, &m.electionPort} {
		if *port, err = freePort(); err != nil {
			return nil, err
		}
	}
	m.dir, m.removeDir, err = process.TempDir()
	return m, err
}

func (m *member) host() string { return loopback(m.clientPort) }

func (m *member) kill() {
	if m.process != nil {
		m.process.Kill()
		m.process = nil
	}
}

// An ensemble is a private cluster of one or more members.
type ensemble struct {
	server  replicatedServer
	members []*member
	// living is connected to the members that are meant to be up.
	living atomic.Pointer[Service]
}

func startSingle(ctx context.Context, server replicatedServer) (*Service, error) {
	return (&ensemble{server: server}).start(ctx, 1)
}

func startFragile(ctx context.Context, server replicatedServer, breakage Breakage) (*Service, error) {
	e := &ensemble{server: server}
	size, strike := 3, e.killLeader
	if breakage == Restart {
		size, strike = 1, e.restart
	}
	service, err := e.start(ctx, size)
	if err == nil {
		service.Break = strike
	}
	return service, err
}

func (e *ensemble) start(ctx context.Context, size int) (_ *Service, err error) {
	defer func() {
		if err != nil {
			e.stop()
		}
	}()
	for range size {
		m, err := newMember()
		if err != nil {
			return nil, err
		}
		e.members = append(e.members, m)
	}
	if err := e.launch(ctx); err != nil {
		return nil, err
	}
	service := *e.living.Load()
	service.Info.Origin, service.Info.Nodes, service.Info.Durable = results.OriginPrivate, size, new(true)
	service.Ping = func(ctx context.Context) error { return e.living.Load().Ping(ctx) }
	service.Sweep = func(ctx context.Context, run string) error { return e.living.Load().Sweep(ctx, run) }
	service.Close = e.stop
	return &service, nil
}

// launch starts the members side by side, since none serves without a quorum.
func (e *ensemble) launch(ctx context.Context) error {
	launching, launchCtx := errgroup.WithContext(ctx)
	for i, m := range e.members {
		launching.Go(func() error {
			cmd, err := e.server.command(e.members, i)
			if err != nil {
				return err
			}
			m.process, err = launch(launchCtx, cmd, func(ctx context.Context, _ int) error {
				_, err := e.server.leads(ctx, m)
				return err
			})
			return err
		})
	}
	if err := launching.Wait(); err != nil {
		return err
	}
	return e.reconnect(ctx)
}

func (e *ensemble) running() []*member {
	return slices.DeleteFunc(slices.Clone(e.members), func(m *member) bool { return m.process == nil })
}

// awaitLeader returns once every running member serves and one of them leads.
func (e *ensemble) awaitLeader(ctx context.Context) (leader *member, err error) {
	err = await(ctx, func(ctx context.Context) error {
		leader = nil
		for _, m := range e.running() {
			leads, err := e.server.leads(ctx, m)
			if err != nil {
				return err
			}
			if leads {
				leader = m
			}
		}
		if leader == nil {
			return errors.New("no leader was elected")
		}
		return nil
	})
	return leader, err
}

func (e *ensemble) reconnect(ctx context.Context) error {
	if _, err := e.awaitLeader(ctx); err != nil {
		return err
	}
	var hosts []string
	for _, m := range e.running() {
		hosts = append(hosts, m.host())
	}
	return await(ctx, func(ctx context.Context) error {
		service, err := e.server.connect(ctx, hosts)
		if err != nil {
			return err
		}
		if stale := e.living.Swap(service); stale != nil {
			go stale.Close() // would wait for a dead server, while the holder's lease runs
		}
		return nil
	})
}

func (e *ensemble) killLeader(ctx context.Context) (string, error) {
	leader, err := e.awaitLeader(ctx)
	if err != nil {
		return "", err
	}
	leader.kill()
	return "the leader of three nodes was killed, and the other two elected a new one", e.reconnect(ctx)
}

func (e *ensemble) restart(ctx context.Context) (string, error) {
	e.members[0].kill()
	return "the server was killed, and restarted with its data", e.launch(ctx)
}

func (e *ensemble) stop() {
	if service := e.living.Load(); service != nil {
		service.Close()
	}
	for _, m := range e.members {
		m.kill()
		m.removeDir()
	}
}

// environWithout keeps the user's settings for their own server from a private one.
func environWithout(prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}

// reachAny opens each host on its own and returns those that answered. Like the
// servers' own clients, it is content with one.
func reachAny[Client any](hosts []string, open func(host string) (Client, error)) ([]Client, error) {
	clients, errs := make([]Client, len(hosts)), make([]error, len(hosts))
	var opening sync.WaitGroup
	for i, host := range hosts {
		opening.Go(func() { clients[i], errs[i] = open(host) })
	}
	opening.Wait()
	var reached []Client
	for i, err := range errs {
		if err == nil {
			reached = append(reached, clients[i])
		}
	}
	if len(reached) == 0 {
		return nil, errs[0]
	}
	return reached, nil
}

// onEach calls do for all the clients at once.
func onEach[Client any](clients []Client, do func(Client) error) error {
	var all errgroup.Group
	for _, client := range clients {
		all.Go(func() error { return do(client) })
	}
	return all.Wait()
}
