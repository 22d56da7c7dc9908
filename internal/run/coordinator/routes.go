package coordinator

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// newProxies makes a set that adds a server's distance, and lasts until the sale is over.
func (s *session) newProxies(server *servers.Service) *proxy.Set {
	set := &proxy.Set{Options: proxy.Options{RoundTrip: s.distance(server.Kind)}}
	s.proxies = append(s.proxies, set)
	return set
}

// route gives the workers' plans, which point at the proxies that the trial needs.
func (s *session) route(ctx context.Context) ([]wire.Plan, error) {
	plan := s.plan()
	if s.Shop != nil {
		s.site.Equip(&plan)
		return s.deal(plan), nil
	}
	for _, server := range s.Services() {
		addresses, err := s.reach(ctx, server)
		if err != nil {
			return nil, err
		}
		if server == s.Lock {
			plan.LockServers = addresses
		}
		if server == s.Store && s.distance(server.Kind) > 0 {
			plan.StoreAddress = addresses[0]
		}
	}
	plans := s.deal(plan)
	if s.RivalsLock != nil {
		plans[1].LockServers = s.RivalsLock.Addresses
	}

	for i := range s.linkedWorkers() {
		own := s.newProxies(s.Lock)
		if s.Fault != nil { // only scripts aim at single requests
			own.Options.Protocol = s.Lock.Kind
		}
		addresses, err := s.Lock.Reroute(own.Via)
		if Skips(err) && s.Fault != nil && s.Fault.Reach == fault.Release {
			break
		}
		if err != nil {
			return nil, err
		}
		s.links[i] = own.Proxies
		plans[i].LockServers = addresses
	}
	return plans, nil
}

// linkedWorkers is how many workers, the first ones, get proxies of their own.
func (t Trial) linkedWorkers() int {
	switch {
	case t.Lock == nil || t.Shop != nil:
		return 0
	case t.During.Has((*fault.Kind).NeedsLinks):
		return t.Procs
	case t.Fault != nil && t.Fault.Reach >= fault.Release:
		return 1
	}
	return 0
}

// reach returns the addresses at which workers find a server.
func (s *session) reach(ctx context.Context, server *servers.Service) ([]string, error) {
	if s.distance(server.Kind) > 0 {
		addresses, err := server.Reroute(s.newProxies(server).Via)
		if err != nil {
			return nil, errors.New("--add-rtt: " + err.Error()) // not wrapped: it is no reason to skip
		}
		return addresses, nil
	}
	if s.Entry.Command != nil {
		return server.AdapterAddresses(ctx)
	}
	return server.Addresses, nil
}
