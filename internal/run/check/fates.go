package check

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/run/check/script"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A fate is what befalls one request of process 1.
type fate struct {
	name string
	// family groups the fates that show the same bugs.
	family string
	// story completes "its request ...".
	story             string
	atReply, breaking bool
	// meanwhile is played while the catch is held, and then once it has gone on.
	meanwhile, then string
}

// The families.
const (
	heldAMoment = "moment"
	heldALease  = "lease"
	failing     = "failure"
	dying       = "death"
	timingOut   = "timeout"
)

// rehearsal is the fate of requests that are only counted.
const rehearsal = "counted"

const (
	// A moment outlasts the short wait of a scene.
	othersMove = "drop probe:Y sleep:160ms"
	overtake   = "free:X take:Y"
	leasePass  = "free:X sleep:1.15 claim:Y:0.6"
	// Whatever was held has its effect, and then someone tries the overtaker's lock.
	lookAgain = "sleep:0.2 probe:Z free:Y"
	// clientTimeout outlasts the usual timeouts of a reply: 3 s in Redisson and 5 s in go-redis.
	clientTimeout = 5500 * time.Millisecond
)

var fates = []fate{
	{name: "held", family: heldAMoment, story: "was held up for a moment", meanwhile: othersMove},
	{name: "reply-held", family: heldAMoment, story: "had its reply held up for a moment", atReply: true, meanwhile: othersMove},
	{name: "overtaken", family: heldAMoment, story: "was held up for a moment", meanwhile: overtake, then: "sleep:150ms probe:Z free:Y"},
	{name: "stale", family: heldALease, story: "was held up for over a lease", meanwhile: leasePass, then: lookAgain},
	{name: "stale-for-a-neighbour", family: heldALease, story: "was held up for over a lease", meanwhile: "free:X sleep:1.15 claim:C:0.6", then: "await:C sleep:0.2 probe:Z free:C"},
	{name: "reply-late", family: heldALease, story: "had its reply held up for over a lease", atReply: true, meanwhile: leasePass, then: lookAgain},
	{name: "broken", family: failing, story: "was lost with its connection", breaking: true},
	{name: "reply-lost", family: failing, story: "was served, but the reply was lost with its connection", atReply: true, breaking: true},
	{name: "reply-lost-late", family: failing, story: "was served, but the reply was lost with its connection a moment later", atReply: true, breaking: true, meanwhile: overtake, then: lookAgain},
	{name: "readonly", family: failing, story: "was answered READONLY"},
	{name: "oom", family: failing, story: "was answered OOM"},
	{name: "loading", family: failing, story: "was answered LOADING"},
	{name: "dies", family: dying, story: "was its last", meanwhile: "kill:1"},
	{name: "unanswered", family: timingOut, story: "had its reply held up for seconds", atReply: true, meanwhile: overtake + " bear:A:" + clientTimeout.String(), then: "sleep:200ms probe:Z free:Y"},
}

func fateNamed(name string) (fate, bool) {
	i := slices.IndexFunc(fates, func(f fate) bool { return f.name == name })
	if i < 0 {
		return fate{}, false
	}
	return fates[i], true
}

// longest is when a catch goes on, even if the others are stuck behind it.
func (f fate) longest(t promise.Traits) time.Duration {
	switch f.family {
	case heldALease:
		return 2*t.Lease + t.Sweep
	case timingOut, dying:
		return clientTimeout
	}
	return t.Lease / 4
}

// springTime is how long after its step a request is still waited for.
const springTime = 400 * time.Millisecond

// snare plays a step, and strikes one of the requests that process 1 sends for it.
func (p *play) snare(snare, step script.Step) {
	if p.Dead(1) {
		p.Do(step)
		return
	}
	links := p.processes[0].links.Proxies
	f, known := fateNamed(snare.Arguments[1])
	if !known {
		p.count(links, step)
		return
	}
	refusal := redisErrors[f.name]
	catch := proxy.Arm(links, proxy.Aim{Skip: snare.Number() - 1, AtReply: f.atReply, Match: func(r proxy.Request) bool { return refusal == "" || r.Refusable }})
	defer catch.Disarm()
	sprung, over, left := make(chan struct{}), make(chan struct{}), make(chan struct{})
	defer close(left)
	go func() {
		select {
		case <-catch.Caught():
		case <-left:
			return
		}
		defer close(sprung)
		noted := promise.Fault{Effect: promise.Withheld, Process: 1, Story: "a request of process 1" + p.naming(catch.Request()) + " " + f.story}
		if f.family == failing {
			noted.Effect = promise.Refused
		}
		amend, end := p.begin(noted)
		began := p.Now()
		letGo := sync.OnceFunc(func() {
			if at := catch.HungUpAt(); at != 0 {
				amend(func(f *promise.Fault) { f.HungUp = p.Now() - clock.Since(at) })
			}
			switch end(); {
			case refusal != "":
				catch.Refuse(refusal)
			case f.breaking:
				catch.Drop()
			}
			catch.Pass()
		})
		if time.AfterFunc(f.longest(p.outcome.traits), letGo); f.meanwhile == "" {
			letGo()
		}
		select {
		case p.Interrupts <- func() {
			defer close(over)
			p.perform(script.Must(f.meanwhile))
			letGo()
			// The others had too little of the moment, or it was none.
			amend(func(noted *promise.Fault) {
				p.overran = p.overran || f.family == heldAMoment && noted.End-began > p.outcome.traits.Moment()
			})
			p.perform(script.Must(f.then))
		}:
		default:
		}
	}()
	p.Do(step)
	if p.Wait(sprung, springTime) {
		p.Wait(over, springTime)
	} else {
		p.outcome.missed = true
	}
}

// count notes the requests of a step, on the link that has the most.
func (p *play) count(links []*proxy.Proxy, step script.Step) {
	recording := proxy.Record(links)
	p.Do(step)
	p.Wait(nil, springTime/3)
	seen := make([][]string, len(links))
	for _, request := range recording.Stop() {
		seen[request.Link] = append(seen[request.Link], p.naming(request))
	}
	for _, requests := range seen {
		if len(requests) > len(p.outcome.requests) {
			p.outcome.requests = slices.Clone(requests)
		}
	}
}

// naming is for the reader of a finding. The judge makes nothing of it.
func (p *play) naming(request proxy.Request) string {
	if p.onRedis() {
		return fmt.Sprintf(" (%s)", request.Verb)
	}
	return ""
}
