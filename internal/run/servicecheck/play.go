package servicecheck

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

const (
	// blockedAfter is how long the second may make no progress, beyond the pauses that it has
	// anyway, before it counts as blocked. It is well within any usual lease.
	blockedAfter = 300 * time.Millisecond
	// slowness is how many times longer it is given where nothing seems to stand in its way.
	slowness = 5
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
	lineup lineup
	// impatient means that what is found has outlasted the full wait for late writes before.
	impatient bool

	// earlier has the requests before a pause in the recording, in which the counts were read.
	recording *tape
	earlier   []*request
	// calls has one for each side that has begun.
	calls []*call
	// held is the request that was caught. It was let go at releasedAt.
	held       *request
	releasedAt int64
	// hungUp means that the service gave up on that request while it was held, and waited that the
	// second could not finish meanwhile.
	hungUp, waited bool
	// overheld means that a slow machine kept the second waiting for much longer than was planned.
	overheld bool
	// missed means that the request never came, or that the first was answered all the same, so
	// that it may have been a background job's.
	missed bool

	ending ending
	// order is set for a run of the requests one at a time.
	order      order
	unbalanced bool
	violations []violation
	// closest are the serial runs to show beside one that matches none, with the closest first.
	closest []*play
	remarks []string
}

// begin brings the service to where the race begins, and starts to record.
func (c *Check) begin(e experiment, cast int) (*play, error) {
	s, err := c.prepare(e.stage(cast))
	if err != nil {
		return nil, err
	}
	s.buyers[1].instance = 1 % c.Copies
	if e.sameInstance || e.crashes {
		s.buyers[1].instance = 0
	}
	return &play{sale: s, experiment: e, lineup: lineup{e.scene, cast}, recording: c.traffic.record()}, nil
}

func (p *play) call(side int, takesTurns bool) *call {
	c := p.start(p.buyers[side], p.actions[side], takesTurns)
	p.calls = append(p.calls, c)
	return c
}

// end stops the recording, and takes down how the play ended.
func (p *play) end() (err error) {
	p.recording.Stop()
	p.ending = ending{at: clock.Now()}
	if p.compares {
		p.ending.changes, err = p.changes()
	}
	for side, c := range p.calls {
		p.ending.answers = append(p.ending.answers, answer{p.sides[side], c.accepted(), p.answer(c.result)})
		if c.result.Err != nil && c.result.Status == 0 && !p.crashes && !c.isCommand() {
			p.site.Kill(c.instance) // or its work would run into the next experiment
		}
	}
	p.survey(p.recording.soFar())
	return cmp.Or(p.ctx.Err(), err)
}

// play runs an experiment and judges it. A request that only some recordings had gets many chances to come.
func (c *Check) play(e experiment, impatient bool) (p *play, err error) {
	if e.point == nil {
		p, err = c.inOrder(e, 0, order{turns: "01"})
		if err != nil {
			return nil, err
		}
		p.impatient = impatient
		return p, p.judge()
	}
	chances := 1
	if e.point.recordings < casts && !e.point.repeats {
		chances = 2 * casts
	}
	for range chances {
		p, err = c.begin(e, e.point.cast)
		if err != nil {
			return nil, err
		}
		p.impatient = impatient
		err = p.strike()
		if p.held != nil {
			return p, err
		}
	}
	if e.point.repeats || e.point.noise || e.point.recordings < casts && c.readsStill(e.point.request) {
		p.missed = true
		return p, nil
	}
	return nil, c.failure("the request to hold back ("+abbreviate(e.point.Shape)+") never came", p.calls[0].result,
		"It may depend on a cache, on chance or on the time")
}

// strike starts the first, and plays the race or the crash if the experiment's request comes. That may be on
// any instance, since a consumer may run anywhere.
func (p *play) strike() error {
	defer p.recording.Stop()
	read, seen := p.traffic.reader(), counter{}
	var caught *request
	catch := proxy.Arm(p.traffic.links(), proxy.Aim{AtReply: p.losesReply, Match: func(sent proxy.Request) bool {
		r := read(sent)
		if r.plumbing || r.noise && r.tap.Instance > 1 || !p.point.is(point{request: r, occurrence: seen.next(r)}) {
			return false
		}
		caught = r
		return true
	}})
	defer catch.Disarm()
	var late time.Duration
	if p.settling > 0 || p.point.recordings == casts && !p.point.repeats {
		late = p.usualListen() + 2*p.settling
	}
	first := p.call(0, false)
	select {
	case <-catch.Caught():
	case <-first.done:
	}
	select {
	case <-catch.Caught():
	case <-time.After(late):
	case <-p.ctx.Done():
	}
	if catch.CaughtAt() == 0 {
		return nil
	}
	p.held = caught
	if p.crashes {
		return p.crash(catch)
	}
	return p.race(catch)
}

