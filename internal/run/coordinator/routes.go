package coordinator

import (
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// routes are a trial's proxies: everyone's for --add-rtt, and the victim's own.
type routes struct{ delayed, victim proxy.Set }

func (r *routes) close() {
	r.victim.Close()
	r.delayed.Close()
}

// route points the plans at the proxies that the trial needs.
func (t Trial) route(plans []wire.Plan) (*routes, error) {
	r := &routes{delayed: proxy.Set{Options: proxy.Options{RoundTrip: t.AddRTT}}}
	if t.AddRTT > 0 {
		for _, service := range t.services() {
			addresses, err := service.Reroute(r.delayed.Via)
			if err != nil {
				return r, fmt.Errorf("--add-rtt: %w", err)
			}
			for i := range plans {
				if service == t.Lock {
					plans[i].LockServers = addresses
				}
				if service == t.Store {
					plans[i].StoreAddress = addresses[0]
				}
			}
		}
	}
	if t.Fault == nil || t.Fault.Reach < fault.Release || t.Lock == nil {
		return r, nil
	}

	r.victim.Options = proxy.Options{RoundTrip: t.AddRTT, IsChatter: t.Lock.IsChatter}
	addresses, err := t.Lock.Reroute(r.victim.Via)
	if reason, direct := errors.AsType[servers.NotAtHand](err); direct {
		r.victim.Close()
		r.victim.Proxies = nil
		if t.Fault.Reach == fault.Release {
			return r, nil
		}
		return r, fault.NotApplicable(reason)
	}
	plans[0].LockServers = addresses
	return r, err
}
