package coordinator

import (
	"context"
	"errors"
	"slices"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// routes are a trial's proxies: those that only add a distance, and for each worker
// that a fault can cut off, its own to the lock's servers.
type routes struct {
	delayed []*proxy.Set
	own     []*proxy.Set
}

func (r *routes) close() {
	for _, set := range slices.Concat(r.own, r.delayed) {
		set.Close()
	}
}

// links are a worker's own, if it has any.
func (r *routes) links(place int) []*proxy.Proxy {
	if place >= len(r.own) {
		return nil
	}
	return r.own[place].Proxies
}

// route points the plans at the proxies that the trial needs.
func (s *session) route(ctx context.Context, plans []wire.Plan) error {
	for _, server := range s.Services() {
		addresses, err := s.reach(ctx, server)
		if err != nil {
			return err
		}
		for i := range plans {
			if server == s.Lock {
				plans[i].LockServers = addresses
			}
			if server == s.Store && s.distance(server.Kind) > 0 {
				plans[i].StoreAddress = addresses[0]
			}
		}
	}
	if s.RivalsLock != nil {
		plans[1].LockServers = s.RivalsLock.Addresses
	}

	for i := range s.linkedWorkers() {
		own := &proxy.Set{Options: proxy.Options{RoundTrip: s.distance(s.Lock.Kind)}}
		if s.Fault != nil { // only scripts aim at single requests
			own.Options.Protocol = s.Lock.Kind
		}
		addresses, err := s.Lock.Reroute(own.Via)
		if err != nil {
			own.Close()
			if Skips(err) && s.Fault != nil && s.Fault.Reach == fault.Release {
				return nil
			}
			return err
		}
		s.routes.own = append(s.routes.own, own)
		plans[i].LockServers = addresses
	}
	return nil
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
	distance := s.distance(server.Kind)
	if distance > 0 {
		delayed := &proxy.Set{Options: proxy.Options{RoundTrip: distance}}
		s.routes.delayed = append(s.routes.delayed, delayed)
		addresses, err := server.Reroute(delayed.Via)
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
