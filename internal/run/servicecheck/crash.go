package servicecheck

import (
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// crash kills the instance at the experiment's request, or loses that request's reply.
func (p *play) crash(catch *proxy.Catch) error {
	instance := max(0, p.held.tap.Instance-1)
	if !p.losesReply {
		p.site.Kill(instance)
	}
	catch.Drop() // what a dead instance was sending never arrives
	p.releasedAt = clock.Now()
	if err := p.revive(); err != nil {
		return err
	}
	if !p.restores { // these people may have left a lock behind, and others of the same parity come next
		defer func() { p.peopleSkipped = (p.peopleSkipped + 12) % (usualPeople - 20) }()
	}
	result := p.await(p.calls[0])
	if p.losesReply && (p.point.background || result.Err == nil && p.settling > 0) {
		// The error may have ended the consumer, which then recovers only when it starts again.
		p.awaitQuiet(p.recording, max(reactsWithin, p.settling))
		p.site.Kill(instance)
	}
	if err := p.revive(); err != nil {
		return err
	}
	if p.settling > 0 {
		p.awaitQuiet(p.recording, max(p.Patience.Still, p.settling)) // for work that is delivered again
	}
	p.recording.Stop()
	if err := p.judgeState(); err != nil || len(p.violations) > 0 || !p.actions[0].buys() {
		return err
	}
	return p.goOnAfterCrash(result.Err != nil)
}

// goOnAfterCrash lets a person who got no answer ask again, which must not give them a second order.
func (p *play) goOnAfterCrash(unanswered bool) error {
	p.earlier = p.recording.soFar()
	p.recording = p.traffic.record()
	if p.OneEach && unanswered {
		p.await(p.call(1, false))
		p.awaitQuiet(p.recording, p.settling)
	}
	p.recording.Stop()
	if !p.countsOrders() {
		return p.judgeState()
	}
	// The next experiment needs the service back, with no lock left by the dead instance.
	for began := clock.Now(); clock.Since(began) < p.Wait; {
		result, err := p.buyAlone(0)
		if err != nil {
			return err
		}
		if result.Err == nil || clock.Sleep(p.ctx, trailing) != nil {
			break
		}
	}
	if err := p.judgeState(); err != nil || len(p.violations) > 0 {
		return err
	}
	return p.judgeUncountedStock()
}
