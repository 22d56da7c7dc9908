package servicecheck

import (
	"cmp"
	"context"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// crash kills the instance at the experiment's request, or loses that request's reply.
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
	if !p.restores { // these people may have left a lock behind, and others of the same parity come next
		defer func() { p.peopleSkipped = (p.peopleSkipped + 12) % (usualPeople - 20) }()
	}
	result := p.await(p.calls[0])
	if p.losesReply && (p.point.background || result.Err == nil && p.settling > 0) {
		// The error may have ended the consumer, which then recovers only when it starts again.
		p.awaitQuiet(ctx, p.recording, max(reactsWithin, p.settling))
		p.kill(p.held.tap.Instance)
	}
	if err := p.revive(ctx); err != nil {
		return err
	}
	if p.settling > 0 {
		p.awaitQuiet(ctx, p.recording, max(p.Patience.Still, p.settling)) // for work that is delivered again
	}
	p.recording.Stop()
	if err := p.judgeState(ctx); err != nil || p.violations != nil || !p.actions[0].buys() {
		return err
	}
	return p.goOnAfterCrash(ctx, result.Err != nil)
}

// goOnAfterCrash lets a person who got no answer ask again, which must not give them a second order.
func (p *play) goOnAfterCrash(ctx context.Context, unanswered bool) error {
	p.earlier, p.recording = p.recording.soFar(), p.traffic.record()
	if p.OneEach && unanswered {
		p.await(p.call(ctx, 1, false))
		p.awaitQuiet(ctx, p.recording, p.settling)
	}
	p.recording.Stop()
	if !p.countsOrders() {
		return p.judgeState(ctx)
	}
	// The next experiment needs the service back, with no lock left by the dead instance.
	for began := clock.Now(); clock.Since(began) < p.Wait; {
		result, err := p.buyAlone(ctx, 0)
		if err != nil {
			return err
		}
		if result.Err == nil || clock.Sleep(ctx, trailing) != nil {
			break
		}
	}
	if err := p.judgeState(ctx); err != nil || p.violations != nil {
		return err
	}
	return p.judgeUncountedStock(ctx)
}
