package fault

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/strategies"
)

// The scripts of the faults that strike the lock's server.

func failover(ctx context.Context, s *Stage) error { return s.breakServer(ctx, false) }

func restart(ctx context.Context, s *Stage) error {
	return s.breakServer(ctx, s.Server.Kind == strategies.Redlock)
}

// breakServer breaks the server under a holder. With bareMajority the holder is
// first kept from all the nodes that it can do without, the last ones.
func (s *Stage) breakServer(ctx context.Context, bareMajority bool) error {
	// Before the rehearsal: a replica that got one of its grants and not the
	// release would turn the rival away, and the lock would pass for safe.
	if s.Server.BeforeLocking != nil {
		if err := s.Server.BeforeLocking(ctx); err != nil {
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
		s.Strike("the lock's server goes down")
		story, err := s.Break(ctx)
		if err != nil {
			return fmt.Errorf("the server did not come back as planned: %w", err)
		}
		s.Note(story)
		_, err = s.rival(ctx, rivalsWorker, 0)
		return err
	})
}
