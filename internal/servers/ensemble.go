package servers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

// An ensembleDriver is that of a product whose nodes elect a leader.
type ensembleDriver struct {
	product string
	// durability is the product's default, which a server does not tell.
	durability string
	parse      func(address string) (hostlist.List, error)
	// member connects to a list of one host. It sets Info.Nodes only if the server tells.
	member func(ctx context.Context, host hostlist.List, tlsCA []byte) (*Service, error)
	// sweep connects afresh, to whichever host is still up.
	sweep func(ctx context.Context, list hostlist.List, tlsCA []byte, run string) error
	// find returns NotAtHand if the server is not installed. It leaves the recipe's connect unset.
	find func() (recipe, error)
	// warmUp, if set, readies a private server for being measured.
	warmUp func(ctx context.Context, hosts []string) error
}

func (e ensembleDriver) normalize(address string, _ bool) (string, error) {
	list, err := e.parse(address)
	return list.String(), err
}

func (e ensembleDriver) reroute(address string, via Via) (string, error) {
	list, err := e.parse(address)
	if list.Scheme == "https" {
		return "", NotAtHand(
			"network faults and --add-rtt go through a TCP proxy, so they work only with an etcd on plain http://")
	}
	for i := 0; i < len(list.Hosts) && err == nil; i++ {
		list.Hosts[i], err = via(list.Hosts[i])
	}
	return list.String(), err
}

func (e ensembleDriver) join(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	service, err := e.connect(ctx, address, tlsCA)
	if conn.Unreachable(err) {
		err = advise(err, "")
	}
	return asGuest(e.product, address, service, err)
}

// connect is content with one host that answers, like the servers' own clients.
func (e ensembleDriver) connect(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	list, err := e.parse(address)
	if err != nil {
		return nil, err
	}
	members, err := openEach(list.Hosts, func(host string) (*Service, error) {
		one := list
		one.Hosts = []string{host}
		return e.member(ctx, one, tlsCA)
	})
	if members == nil {
		return nil, err
	}
	service := group(members)
	service.Addresses = []string{list.String()}
	service.Info.Product = e.product
	service.Info.Nodes = cmp.Or(members[0].Info.Nodes, len(list.Hosts))
	service.Info.Durability = "not told; by default " + e.durability
	service.Sweep = func(ctx context.Context, run string) error { return e.sweep(ctx, list, tlsCA, run) }
	return service, nil
}

func (e ensembleDriver) deploy(ctx context.Context, breakages []Breakage) (*deployment, error) {
	r, err := e.find()
	if err != nil {
		return nil, err
	}
	r.connect = func(ctx context.Context, nodes []*node) (*Service, error) {
		var hosts string
		for _, n := range nodes {
			hosts += n.Address + ","
		}
		return e.connect(ctx, hosts, nil)
	}
	size := 1
	if slices.Contains(breakages, Failover) {
		size = 3
	}
	d, err := deploy(ctx, r, size, breakages)
	if err == nil {
		d.Info.Durable, d.Info.Durability = new(true), e.durability
	}
	return d, err
}

func (e ensembleDriver) start(ctx context.Context, _ Options, breakages []Breakage) (*Service, error) {
	d, err := e.deploy(ctx, breakages)
	if err != nil {
		return nil, err
	}
	// A node takes seconds to come back, by which the next strike would be late.
	d.mendAhead = len(breakages) > 1
	if e.warmUp != nil && len(breakages) == 0 {
		if err := e.warmUp(ctx, d.Addresses); err != nil {
			d.Close()
			return nil, fmt.Errorf("%s failed just after it started: %w", e.product, err)
		}
	}
	return &d.Service, nil
}
