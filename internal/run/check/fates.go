package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/worker/script"
)

// A fate is what happens to one request of process 1.
type fate struct {
	name string
	// family groups the fates that show the same bugs.
	family string
	// story has a place for the request.
	story   string
	action  fault.Action
	atReply bool
	// meanwhile is played while the request is held, and then once it has gone on.
	meanwhile, then string
}

// The families.
const (
	heldAMoment = "moment"
	heldALease  = "lease"
	failing     = "failure"
	dying       = "death"
	timingOut   = "timeout"
	cancelling  = "cancel"
)

const (
	// rehearsal is the fate of requests that are only counted.
	rehearsal = "counted"
	// forANeighbour ends the name of a fate in which the other owner is in process 1 too.
	forANeighbour = "-for-a-neighbour"
	// clientTimeout outlasts the usual timeouts of a reply: 3 s in Redisson and 5 s in go-redis.
	clientTimeout = 5500 * time.Millisecond
	// requestPatience is how long after its step a request is still waited for.
	requestPatience = 400 * time.Millisecond
)

var fates = allFates()

// allFates has each fate in which Y acts a second time, with the neighbour C in Y's place.
func allFates() []fate {
	const (
		// Its sleep outlasts the short wait of a scene.
		comesAndGoes = "drop probe:Y sleep:160ms"
		overtakes    = "free:X take:Y"
		leasePasses  = "free:X sleep:1.15 claim:Y:0.6"
		// Whatever was held has its effect. Y's hold must survive that, and Y's release must still work.
		lookAgain = "await:Y sleep:150ms probe:Z free:Y"
		late      = "%s was held up for a moment"
		replyLate = "the reply to " + late
	)
	all := []fate{
		{"held", heldAMoment, late, fault.Delay, false, comesAndGoes, ""},
		{"reply-held", heldAMoment, replyLate, fault.Delay, true, comesAndGoes, ""},
		{"overtaken", heldAMoment, late, fault.Delay, false, overtakes, lookAgain},
		{"reply-overtaken", heldAMoment, replyLate, fault.Delay, true, overtakes, lookAgain},
		{"stale", heldALease, "%s was held up for more than a lease", fault.Delay, false, leasePasses, lookAgain},
		{"reply-late", heldALease, "the reply to %s was held up for more than a lease", fault.Delay, true, leasePasses,
			lookAgain},
		{"reply-lost-late", failing, "the server ran %s, but the connection broke a moment later, before the reply",
			fault.DelayThenDrop, true, overtakes, lookAgain},
	}
	neighbour := strings.NewReplacer("free:Y", "outlast-if-renewed:Z free:C", ":Y", ":C")
	for _, f := range all {
		f.name += forANeighbour
		f.meanwhile = neighbour.Replace(f.meanwhile)
		f.then = neighbour.Replace(f.then)
		all = append(all, f)
	}
	for _, name := range []string{"readonly", "oom", "loading"} {
		story := "%s was answered with the error " + strings.ToUpper(name)
		all = append(all, fate{name, failing, story, fault.Refuse(redisErrors[name]), false, "", ""})
	}
	return append(
		all,
		fate{"broken", failing, "%s was lost when its connection broke", fault.Drop, false, "", ""},
		fate{"reply-lost", failing, "the server ran %s, but the connection broke before the reply", fault.Drop, true,
			"", ""},
		fate{"dies", dying, "%s never reached the server", fault.Delay, false, "kill:1", ""},
		fate{"unanswered", timingOut, "the reply to %s was held up for seconds", fault.Delay, true,
			overtakes + " bear:A:" + clientTimeout.String(), lookAgain},
		fate{"cancelled", cancelling, late, fault.Delay, false, "cancel:A sleep:100ms", ""},
		fate{"reply-cancelled", cancelling, replyLate, fault.Delay, true, "cancel:A sleep:100ms", ""},
	)
}

// fateNamed is the zero fate for a name that is none.
func fateNamed(name string) fate {
	for _, f := range fates {
		if f.name == name {
			return f
		}
	}
	return fate{}
}

// brief fates hold a request up for no more than a moment.
func (f fate) brief() bool { return f.family == heldAMoment || f.family == cancelling }

// longest is when a request goes on, even if the others are stuck behind it.
func (f fate) longest(t promise.Traits) time.Duration {
	switch f.family {
	case heldALease:
		return 2*t.Lease + t.Sweep
	case timingOut, dying:
		return clientTimeout
	}
	return t.Lease / 4
}

// snare plays a step, and strikes one of the requests that process 1 sends for it.
func (p *play) snare(snare, step script.Step) {
	f := fateNamed(snare.Word())
	if f.name == "" || p.Dead(1) {
		p.count(step)
		return
	}
	aim := proxy.Aim{Skip: snare.Number() - 1, AtReply: f.atReply}
	if redisErrors[f.name] != "" {
		aim.Match = refusable
	}
	catch := proxy.Arm(p.pair[0].links.Proxies, aim)
	defer catch.Disarm()
	ctx, stop := context.WithCancel(p.ctx)
	defer stop()
	over := make(chan struct{})
	go p.meet(ctx, f, catch, over)
	p.Do(step)
	if p.Wait(catch.Caught(), requestPatience) {
		p.Wait(over, clientTimeout)
	} else if p.moves == nil { // a random sequence aims at no request in particular
		p.missed = true
	}
}

// meet gives a request its fate when it comes, and has the player play the fate's steps.
func (p *play) meet(ctx context.Context, f fate, catch *proxy.Catch, over chan struct{}) {
	in := fault.Injection{Action: f.action, Target: p.target(1), Trigger: fault.AtRequest(catch)}
	struck, err := p.engine.Inject(ctx, in)
	if err != nil {
		return
	}
	request := "the " + cmp.Or(catch.Request().Verb, "next") + " request of process 1"
	struck.Amend(func(s *audit.Strike) { s.Story = fmt.Sprintf(f.story, request) })
	letGo := func() { _ = struck.End() } // letting a request go cannot fail
	time.AfterFunc(f.longest(p.traits), letGo)
	interrupt := func() {
		defer close(over)
		p.act(f.meanwhile)
		letGo()
		calls := p.History().Calls
		struck.Amend(func(s *audit.Strike) {
			p.tooSlow = p.tooSlow || f.brief() && p.traits.Disrupts(*s)
			p.unforced = slices.ContainsFunc(calls, func(c promise.Call) bool {
				return c.Process == 2 && c.Wait == 0 && c.Sent > s.Begin && c.Answered > s.End
			})
		})
		p.act(f.then)
	}
	select {
	case <-ctx.Done():
		letGo()
	case p.Interrupts <- interrupt:
	}
}

// count notes the requests of a step, on the link that has the most.
func (p *play) count(step script.Step) {
	before := len(p.sent.Requests())
	p.Do(step)
	p.Wait(nil, requestPatience/3)
	seen := map[int][]string{}
	for _, request := range p.sent.Requests()[before:] {
		seen[request.Link] = append(seen[request.Link], request.Verb)
		if len(seen[request.Link]) > len(p.requests) {
			p.requests = seen[request.Link]
		}
	}
}
