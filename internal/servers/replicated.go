package servers

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/proxy"
)

// A replication is how one product keeps a replica and promotes it.
type replication interface {
	// follow starts a replica that reaches the primary through a port of loopback.
	// A node that it returns beside an error is still to be removed.
	follow(ctx context.Context, primary *node, port string) (*node, error)
	// catchUp returns once the replica has received all that was written before the call.
	catchUp(ctx context.Context, primary, replica *node) error
	// promote makes the replica of a dead primary take writes, with all that it has received.
	promote(ctx context.Context, replica *node, link *proxy.Proxy) error
}

const replicaLags = "the replica did not catch up"

// A replicated deployment gives its one node a replica. Clients connect to a front that
// moves to the promoted replica, as a virtual IP or a managed endpoint would, so they
// need no support for failover beyond reconnecting.
type replicated struct {
	*deployment
	replication
	front *proxy.Proxy
	// replica follows the primary through link. Both are nil from a failover until mended.
	replica *node
	link    *proxy.Proxy
	frozen  bool
	// setSynchronous is set once commits are to wait for every replica that has not been frozen.
	setSynchronous func(ctx context.Context, primary *node, on bool) error
}

// replicate adds the replica, and makes the service lead to the front. After an error it closes the deployment.
func replicate(ctx context.Context, d *deployment, how replication) (_ *replicated, err error) {
	r := &replicated{deployment: d, replication: how}
	r.front, err = r.proxy()
	if err == nil {
		d.cleanups.add(r.front.Close, r.dropReplica)
		err = r.addReplica(ctx)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	d.mend = r.addReplica
	d.Addresses = []string{strings.Replace(d.Addresses[0], r.primary().Address, r.front.Address(), 1)}
	d.Info.Nodes = 2
	d.FreezeReplica = d.inTurn(r.freeze)
	d.replicated = r
	return r, nil
}

func (r *replicated) primary() *node { return r.nodes[0] }

func (r *replicated) proxy() (*proxy.Proxy, error) {
	return proxy.Start(r.primary().Address, proxy.Options{})
}

func (r *replicated) addReplica(ctx context.Context) (err error) {
	if r.replica != nil {
		return nil
	}
	r.link, err = r.proxy()
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(r.link.Address())
	r.replica, err = r.follow(ctx, r.primary(), port)
	if err == nil {
		err = r.synchronize(ctx)
	}
	if err != nil {
		r.dropReplica()
	}
	return err
}

func (r *replicated) dropReplica() {
	r.replica.remove()
	if r.link != nil {
		r.link.Close()
	}
	r.replica, r.link, r.frozen = nil, nil, false
}

func (r *replicated) isSynchronous() bool { return r.setSynchronous != nil && !r.frozen }

// synchronize also covers the commits that were made before they began to wait.
func (r *replicated) synchronize(ctx context.Context) error {
	if !r.isSynchronous() {
		return nil
	}
	if err := r.setSynchronous(ctx, r.primary(), true); err != nil {
		return err
	}
	return r.catchUp(ctx, r.primary(), r.replica)
}

func (r *replicated) freeze(ctx context.Context) error {
	if r.frozen {
		return nil
	}
	if r.isSynchronous() {
		if err := r.setSynchronous(ctx, r.primary(), false); err != nil {
			return err
		}
	}
	r.frozen = true
	defer r.link.Cut()
	return r.catchUp(ctx, r.primary(), r.replica)
}

// replacePrimary kills the primary, and leads clients to the promoted replica.
func (r *replicated) replacePrimary(ctx context.Context) error {
	r.primary().Kill()
	if err := r.promote(ctx, r.replica, r.link); err != nil {
		return fmt.Errorf("the replica was not promoted: %w", err)
	}
	r.nodes[0], r.replica = r.replica, r.primary()
	defer r.dropReplica()
	r.front.Redirect(r.primary().Address)
	return r.reconnect(ctx)
}
