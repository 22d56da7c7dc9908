package servers

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn/proxy"
)

// A replication is how one product keeps a replica and promotes it.
type replication interface {
	// follow starts a replica that reaches the primary through the host:port of link.
	// A node that it returns beside an error is still to be removed.
	follow(ctx context.Context, primary *node, link string) (*node, error)
	// catchUp returns once the replica has received all that was written before the call.
	catchUp(ctx context.Context, primary, replica *node) error
	// promote makes the replica of a dead primary take writes, with all that it has received.
	promote(ctx context.Context, replica *node, link *proxy.Proxy) error
}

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
}

// replicate adds the replica. Closing the deployment removes it, also after an error.
func replicate(ctx context.Context, d *deployment, how replication) (_ *replicated, err error) {
	r := &replicated{deployment: d, replication: how}
	d.mend = r.addReplica
	if r.front, err = proxy.Start(r.primary().host(), proxy.Options{}); err != nil {
		return nil, err
	}
	d.cleanups = append(d.cleanups, r.front.Close, r.dropReplica)
	return r, r.addReplica(ctx)
}

func (r *replicated) primary() *node { return r.nodes[0] }

// publish makes the service lead to the front.
func (r *replicated) publish(service *Service, address string) {
	service.Addresses, service.Info.Nodes = []string{address}, 2
	service.replicated, service.FreezeReplica = r, r.inTurn(r.freeze)
}

func (r *replicated) addReplica(ctx context.Context) (err error) {
	if r.replica != nil {
		return nil
	}
	if r.link, err = proxy.Start(r.primary().host(), proxy.Options{}); err != nil {
		return err
	}
	if r.replica, err = r.follow(ctx, r.primary(), r.link.Address()); err != nil {
		r.dropReplica()
	}
	return err
}

func (r *replicated) dropReplica() {
	if r.replica != nil {
		r.replica.remove()
	}
	if r.link != nil {
		r.link.Close()
	}
	r.replica, r.link, r.frozen = nil, nil, false
}

func (r *replicated) freeze(ctx context.Context) error {
	if r.frozen {
		return nil
	}
	r.frozen = true
	defer r.link.Cut()
	return r.catchUp(ctx, r.primary(), r.replica)
}

func (r *replicated) failOver(ctx context.Context) error {
	r.primary().kill()
	if err := r.promote(ctx, r.replica, r.link); err != nil {
		return fmt.Errorf("the replica was not promoted: %w", err)
	}
	r.nodes[0], r.replica = r.replica, r.primary()
	defer r.dropReplica()
	r.front.Redirect(r.primary().host())
	return r.reconnect(ctx)
}
