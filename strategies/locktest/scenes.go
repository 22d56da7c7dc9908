package locktest

import (
	"context"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/worker/script"
	"github.com/lockbench/lockbench/strategies"
)

// sceneContenders is the most requests that a scene has open in one Locker.
const sceneContenders = 6

// scenes makes a check of scenes that `lockbench check` plays too, here under a lease that never ends.
func scenes(names ...string) func(*bench) {
	return func(b *bench) {
		first, second := b.pair(longLease, longLease, sceneContenders)
		for _, name := range names {
			b.play(script.Faultless[name], promise.Traits{Lease: longLease, Leaseless: true}, first, second)
		}
	}
}

func waitLimit(b *bench) {
	holder, waiter := b.pair(longLease, b.shortLease, 2)
	lease := b.shortLease
	if !b.OneProcess {
		lease = b.leaseOf(waiter)
	}
	traits := promise.Traits{Lease: lease, Leaseless: true}
	b.play("take:X take:A ask:A:2 await:A free:X vacant:X", traits, waiter, holder)
}

func renewal(b *bench) {
	holder, rival := b.pair(b.shortLease, longLease, 2)
	// Past two leases, a single renewal is not enough.
	b.play("take:A ask:X:2.25 await:X free:A vacant:X",
		promise.Traits{Lease: b.leaseOf(holder), Renewed: true}, holder, rival)
}

// play has the judge of `lockbench check` look at a script, and adds what only a Go lock promises.
func (b *bench) play(steps string, traits promise.Traits, first, second strategies.Locker) {
	traits.Reentrant = b.Reentrant
	traits.ExtraSlack = b.shortLease
	limit := b.patience
	if traits.Lease < longLease {
		limit += 3 * traits.Lease
	}
	ctx, cancel := context.WithTimeout(b.ctx, limit)
	defer cancel()
	player := script.NewPlayer(ctx, traits, noFaults{time.Now()}, first, second, b.env.Key(0), b.env.Key(1))
	for _, step := range script.Split(steps) {
		player.Do(step)
	}
	player.Finish()
	history := player.History()
	for _, v := range promise.Judge(history, traits).Violations {
		b.failf("%s: %s", strings.Join(v.Promises, ", "), v.Evidence)
	}
	b.checkAnswers(history)
	if ctx.Err() != nil {
		b.failf("%q was not over after %v", steps, limit.Round(time.Millisecond))
	}
}

// noFaults are those of a scene that only has a clock.
type noFaults struct{ began time.Time }

func (n noFaults) Now() time.Duration    { return time.Since(n.began) }
func (noFaults) Strikes() []audit.Strike { return nil }

func (b *bench) checkAnswers(history promise.History) {
	fences := map[string]int64{}
	for _, c := range history.Calls {
		first, reentry := fences[c.Owner]
		switch {
		case c.Answer == promise.Unanswered:
			b.failf("a call of %s with a Wait of %v had not returned after %v", c.Owner, c.Wait, history.End-c.Sent)
		case c.Release && c.Answer != promise.Yes:
			b.failf("Release of a hold that was not lost failed: %s", c.Error)
		case c.Answer == promise.Failed:
			b.failf("Acquire returned %q, not ErrNotAcquired", c.Error)
		case c.Release || c.Answer == promise.No:
		case b.Fenced && !c.Fenced:
			b.failf("the strategy claims to be fenced, but a Hold had no fence")
		case c.Fence < 0 || c.Fence > strategies.MaxFence:
			b.failf("fence %d is not from 0 to MaxFence", c.Fence)
		case reentry && c.Fence != first:
			b.failf("re-entry changed the fence from %d to %d", first, c.Fence)
		default:
			fences[c.Owner] = c.Fence
		}
	}
}
