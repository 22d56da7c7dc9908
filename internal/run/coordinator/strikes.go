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

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A striker plays a schedule while the sale goes on.
type striker struct {
	*session
	lease time.Duration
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
	k := &striker{session: s, lease: cmp.Or(s.lease(), s.TTL), places: slices.Clone(s.workers), launched: len(s.workers)}
	k.opens = s.start + int64(s.Warmup)
	k.closes = k.opens + int64(cmp.Or(s.Duration, s.Ramp))
	for _, strike := range s.During {
		told := audit.Strike{Kind: strike.Kind.Name, Length: strike.Lasts(k.lease)}
		if strike.Kind.Lags {
			told.Length = strike.Lag()
		}
		s.faults.strikes = append(s.faults.strikes, told)
	}
	return k
}

// errNoHolder ends a strike that found nothing to hit. The audit sees that it is missing.
var errNoHolder = errors.New("no holder was found")

func (k *striker) play(ctx context.Context) error {
	var strikes errgroup.Group
	for number, strike := range k.During {
		strikes.Go(func() error {
			if err := k.strike(ctx, number, strike); err != nil && !errors.Is(err, errNoHolder) {
				return fmt.Errorf("%s did not land as planned: %w", strike, err)
			}
			return nil
		})
	}
	return strikes.Wait()
}

// A blow is a strike under way.
type blow struct {
	began int64
	end   func() error
}

func (k *striker) strike(ctx context.Context, number int, strike fault.Strike) error {
	at, server := k.opens+int64(strike.At), k.StruckBy(strike.Kind)
	if server != nil && server.FreezeReplica != nil && strike.Kind.Breakage == servers.Failover {
		if err := cmp.Or(clock.SleepUntil(ctx, at-int64(strike.Lag())), server.FreezeReplica(ctx)); err != nil {
			return err
		}
	}
	if err := clock.SleepUntil(ctx, at); err != nil {
		return err
	}

	struck := false
	mark := func(effects audit.Effects, worker int) {
		struck = true
		k.faults.log.stamp(audit.Event{Step: audit.Struck, Buyer: int32(number), Value: int64(effects), Worker: int32(worker)})
	}
	tell := func(text string) {
		k.faults.strikes[number].Text = text
		k.faults.note(text)
	}
	defer func() {
		if struck {
			k.faults.log.stamp(audit.Event{Step: audit.StrikeOver, Buyer: int32(number), Worker: audit.NoWorker})
		}
	}()

	land := k.strikeServer
	if strike.Kind.Aim <= fault.AtHoldersLink {
		land = k.strikeWorker
		if k.site != nil {
			land = k.strikeInstance
		}
	}
	b, err := land(ctx, strike, mark, tell)
	if err != nil {
		return err
	}
	return cmp.Or(clock.SleepUntil(ctx, b.began+int64(strike.Lasts(k.lease))), b.end())
}

func begin(ctx context.Context, kind *fault.Kind, target fault.Target, tell func(string)) (blow, error) {
	b := blow{began: clock.Now(), end: func() error { return nil }}
	story, err := kind.Action.Begin(ctx, target)
	if err == nil {
		tell(cmp.Or(story, kind.Story))
	}
	if kind.Action.End != nil {
		b.end = func() error { return kind.Action.End(target) }
	}
	return b, err
}

func (k *striker) strikeServer(ctx context.Context, strike fault.Strike, mark func(audit.Effects, int), tell func(string)) (blow, error) {
	server, effects := k.StruckBy(strike.Kind), strike.Kind.Action.Effects
	target := fault.Target{Break: k.breaker(server)}
	for place := range k.Procs {
		target.Links = append(target.Links, k.routes.links(place)...)
	}
	if server != nil && k.keepsStock(server) {
		effects |= audit.LosesStock
	}
	over := func() {}
	if k.site != nil {
		over = k.site.Disturb()
		target.Links = k.site.Links()
	}
	mark(effects, audit.NoWorker)
	b, err := begin(ctx, strike.Kind, target, tell)
	if err != nil {
		over()
	}
	return blow{b.began, func() error {
		defer over()
		return b.end()
	}}, err
}

func (k *striker) strikeInstance(ctx context.Context, strike fault.Strike, mark func(audit.Effects, int), tell func(string)) (blow, error) {
	b, err := k.site.Strike(ctx, strike.Kind.Name, strike.Lasts(k.lease))
	if err != nil {
		return blow{}, err
	}
	mark(strike.Kind.Action.Effects, audit.NoWorker)
	tell(b.Text)
	return blow{b.At, func() error { return b.End(ctx) }}, nil
}

// strikeWorker keeps the holder between its read and its write for as long as the
// strike lasts. One that is only cut off would otherwise be done at once.
func (k *striker) strikeWorker(ctx context.Context, strike fault.Strike, mark func(audit.Effects, int), tell func(string)) (blow, error) {
	k.aiming.Lock()
	defer k.aiming.Unlock()
	w, letGo, err := k.haltHolder(ctx)
	if err != nil {
		return blow{}, err
	}
	mark(strike.Kind.Action.Effects, w.index)
	target := fault.Target{Process: w, Links: k.routes.links(w.place), Replace: func() error { return k.replace(ctx, w) }}
	b, err := begin(ctx, strike.Kind, target, tell)
	if err != nil {
		letGo()
	}
	return blow{b.began, func() error {
		defer letGo()
		return b.end()
	}}, err
}

// haltHolder returns the worker whose buyer is the next between its read and its write.
func (k *striker) haltHolder(ctx context.Context) (holder *worker, letGo func(), _ error) {
	aims := map[int]*worker{}
	defer func() {
		for number, w := range aims {
			w.send(wire.Instruction{Kind: wire.Disarm, Buyer: number})
		}
	}()
	// Workers that another strike has stopped or killed come back meanwhile.
	lookAgain := time.NewTicker(tick)
	defer lookAgain.Stop()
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
			return nil, nil, ctx.Err()
		case <-lookAgain.C:
		case news := <-k.faults.news:
			if w := aims[news.Buyer]; w != nil {
				delete(aims, news.Buyer)
				return w, func() { w.send(wire.Instruction{Kind: wire.Disarm, Buyer: news.Buyer}) }, nil
			}
		}
	}
	return nil, nil, errNoHolder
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
		w, err := k.connect(ctx, launched[0], dead.place, dead.plan)
		if err == nil {
			w.arrivals = dead.arrivals
			return k.join(ctx, w)
		}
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
		k.places[w.place], k.launched = w, k.launched+1
		return nil
	case <-ctx.Done():
		w.Dismiss()
		return ctx.Err()
	}
}
