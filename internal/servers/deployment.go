package servers

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
)

// A deployment is the nodes behind one private service.
type deployment struct {
	// Service is what is handed out. Closing it removes the deployment.
	Service
	nodes     []*node
	breakages []Breakage
	// living is connected to the nodes that are meant to be up.
	living atomic.Pointer[Service]

	// failOver and restart carry the breakages out, and say what they did.
	failOver, restart func(ctx context.Context) (string, error)
	// mend undoes what the last breakage left, so that there can be another. With
	// mendAhead it runs right after one, and not only just before the next.
	mend      func(ctx context.Context) error
	mendAhead bool
	// turn is held by whoever changes the nodes.
	turn sync.Mutex
	// life ends when the service closes, and with it whatever holds the turn.
	life     context.Context
	end      context.CancelFunc
	cleanups cleanups
}

// deploy starts nodes of one recipe and connects to them. Until it is told otherwise, it
// takes them to keep their data on disk, and to elect a leader.
func deploy(ctx context.Context, r recipe, size int, breakages []Breakage) (*deployment, error) {
	d := &deployment{breakages: breakages}
	d.failOver, d.restart, d.mend = d.killLeader, d.restartAll, d.revive
	d.life, d.end = context.WithCancel(context.WithoutCancel(ctx))
	if err := d.launch(ctx, r, size); err != nil {
		d.close()
		return nil, err
	}
	d.Service = *d.living.Load()
	d.Info.Origin = results.OriginPrivate
	d.watched = nil
	d.Ping = func(ctx context.Context) error { return d.living.Load().Ping(ctx) }
	d.Close = d.close
	if len(breakages) > 0 {
		d.CPU = nil // it would start anew with each process
		d.Undergo = d.undergo
	}
	return d, nil
}

func (d *deployment) launch(ctx context.Context, r recipe, size int) error {
	for range size {
		n, err := newNode(ctx, r)
		if err != nil {
			return err
		}
		n.peers = &d.nodes
		d.nodes = append(d.nodes, n)
	}
	return d.bringUp(ctx)
}

func (d *deployment) undergo(ctx context.Context, breakage Breakage) (story string, err error) {
	if !slices.Contains(d.breakages, breakage) {
		return "", errors.New("the service was not built for this breakage")
	}
	strike := d.restart
	if breakage == Failover {
		strike = d.failOver
	}
	err = d.inTurn(func(ctx context.Context) error {
		story, err = strike(ctx)
		return err
	})(ctx)
	if err == nil && d.mendAhead {
		go d.inTurn(d.mend)(d.life) //nolint:errcheck // the next turn tries again
	}
	return story, err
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
		if n.isDown() {
			starting.Go(func() error { return n.start(ctx) })
		}
	}
	return starting.Wait()
}

func (d *deployment) bringUp(ctx context.Context) error {
	if err := d.revive(ctx); err != nil {
		return err
	}
	return d.reconnect(ctx)
}

func (d *deployment) running() []*node {
	return slices.DeleteFunc(slices.Clone(d.nodes), (*node).isDown)
}

// awaitLeader returns once every running node serves and one of them leads.
func (d *deployment) awaitLeader(ctx context.Context) (leader *node, err error) {
	err = awaitThat(ctx, "no leader was elected", func(ctx context.Context) (bool, error) {
		leader = nil
		for _, n := range d.running() {
			leads, err := n.serves(ctx, n)
			if err != nil {
				return false, err
			}
			if leads {
				leader = n
			}
		}
		return leader != nil, nil
	})
	return leader, err
}

func (d *deployment) reconnect(ctx context.Context) error {
	leader, err := d.awaitLeader(ctx)
	if err != nil {
		return err
	}
	return process.Await(ctx, startTimeout, func(ctx context.Context) error {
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

func (d *deployment) killLeader(ctx context.Context) (string, error) {
	leader, err := d.awaitLeader(ctx)
	if err != nil {
		return "", err
	}
	leader.Kill()
	return "the leader of three nodes was killed, and the other two elected a new one", d.reconnect(ctx)
}

func (d *deployment) restartAll(ctx context.Context) (string, error) {
	for _, n := range d.nodes {
		_ = n.Pause() // where the platform can, so that all die at one moment, and none sees the others go
	}
	for _, n := range d.nodes {
		n.Kill()
	}
	return "the server was killed, and restarted with its data", d.bringUp(ctx)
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
	d.cleanups.run()
}
