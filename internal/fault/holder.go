package fault

import (
	"context"
	"slices"

	"github.com/lockbench/lockbench/workload"
)

// The scripts of the faults that strike the holder itself.

const queuedWaiters = 3

// whileHolding halts a victim between its read and its write, runs strike, and
// lets the victim go on.
func (s *Script) whileHolding(ctx context.Context, strike func(victim *buyer) error) error {
	victim, err := s.haltVictim(ctx, workload.AfterRead)
	if err != nil {
		return err
	}
	if err := strike(victim); err != nil {
		return err
	}
	return s.finish(ctx, victim)
}

func slow(ctx context.Context, s *Script) error {
	return s.whileHolding(ctx, func(*buyer) error {
		return s.strike(ctx, Mark, "the holder works on and on", "", func() error {
			_, err := s.rivalsUntilAdmitted(ctx, 0)
			return err
		})
	})
}

func pause(ctx context.Context, s *Script) error {
	return s.whileHolding(ctx, func(*buyer) error {
		waiters, err := s.queueWaiters(ctx)
		if err != nil {
			return err
		}
		var rival *buyer
		err = s.strike(ctx, Pause, "the holder's process is stopped (SIGSTOP)", "the holder's process runs again", func() (err error) {
			rival, err = s.rivalsUntilAdmitted(ctx, 0)
			return err
		})
		if err != nil || rival != nil {
			return err
		}
		// A fair lock whose lease has run out turns rivals away for the sake of the
		// frozen waiters. They get their turn, or it would pass for safe.
		return s.awaitAtMost(ctx, s.Lease/2, func() bool {
			return slices.ContainsFunc(waiters, func(b *buyer) bool { return b.admitted })
		})
	})
}

func crash(ctx context.Context, s *Script) error {
	if _, err := s.haltVictim(ctx, workload.AfterRead); err != nil {
		return err
	}
	if _, err := s.queueWaiters(ctx); err != nil {
		return err
	}
	return s.strike(ctx, Kill, "the holder's process is killed (SIGKILL)", "", func() error { return nil })
}

// queueWaiters puts buyers behind the holder, in its own process. A lock that
// does not say when a buyer waits gets a fifth of the lease to queue them.
func (s *Script) queueWaiters(ctx context.Context) (waiters []*buyer, _ error) {
	for range queuedWaiters {
		waiters = append(waiters, s.start(victimsWorker, s.Wait, 0))
	}
	return waiters, s.awaitAtMost(ctx, s.Lease/5, func() bool {
		return !slices.ContainsFunc(waiters, func(b *buyer) bool { return !b.waited && !b.finished })
	})
}

func nested(ctx context.Context, s *Script) error {
	return s.misstep(ctx, workload.Reenter, "the holder asks for its own lock again")
}

func earlyRelease(ctx context.Context, s *Script) error {
	return s.misstep(ctx, workload.ReleaseEarly, "the holder releases before its write")
}

// misstep has the holder take an action before its write, and then a rival try.
func (s *Script) misstep(ctx context.Context, action workload.Action, story string) error {
	return s.whileHolding(ctx, func(victim *buyer) error {
		return s.strike(ctx, Mark, story, "", func() error {
			s.resume(victim, action)
			if err := s.awaitHalt(ctx, victim); err != nil {
				return err
			}
			_, err := s.rival(ctx, rivalsWorker, 0)
			return err
		})
	})
}
