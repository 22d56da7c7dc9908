package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A striker plays a schedule while the sale goes on.
type striker struct {
	*session
	// opens is the start of the measured window, and closes its end.
	opens, closes int64

	// aiming lets one strike at a time look for a holder.
	aiming sync.Mutex
	aims   int

	mu sync.Mutex
	// places has the worker in each, and launched counts all so far.
	places   []*worker
	launched int
}

func (s *session) newStriker() *striker {
	return &striker{session: s, opens: s.start + int64(s.Warmup),
		closes: s.start + int64(s.Warmup+s.Length()), places: slices.Clone(s.workers), launched: len(s.workers)}
}

// errNoHolder ends a strike that found nothing to hit. The audit sees that it is missing.
var errNoHolder = errors.New("no holder was found")

func (k *striker) play(ctx context.Context) error {
	var strikes errgroup.Group
	for _, strike := range k.During {
		strikes.Go(func() error {
			err := k.strike(ctx, strike)
			if err != nil && !errors.Is(err, errNoHolder) {
				return fmt.Errorf("%s did not land as planned: %w", strike, err)
			}
			return nil
		})
	}
	return strikes.Wait()
}

func (k *striker) strike(ctx context.Context, strike fault.Scheduled) error {
	kind := strike.Kind
	lasts := strike.Lasts(k.lease)
	in := fault.Injection{Action: kind.Action, Target: k.target(kind), Trigger: k.trigger(strike), Story: kind.Story,
		Kind: kind.Name, Length: lasts}
	if kind.Lags && k.StruckBy(kind).FreezeReplica != nil {
		in.Length = strike.Lag()
	}
	active, err := k.faults.engine.Inject(ctx, in)
	if err != nil {
		return err
	}
	return cmp.Or(clock.SleepUntil(ctx, active.Began+int64(lasts)), active.End())
}

// target is the server that a kind strikes, or everyone's way to the lock's server.
// A strike at a holder narrows it down when it has found one.
func (k *striker) target(kind *fault.Kind) (target fault.Target) {
	if server := k.StruckBy(kind); server != nil {
		return fault.Target{Break: k.breaker(server), Server: product(server), KeepsStock: k.keepsStock(server)}
	}
	if !kind.NeedsLinks() {
		return target
	}
	target.Server = product(k.ServerOf(kind))
	for place := range k.Procs {
		target.Links = append(target.Links, k.links[place]...)
	}
	if k.site != nil {
		target.Links = k.site.Links(kind)
	}
	return target
}

func (k *striker) trigger(strike fault.Scheduled) fault.Trigger {
	var triggers []fault.Trigger
	at := k.opens + int64(strike.At)
	server := k.StruckBy(strike.Kind)
	lag := strike.Lag()
	if strike.Lags && server.FreezeReplica != nil && lag > 0 {
		// The lag counts from the freeze, which may have had to wait for a new replica.
		triggers = append(triggers, fault.At(at-int64(lag)), func(ctx context.Context, _ *fault.Target) error {
			if err := server.FreezeReplica(ctx); err != nil {
				return err
			}
			return clock.Sleep(ctx, lag)
		})
	}
	triggers = append(triggers, fault.At(at))
	if k.site != nil {
		triggers = append(triggers, k.site.Disturb)
	}
	atHolder := strike.Aim <= fault.AtHoldersLink
	switch {
	case atHolder && k.site != nil:
		triggers = append(triggers, k.site.AtHolder(strike.Kind, strike.Lasts(k.lease)))
	case atHolder:
		triggers = append(triggers, k.atHolder)
	}
	return fault.InTurn(triggers...)
}

// atHolder waits for the next buyer to be between its read and its write, and keeps it
// there while the strike lasts. One that is only cut off would otherwise be done at once.
func (k *striker) atHolder(ctx context.Context, target *fault.Target) error {
	k.aiming.Lock()
	defer k.aiming.Unlock()
	aims := map[int]*worker{}
	defer func() {
		for number, w := range aims {
			w.send(wire.Instruction{Kind: wire.Disarm, Buyer: number})
		}
	}()
	// Workers that another strike has stopped or killed come back meanwhile.
	for clock.Now() < k.closes {
		k.mu.Lock()
		for _, w := range k.places {
			if !w.paused.Load() && !w.doomed.Load() && !slices.Contains(slices.Collect(maps.Values(aims)), w) {
				k.aims++
				aims[k.aims] = w
				w.send(wire.Instruction{Kind: wire.Aim, Buyer: k.aims})
			}
		}
		k.mu.Unlock()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(tick):
		case news := <-k.faults.news:
			if w := aims[news.Buyer]; w != nil {
				delete(aims, news.Buyer)
				target.Process = w
				target.Number = w.index + 1
				target.Name = "the holder's process"
				target.Links = k.links[w.place]
				target.Replace = func() error { return k.replace(ctx, w) }
				target.Defer(func() error {
					w.send(wire.Instruction{Kind: wire.Disarm, Buyer: news.Buyer})
					return nil
				})
				return nil
			}
		}
	}
	return errNoHolder
}

// replace starts a worker in a dead one's place. As a supervisor would, it tries
// again while another strike keeps a server away.
func (k *striker) replace(ctx context.Context, dead *worker) error {
	select {
	case <-dead.buried:
	case <-ctx.Done():
		return ctx.Err()
	}
	for giveUp := max(k.closes, clock.Now()+int64(lostAfter)); ; {
		launched, err := k.Launcher.Launch(ctx, 1)
		if err != nil {
			return err
		}
		w := newWorker(launched[0], dead.place, dead.plan)
		err = k.prepare(ctx, w)
		if err == nil {
			w.arrivals = dead.arrivals
			return k.join(ctx, w)
		}
		w.Dismiss()
		if clock.Now() > giveUp || clock.Sleep(ctx, 200*time.Millisecond) != nil {
			return err
		}
	}
}

func (k *striker) join(ctx context.Context, w *worker) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	w.index = k.launched
	select {
	case k.joining <- w:
		k.places[w.place] = w
		k.launched++
		return nil
	case <-ctx.Done():
		w.Dismiss()
		return ctx.Err()
	}
}
