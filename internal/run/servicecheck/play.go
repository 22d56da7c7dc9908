package servicecheck

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

const (
	// blockedAfter is how long the second buyer may make no progress, beyond the pauses that a
	// purchase has anyway, before it counts as blocked. It is well within any usual lease.
	blockedAfter = 300 * time.Millisecond
	// stalledAfter is how far a hold may overrun before the experiment is void, because a
	// sound lock's lease may have run out.
	stalledAfter = 700 * time.Millisecond
	// reactsWithin is the time that a consumer gets to retry after it has lost a reply.
	reactsWithin = 1500 * time.Millisecond
)

// A play is an experiment under way.
type play struct {
	*sale
	experiment
	script                  *script
	firstBuyer, secondBuyer buyer

	// earlier has the requests before a pause in the recording, in which the counts were read.
	recording *tape
	earlier   []*request
	// calls are the first buyer's, and then the others.
	calls []*call
	// held is the request that was caught. It was let go at releasedAt.
	held       *request
	releasedAt int64
	// hungUp means that the service gave up on that request while it was held.
	hungUp bool
	// strayed means that the first buyer was answered all the same, so the request may have
	// been a background job's that looks like the purchase's.
	strayed bool

	balance    tally.Balance
	violations []violation
}

// prepare brings the service, and both buyers, to where the race begins.
func (s *search) prepare(ctx context.Context, e experiment) (p *play, err error) {
	p = &play{experiment: e, script: s.scripts[e.first]}
	if p.sale, err = s.openSale(ctx, e.first); err != nil {
		return nil, err
	}
	first, result, err := p.newBuyer(ctx, 0)
	if err != nil {
		return nil, err
	}
	if !result.Ended && e.first == cancelling {
		// The order must be stored before it is given back.
		if result = p.await(ctx, p.start(ctx, first, buying)); s.bought(result) {
			result.Ended = false
			_, err = p.count(ctx, p.mayMend)
		}
	}
	if err != nil || result.Ended {
		return nil, cmp.Or(err, s.notSold(result))
	}
	p.firstBuyer, p.secondBuyer = first, buyer{first.person, first.visit.Clone(), e.secondInstance()}
	if e.repeats || e.scene == crashing {
		return p, nil
	}
	if p.secondBuyer, result, err = p.newBuyer(ctx, e.secondInstance()); err == nil && result.Ended {
		err = untested(fmt.Sprintf("the second buyer did not get as far as the step that races (%s). If an earlier step takes the stock, mark that one with together", s.describe(result)))
	}
	return p, err
}

// play runs an experiment and judges it.
func (s *search) play(ctx context.Context, e experiment) (*play, error) {
	p, err := s.prepare(ctx, e)
	if err != nil {
		return nil, err
	}
	p.recording = s.traffic.record()
	defer p.recording.Stop()
	switch {
	case e.point == nil:
		p.await(ctx, p.call(ctx, p.firstBuyer, e.first))
		p.awaitQuiet(ctx, s.settling)
		p.releasedAt = clock.Now()
		p.await(ctx, p.callSecond(ctx))
	case e.scene == crashing:
		err = p.crash(ctx)
	default:
		err = p.race(ctx)
	}
	if err != nil {
		// Whatever is under way must not run into the next experiment.
		p.changePeople()
		_, _ = p.count(ctx, func(*tally.Balance) bool { return false })
		return nil, err
	}
	if e.scene != crashing {
		p.awaitQuiet(ctx, min(s.settling, trailing/2))
		p.recording.Stop()
		err = p.judge(ctx)
	}
	if err == nil && p.violations == nil && s.Shop.CountStock == nil {
		err = p.sellOut(ctx)
	}
	return p, cmp.Or(ctx.Err(), err)
}

func (p *play) call(ctx context.Context, b buyer, does action) *call {
	p.calls = append(p.calls, p.start(ctx, b, does))
	return p.calls[len(p.calls)-1]
}

func (p *play) callSecond(ctx context.Context) *call {
	if p.repeats {
		return p.call(ctx, p.secondBuyer, p.first)
	}
	return p.call(ctx, p.secondBuyer, buying)
}

// strike starts the first buyer, and does an action when the experiment's request comes. That
// may be on any instance, since a consumer may run anywhere. The caller disarms the catch.
func (p *play) strike(ctx context.Context, action fault.Action) (*fault.Active, *proxy.Catch, error) {
	read, seen := p.traffic.reader(), 0
	var caught *request
	catch := proxy.Arm(p.traffic.links, proxy.Aim{AtReply: p.losesReply, Match: func(sent proxy.Request) bool {
		r := read(sent)
		if r.key == p.point.key {
			if seen++; seen == p.point.occurrence {
				caught = r
				return true
			}
		}
		return false
	}})
	first := p.call(ctx, p.firstBuyer, p.first)
	coming, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func(late time.Duration) {
		<-first.done
		_ = clock.Sleep(coming, late)
		giveUp()
	}(trailing + 2*p.settling)
	active, err := fault.NewEngine().Inject(ctx, fault.Injection{Action: action, Trigger: func(_ context.Context, target *fault.Target) error {
		if fault.AtRequest(catch)(coming, target) != nil {
			catch.Disarm()
			return untested(fmt.Sprintf("the request to hold back (%s) never came, and the buyer got this: %s", p.point.Shape, p.describe(p.await(ctx, first))))
		}
		p.held = caught
		p.site.Aim(target, caught.tap.Instance)
		return nil
	}})
	return active, catch, err
}

