package servers

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/results"
)

// A deployment is the nodes behind one private service.
type deployment struct {
	nodes []*node
	// living is connected to the nodes that are meant to be up.
	living atomic.Pointer[Service]

	// mend undoes what the last breakage left, so that there can be another. With
	// mendAhead it runs right after one, and not only just before the next.
	mend      func(ctx context.Context) error
	mendAhead bool
	// turn is held by whoever changes the nodes.
	turn sync.Mutex
	// life ends when the service closes, and with it whatever holds the turn.
	life     context.Context
	end      context.CancelFunc
	cleanups []func()
}

// deploy starts nodes of one recipe and connects to them.
func deploy(ctx context.Context, r recipe, size int) (_ *deployment, err error) {
	d := &deployment{}
	d.mend = d.revive
	d.life, d.end = context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	for range size {
		n, err := newNode(ctx, r)
		if err != nil {
			return nil, err
		}
		d.nodes = append(d.nodes, n)
	}
	for _, n := range d.nodes {
		n.peers = d.nodes
	}
	if err := d.revive(ctx); err != nil {
		return nil, err
	}
	return d, d.reconnect(ctx)
}

// startEnsemble is the starter of a product whose nodes elect a leader.
func startEnsemble(find func() (recipe, error)) starter {
	return func(ctx context.Context, _ Options, breakages []Breakage) (*Service, error) {
		r, err := find()
		if err != nil {
			return nil, err
		}
		size := 1
		if slices.Contains(breakages, Failover) {
			size = 3
		}
		d, err := deploy(ctx, r, size)
		if err != nil {
			return nil, err
		}
		// A node takes seconds to come back, by which the next strike would be late.
		d.mendAhead = len(breakages) > 1
		return d.service(breakages, d.undergo), nil
	}
}

// service hands the deployment over: closing the service removes it.
func (d *deployment) service(breakages []Breakage, undergo func(context.Context, Breakage) (string, error)) *Service {
	service := *d.living.Load()
	service.Info.Origin, service.gauges = results.OriginPrivate, nil
	service.Ping = func(ctx context.Context) error { return d.living.Load().Ping(ctx) }
	service.Sweep = func(ctx context.Context, run string) error { return d.living.Load().Sweep(ctx, run) }
	service.Close = d.close
	if len(breakages) == 0 {
		return &service
	}
	service.CPU = nil // it would start anew with each process
	service.Undergo = func(ctx context.Context, breakage Breakage) (story string, err error) {
		if !slices.Contains(breakages, breakage) {
			return "", errors.New("the service was not built for this breakage")
		}
		err = d.inTurn(func(ctx context.Context) (err error) {
			story, err = undergo(ctx, breakage)
			return err
		})(ctx)
		if err == nil && d.mendAhead {
			go func() { _ = d.inTurn(func(context.Context) error { return nil })(d.life) }() // the next turn tries again
		}
		return story, err
	}
	return &service
}

// inTurn makes do run alone, on a mended deployment.
func (d *deployment) inTurn(do func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		d.turn.Lock()
		defer d.turn.Unlock()
		if err := errors.Join(d.life.Err(), ctx.Err()); err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(d.life, cancel)()
		if err := d.mend(ctx); err != nil {
			return err
		}
		return do(ctx)
	}
}

// revive starts the nodes that are down side by side, since none may serve
// without a quorum.
func (d *deployment) revive(ctx context.Context) error {
	starting, ctx := errgroup.WithContext(ctx)
	for _, n := range d.nodes {
		if n.process == nil {
			starting.Go(func() error { return n.start(ctx) })
		}
	}
	return starting.Wait()
}

func (d *deployment) running() []*node {
	return slices.DeleteFunc(slices.Clone(d.nodes), func(n *node) bool { return n.process == nil })
}

// awaitLeader returns once every running node serves and one of them leads.
func (d *deployment) awaitLeader(ctx context.Context) (leader *node, err error) {
	err = await(ctx, func(ctx context.Context) error {
		leader = nil
		for _, n := range d.running() {
			leads, err := n.serves(ctx, n)
			if err != nil {
				return err
			}
			if leads {
				leader = n
			}
		}
		if leader == nil {
			return errors.New("no leader was elected")
		}
		return nil
	})
	return leader, err
}

func (d *deployment) reconnect(ctx context.Context) error {
	leader, err := d.awaitLeader(ctx)
	if err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		service, err := leader.connect(ctx, d.running())
		if err != nil {
			return err
		}
		if stale := d.living.Swap(service); stale != nil {
			go stale.Close() // would wait for a dead server, while the holder's lease runs
		}
		return nil
	})
}

// undergo is for products that keep their data on disk.
func (d *deployment) undergo(ctx context.Context, breakage Breakage) (string, error) {
	if breakage == Failover {
		leader, err := d.awaitLeader(ctx)
		if err != nil {
			return "", err
		}
		leader.kill()
		return "the leader of three nodes was killed, and the other two elected a new one", d.reconnect(ctx)
	}
	for _, n := range d.nodes {
		n.pause() // so that all die at one moment, and none sees the others go
	}
	for _, n := range d.nodes {
		n.kill()
	}
	if err := d.revive(ctx); err != nil {
		return "", err
	}
	return "the server was killed, and restarted with its data", d.reconnect(ctx)
}

func (d *deployment) close() {
	d.end()
	d.turn.Lock()
	defer d.turn.Unlock()
	if service := d.living.Load(); service != nil {
		service.Close()
	}
	for _, n := range d.nodes {
		n.remove()
	}
	for _, cleanup := range d.cleanups {
		cleanup()
	}
	d.cleanups = nil
}
