package servicecheck

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// mostOrders is all the orders of four requests on each side.
const mostOrders = 70

// An order is one way to handle the requests of two sides one at a time.
type order struct {
	// turns has a side, 0 or 1, for each request. At its last turn a side goes on to its end, unless it stops.
	turns string
	stops [2]bool
	// swapped gives each side the other's instance.
	swapped bool
}

// A lineup is what serial runs must share with a race to be compared with it.
type lineup struct {
	*scene
	cast int
}

// inOrder runs a scene's requests one at a time.
func (c *Check) inOrder(e experiment, cast int, o order) (*play, error) {
	p, err := c.begin(e, cast)
	if err != nil {
		return nil, err
	}
	p.order = o
	if o.swapped {
		p.buyers[0].instance, p.buyers[1].instance = p.buyers[1].instance, p.buyers[0].instance
	}
	calls := []*call{p.call(0, true), p.call(1, true)}
	for i, turn := range o.turns {
		side := turn - '0'
		goesOn := !o.stops[side] && !strings.ContainsRune(o.turns[i+1:], turn)
		for p.takeTurn(calls[side]) && goesOn { //nolint:revive // the condition does the work
		}
	}
	for side, call := range calls {
		if o.stops[side] {
			close(call.turns)
			<-call.done
		}
	}
	// One that was told to ask again may have been waiting for the other.
	for !calls[0].over() || !calls[1].over() {
		p.takeTurn(calls[0])
		p.takeTurn(calls[1])
	}
	p.await(calls[0])
	p.await(calls[1])
	if err := p.end(); err != nil {
		return nil, err
	}
	c.serialRuns[p.lineup] = append(c.serialRuns[p.lineup], p)
	return p, nil
}

// takeTurn lets a call send one request, and again for a while if it is told to. It is true if that was answered.
func (p *play) takeTurn(c *call) bool {
	patience := blockedAfter + 2*p.scripts[c.action].length
	for began := clock.Now(); !c.over() && clock.Since(began) < patience; {
		select {
		case <-c.done:
		case c.turns <- struct{}{}:
			if reply := <-c.replied; reply.Meaning != "again" {
				p.awaitQuiet(p.recording, p.settling)
				return true
			}
		}
	}
	return false
}

// orders lists those of a race's requests, the closest to what happened first. A step that was
// refused may also count as never sent.
func (p *play) orders() (queue []order) {
	add := func(o order) {
		if !slices.Contains(queue, o) {
			queue = append(queue, o)
		}
	}
	for _, refused := range [][2]bool{{false, false}, {true, false}, {false, true}, {true, true}} {
		var sent [2][]exchange
		var stops [2]bool
		for side, c := range p.calls {
			sent[side] = c.exchanges
			stops[side] = refused[side] && c.refused()
			if stops[side] {
				sent[side] = c.accepted()
			}
		}
		for _, goesFirst := range []func(a, b exchange) bool{
			func(a, b exchange) bool { return a.repliedAt < b.repliedAt },
			func(a, b exchange) bool { return a.sentAt < b.sentAt },
			func(_, _ exchange) bool { return true },
			func(_, _ exchange) bool { return false },
		} {
			add(order{turns: merge(sent[0], sent[1], goesFirst), stops: stops})
		}
	}
	// In each further order, one request overtakes another.
	for next := 0; next < len(queue) && len(queue) <= mostOrders; next++ {
		o := queue[next]
		for i := 1; i < len(o.turns); i++ {
			add(order{turns: o.turns[:i-1] + o.turns[i:i+1] + o.turns[i-1:i] + o.turns[i+1:], stops: o.stops})
		}
	}
	return queue
}

func merge(first, second []exchange, goesFirst func(a, b exchange) bool) string {
	switch {
	case len(first)+len(second) == 0:
		return ""
	case len(second) == 0 || len(first) > 0 && goesFirst(first[0], second[0]):
		return "0" + merge(first[1:], second, goesFirst)
	}
	return "1" + merge(first, second[1:], goesFirst)
}

// anyOrder tells whether a serial run of the race's requests meets a condition. It runs only as many as it needs.
func (p *play) anyOrder(condition func(*play) bool) (bool, error) {
	if slices.ContainsFunc(p.serialRuns[p.lineup], condition) {
		return true, nil
	}
	for _, o := range p.orders() {
		if slices.ContainsFunc(p.serialRuns[p.lineup], func(run *play) bool { return run.order == o }) {
			continue
		}
		run, err := p.inOrder(experiment{scene: p.scene, sameInstance: p.sameInstance}, p.lineup.cast, o)
		if err != nil || condition(run) {
			return true, err
		}
	}
	return false, nil
}

// judgeSerial looks for a serial order that ends as the race did.
func (p *play) judgeSerial() error {
	// An order with the same answers is closer than any other.
	distance := func(run *play) int {
		answers := p.lens.differences(ending{answers: p.ending.answers}, ending{answers: run.ending.answers})
		return len(p.lens.differences(p.ending, run.ending)) + 1000*len(answers)
	}
	matches := func(run *play) bool { return distance(run) == 0 }
	if matched, err := p.anyOrder(matches); matched {
		return err
	}
	runs := p.serialRuns[p.lineup]
	closest := slices.MinFunc(runs, func(a, b *play) int { return distance(a) - distance(b) })
	// The closest runs again to show what differs anyway: on the other instance, and once a clock has ticked.
	for _, swapped := range []bool{true, false} {
		if !swapped {
			p.sleep(time.Second - clock.Since(closest.ending.at))
		}
		o := closest.order
		o.swapped = swapped
		again, err := p.inOrder(experiment{scene: p.scene}, p.lineup.cast, o)
		if err == nil {
			err = p.learn(closest, again)
		}
		if err != nil || slices.ContainsFunc(p.serialRuns[p.lineup], matches) {
			return err
		}
	}
	p.closest = []*play{closest}
	for _, whole := range []string{"01", "10"} {
		i := slices.IndexFunc(runs, func(run *play) bool { return run.order.blocks() == whole })
		if i >= 0 && closest.order.blocks() != whole {
			p.closest = append(p.closest, runs[i])
		}
	}
	if len(p.orders()) > mostOrders {
		remark := fmt.Sprintf("Only the %d orders that are closest to the race were tried.", len(runs))
		p.remarks = append(p.remarks, remark)
	}
	differences := display.List(namesOf(p.lens.differences(p.ending, closest.ending)), 3)
	evidence := fmt.Sprintf("No serial order ends like this; the closest differs in %s.", differences)
	p.violations = append(p.violations, violation{serial, p.pair(), evidence, true})
	return nil
}

// blocks is "01" if all the first's requests come first, "10" if last, and else something longer.
func (o order) blocks() string {
	if o.stops[0] || o.stops[1] {
		return "stopped"
	}
	return string(slices.Compact([]byte(o.turns)))
}