func (p *play) race(ctx context.Context) error {
	hold, catch, err := p.strike(ctx, fault.Delay)
	defer catch.Disarm()
	if err != nil {
		return err
	}
	second := p.callSecond(ctx)
	overran := p.awaitSecond(ctx, second)
	p.releasedAt, p.hungUp = clock.Now(), catch.HungUpAt() != 0
	p.strayed = !p.point.background && p.calls[0].answered()
	err = hold.End()
	p.await(ctx, p.calls[0])
	if p.await(ctx, second); overran > stalledAfter {
		return untested("the machine stalled while a request was held back; run the check again when the machine is less busy")
	}
	return err
}

// awaitSecond returns when the second buyer has finished or is blocked. Progress is a request
// that the purchase has not sent yet: a waiter for a lock only repeats itself.
func (p *play) awaitSecond(ctx context.Context, second *call) (overran time.Duration) {
	began, patience := clock.Now(), blockedAfter+2*p.script.longestGap
	var waited, idle time.Duration // in looks, since the time gone by includes the machine's stalls
	for progress := 0; idle < patience && waited < 2*(patience+p.script.length); waited, idle = waited+lookEvery, idle+lookEvery {
		if second.answered() && (p.settling == 0 || !second.cancels && !p.bought(second.result)) || clock.Sleep(ctx, lookEvery) != nil {
			break
		}
		if now := p.progressSince(began); now > progress {
			progress, idle = now, 0
		} else if progress == 0 && !p.sameInstance {
			idle -= lookEvery / 2 // nothing of the first can hold up another instance, so it is only slow
		}
	}
	return clock.Since(began) - 2*waited
}

func (p *play) progressSince(reading int64) (progress int) {
	seen := map[string]int{}
	for _, r := range p.recording.soFar() {
		if r.At > reading && r.matters {
			if seen[r.key]++; seen[r.key] == 1 || p.script.has(r.key, seen[r.key]) {
				progress++
			}
		}
	}
	return progress
}

// awaitQuiet returns once the service has sent nothing new for a while.
func (p *play) awaitQuiet(ctx context.Context, quiet time.Duration) {
	for idle, progress := time.Duration(0), 0; idle < quiet && clock.Sleep(ctx, 2*lookEvery) == nil; idle += 2 * lookEvery {
		if now := p.progressSince(0); now > progress {
			progress, idle = now, 0
		}
	}
}

func (p *play) crash(ctx context.Context) error {
	action := fault.Kill
	if p.losesReply {
		action = fault.Drop
	}
	strike, catch, err := p.strike(ctx, action)
	defer catch.Disarm()
	if err != nil {
		return err
	}
	catch.Drop() // what a dead instance was sending never arrives
	p.releasedAt = clock.Now()
	if err := cmp.Or(strike.End(), p.revive(ctx)); err != nil {
		return err
	}
	defer p.changePeople()
	result := p.await(ctx, p.calls[0])
	if p.losesReply && p.point.background {
		// The error may have ended the consumer, which then recovers only when it starts again.
		p.awaitQuiet(ctx, max(reactsWithin, p.settling))
		var consumer fault.Target
		p.site.Aim(&consumer, p.held.tap.Instance)
		consumer.Process.Kill()
	}
	if err := p.revive(ctx); err != nil {
		return err
	}
	if p.settling > 0 {
		p.awaitQuiet(ctx, max(p.Patience.Still, p.settling)) // for work that is delivered again
	}
	p.recording.Stop()
	if err := p.judge(ctx); err != nil || p.violations != nil {
		return err
	}

	// A person who got no answer asks again, which must not give them a second order.
	p.earlier, p.recording = p.recording.soFar(), p.traffic.record()
	defer p.recording.Stop()
	if p.OneEach && result.Err != nil {
		p.await(ctx, p.call(ctx, p.secondBuyer, buying))
		p.awaitQuiet(ctx, p.settling)
	}
	p.recording.Stop()
	// The next experiment needs the service back, with no lock left by the dead instance.
	for began := clock.Now(); clock.Since(began) < p.Wait; {
		if result, err = p.buyAlone(ctx); err != nil || result.Err == nil || clock.Sleep(ctx, trailing) != nil {
			break
		}
	}
	return cmp.Or(err, p.judge(ctx))
}

// sellOut shows what became of a stock that is not counted: one buyer too many is served, or
// one too few.
func (p *play) sellOut(ctx context.Context) error {
	units := p.counter.Units()
	if units == nil {
		return nil
	}
	for range *units + 1 {
		if result, err := p.buyAlone(ctx); err != nil {
			return err
		} else if !p.bought(result) {
			break
		}
	}
	if err := p.judge(ctx); err != nil || p.violations != nil || p.balance.Orders >= *units {
		return err
	}
	p.doubt(fmt.Sprintf("after %s, only %d of %d units could be sold. Give --count-stock, so that lockbench can tell whether the others are lost",
		p.experiment, p.balance.Orders, *units), p.promiseOf(stock))
	return nil
}
