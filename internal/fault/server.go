package fault

import (
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// The scripts of the faults that strike the lock's server.

func failover(ctx context.Context, s *Script) error { return s.breakServer(ctx, Failover, false) }

func restart(ctx context.Context, s *Script) error {
	return s.breakServer(ctx, Restart, s.Server.Kind == strategies.Redlock)
}

// breakServer breaks the server under a holder. With bareMajority the holder is
// first kept from all the nodes that it can do without, the last ones.
func (s *Script) breakServer(ctx context.Context, action Action, bareMajority bool) error {
	// Before the rehearsal: a replica that got one of its grants and not the
	// release would turn the rival away, and the lock would pass for safe.
	if s.Server.FreezeReplica != nil {
		if err := s.Server.FreezeReplica(ctx); err != nil {
			return err
		}
	}
	if _, err := s.rehearse(ctx); err != nil {
		return err
	}
	if bareMajority {
		for _, link := range s.Links[len(s.Links)/2+1:] {
			link.Close()
		}
		s.Note("the holder's process can reach only a bare majority of the nodes")
	}
	return s.whileHolding(ctx, func(*buyer) error {
		return s.strike(ctx, action, "the lock's server goes down", "", func() error {
			_, err := s.rival(ctx, rivalsWorker, 0)
			return err
		})
	})
}

// Whereabouts is no fault, but the test of whether a lock lives on the server that
// it was given. The rival's process gets another, empty server of that kind, so only
// a lock that is kept elsewhere can refuse it. Its error is then OutOfReach.
var Whereabouts = &Fault{Reach: Holder, MinLease: longLease, Play: func(ctx context.Context, s *Script) error {
	news, err := s.rehearseIn(ctx, victimsWorker, wire.Instruction{Wait: rehearsalWait, Fill: true})
	if err == nil && news.Err == "" {
		news, err = s.rehearseIn(ctx, rivalsWorker, wire.Instruction{Wait: min(time.Second, s.Lease/3)})
		_, _ = s.rehearseIn(ctx, victimsWorker, wire.Instruction{}) // the release, which spares the user's other server a stray lock
		if err == nil && news.Outcome == workload.GaveUp {
			return OutOfReach(fmt.Sprintf("this lock is not kept on the %s that lockbench gave it%s", s.Server.Kind, nameTheServer))
		}
	}
	return Hopeless("there is no sale in this trial")
}}