func (p *play) race(catch *proxy.Catch) error {
	if p.jobInterferes() && !p.onePerson && !p.sameInstance { // it gets its turn in the gap too
		p.sleep(p.pollsEvery + 2*lookEvery)
	}
	second := p.call(1, false)
	overran := p.awaitSecond(second)
	p.releasedAt = clock.Now()
	p.hungUp = catch.HungUpAt() != 0
	p.waited = !second.over()
	p.missed = p.point.noise && p.calls[0].over()
	catch.Pass()
	p.await(p.calls[0])
	p.await(second)
	p.settle()
	if err := p.end(); err != nil {
		return err
	}
	stalled := untested("the machine stalled while a request was held back; run the check again when it is less busy")
	if overran > stalledAfter {
		return stalled
	}
	err := p.judge()
	if err == nil && p.overheld && p.violations != nil { // a sound lock's lease may have run out
		return stalled
	}
	return err
}

// jobInterferes tells whether the idle service writes to something that an action uses.
func (c *Check) jobInterferes() bool {
	return c.traffic.jobWrites(func(r *request) bool { return slices.ContainsFunc(r.subjects, c.lens.isContested) })
}

// settle waits for the service's background work. The counts have a wait of their own.
func (p *play) settle() {
	quiet := p.settling
	if !p.compares && !p.wanted(invariants) {
		quiet = min(quiet, trailing/2)
	}
	p.awaitQuiet(p.recording, quiet)
}

// awaitSecond returns when the second has finished or is blocked. A SQL server tells when a session waits.
// Elsewhere only time tells: progress is a request that has not been sent yet, and a waiter repeats itself.
func (p *play) awaitSecond(second *call) (overran time.Duration) {
	script := p.scripts[second.action]
	began := clock.Now()
	patience := blockedAfter + 2*script.longestGap
	// Both are counted in looks, since the time gone by includes the machine's stalls.
	var waited, idle time.Duration
	var asking time.Duration // the server
	progressedAt := began
	for progress, waits := 0, 0; idle < patience && waited < slowness*(patience+script.length); waited += lookEvery {
		if second.over() && (p.settling == 0 || second.result.Err != nil) || clock.Sleep(p.ctx, lookEvery) != nil {
			break
		}
		now, hindered := p.progressOf(second, script)
		if now > progress {
			progress = now
			progressedAt = clock.Now()
			idle, waits = 0, 0
			continue
		}
		p.overheld = p.overheld || hindered && !second.over() && clock.Since(progressedAt) > patience+stalledAfter
		if hindered || second.over() {
			idle += lookEvery
		} else {
			idle += lookEvery / slowness
		}
		asked := clock.Now()
		if progress > 0 && p.serverSaysWaiting() {
			waits++
		}
		asking += clock.Since(asked)
		if waits > 1 {
			break
		}
	}
	return clock.Since(began) - asking - 2*waited
}

// serverSaysWaiting is false where the session that waits could be a background job's.
func (p *play) serverSaysWaiting() bool {
	return p.data != nil && !p.traffic.jobWrites(isSQL) && p.data.Waiting(p.ctx) > 0
}

func isSQL(r *request) bool { return r.tap.IsSQL() }

// progressOf also tells whether something that no server reports may be in the second's way: a lock within
// the instance, one in Redis, or one that it asks for again and again.
func (p *play) progressOf(second *call, script *script) (progress int, hindered bool) {
	seen := counter{}
	for _, r := range p.recording.soFar() {
		if r.At < second.sentAt || r.plumbing {
			continue
		}
		times := seen.next(r)
		advances := script.has(r, times) || times == 1 && !r.noise
		if advances {
			progress++
		}
		if advances || !r.noise {
			hindered = !advances || !r.tap.IsSQL() || p.data == nil
		}
	}
	return progress, hindered || p.sameInstance || p.traffic.jobWrites(isSQL)
}
