package workload

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// A Purchase is the one routine through which every lock sells: acquire, read,
// work, write, release. Read and write are separate on purpose, so that only the
// lock protects them.
type Purchase struct {
	// Locker is nil for no protection at all.
	Locker strategies.Locker
	Store  Store
	// Hold is the work between the read and the write.
	Hold time.Duration
	// Decrementer, if set, takes the place of the write, for a lock that does not
	// keep an item's buyers apart.
	Decrementer Decrementer
	// Semaphore means that holders work side by side, so their fences are not checked.
	Semaphore bool
}

// Sell makes one purchase attempt.
func (p Purchase) Sell(ctx context.Context, a *Attempt) (Outcome, error) {
	if p.Locker == nil {
		return p.trade(context.WithoutCancel(ctx), a, nil)
	}
	request := strategies.Request{
		Key:    a.Key,
		Owner:  a.ID,
		Shared: a.Reads,
		Wait:   a.Wait,
		Seed:   a.Seed,
		OnWait: func() { a.Tell(Waiting, 0) },
	}
	hold, err := p.Locker.Acquire(ctx, request)
	if errors.Is(err, strategies.ErrNotAcquired) || err != nil && ctx.Err() != nil {
		return GaveUp, nil //nolint:nilerr // an outcome, not a failure
	}
	if err != nil {
		return Failed, fmt.Errorf("acquire: %w", err)
	}
	if hold.Release == nil {
		return Failed, errors.New("acquire: the lock returned a Hold with no Release")
	}
	if a.MorePermits > 0 {
		if hold, err = p.fill(ctx, a, hold); err != nil {
			return Failed, fmt.Errorf("taking the semaphore's other permits: %w", err)
		}
		a.Tell(Filled, int64(a.MorePermits))
	}
	if p.Semaphore || a.Reads {
		hold.Fence, hold.Fenced = 0, false // the store would refuse all but the latest of several rightful holders
	}
	a.Fence, a.Fenced = hold.Fence, hold.Fenced
	switch {
	case hold.Fenced:
		a.Tell(Acquired, hold.Fence)
	case hold.Fence != 0:
		a.Tell(Acquired, -2)
	default:
		a.Tell(Acquired, -1)
	}

	ctx = context.WithoutCancel(ctx)
	outcome, err := p.trade(ctx, a, &hold)
	return outcome, errors.Join(err, release(ctx, a, &hold))
}

// fillWait is for the permits of an earlier holder, whose leases end one after another.
const fillWait = 5 * time.Second

// fill adds the attempt's other permits to its hold. After an error it holds none.
func (p Purchase) fill(ctx context.Context, a *Attempt, first strategies.Hold) (strategies.Hold, error) {
	holds := []strategies.Hold{first}
	all := strategies.Hold{Release: func(ctx context.Context) (err error) {
		for _, hold := range holds {
			err = errors.Join(err, hold.Release(ctx))
		}
		return err
	}}
	for i := range a.MorePermits {
		hold, err := p.Locker.Acquire(ctx,
			strategies.Request{Key: a.Key, Owner: a.ID + "-" + strconv.Itoa(i), Wait: fillWait})
		if err != nil {
			return strategies.Hold{}, errors.Join(err, all.Release(ctx))
		}
		holds = append(holds, hold)
	}
	return all, nil
}

func (p Purchase) trade(ctx context.Context, a *Attempt, hold *strategies.Hold) (Outcome, error) {
	if a.Fenced && (a.Fence < 0 || a.Fence > strategies.MaxFence) {
		return Failed, errors.New("the lock's fence is outside 0 to 2^53-1")
	}
	reading, err := p.Store.Read(ctx, a.Order)
	if a.refusedFence(err) {
		return Failed, nil
	}
	if err != nil {
		return Failed, fmt.Errorf("read: %w", err)
	}
	a.Tell(Read, reading.Stock)
	if a.Reads {
		a.Work(p.Hold)
		return Looked, nil
	}
	if a.At != nil {
		if err := p.undergoFault(ctx, a, hold); err != nil {
			return Failed, err
		}
	}
	if outcome, refused := reading.Refusal(); refused {
		return outcome, nil
	}
	a.Work(p.Hold)
	if p.Decrementer != nil {
		return AfterWrite(p.Decrementer.Decrement(ctx, a.Order))
	}
	err = p.Store.Write(ctx, a.Order, reading.Stock-1)
	if a.refusedFence(err) {
		return Failed, nil
	}
	if err == nil {
		a.Tell(Wrote, reading.Stock-1)
	}
	return AfterWrite(Sold, err)
}

func (p Purchase) undergoFault(ctx context.Context, a *Attempt, hold *strategies.Hold) error {
	for {
		var err error
		switch a.At(AfterRead) {
		case GoOn:
			return nil
		case Reenter:
			err = p.reenter(ctx, a)
		case ReleaseEarly:
			err = release(ctx, a, hold)
		}
		if err != nil {
			return err
		}
	}
}

func (p Purchase) reenter(ctx context.Context, a *Attempt) error {
	inner, err := p.Locker.Acquire(ctx, strategies.Request{Key: a.Key, Owner: a.ID})
	if errors.Is(err, strategies.ErrNotAcquired) {
		a.Tell(ReentryRefused, 0)
		return nil
	}
	if err == nil {
		a.Tell(Reentered, 0)
		err = inner.Release(ctx)
	}
	if err != nil {
		return fmt.Errorf("re-entry: %w", err)
	}
	return nil
}

// release ends the hold, once.
func release(ctx context.Context, a *Attempt, hold *strategies.Hold) error {
	giveUp := hold.Release
	if giveUp == nil {
		return nil
	}
	hold.Release = nil
	a.Tell(Releasing, 0)
	if a.At != nil {
		a.At(BeforeRelease)
	}
	err := giveUp(ctx)
	switch {
	case err == nil:
		a.Tell(Released, ReleasedOwn)
	case errors.Is(err, strategies.ErrNotHeld):
		a.Tell(Released, ReleasedLost)
	default:
		a.Tell(Released, ReleaseFailed)
		return fmt.Errorf("release: %w", err)
	}
	return nil
}

// refusedFence tells whether the store turned the attempt's token away, which is no error.
func (a *Attempt) refusedFence(err error) bool {
	refused := errors.Is(err, ErrFenceRefused)
	if refused {
		a.Tell(FenceRefused, a.Fence)
	}
	return refused
}
