package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/worker/script"
	"github.com/lockbench/lockbench/strategies"
)

// An outcome is what came of one experiment.
type outcome struct {
	experiment
	promise.Judgement
	traits  promise.Traits
	history promise.History
	// aftermath is when the experiment's own steps were over.
	aftermath time.Duration
	// requests are the verbs of those that a rehearsal saw.
	requests []string
	// missed means that the request to be struck never came.
	missed bool
	// unforced means that a held request went on before process 2 had done its part. Either the
	// request kept it waiting, as it will in every attempt, or it was slow this once.
	unforced bool
	// hung tells of a call that never returned after a fault.
	hung string
	// leftOut tells why the lock could not undergo the experiment.
	leftOut string
	// err is why it shows nothing.
	err error
}

// A play is an experiment under way.
type play struct {
	*rig
	*script.Player
	outcome
	ctx    context.Context
	pair   [2]*lockProcess
	engine *fault.Engine
	// sent records the requests of process 1.
	sent *proxy.Recording
	// spoilt means that a process may be busy with a call that nobody awaits, or with a lock that it cannot let go.
	spoilt bool
	// tooSlow means that what was to be held up for a moment was held for longer, or that pings took too long.
	tooSlow bool
}

// run plays an experiment once, and has it judged.
func (s *subject) run(ctx context.Context, e experiment) outcome {
	r, err := s.rigFor(ctx, s.setupOf(e))
	if err != nil {
		return outcome{experiment: e, err: err}
	}
	p := &play{rig: r, ctx: ctx, outcome: outcome{experiment: e}}
	p.pair[0] = r.borrow(ctx, false, e.fresh)
	// What other experiments do in process 2 must not blur a plain one, or a repeat.
	p.pair[1] = r.borrow(ctx, !e.plain && !e.repeat && !e.strikesProcess2(), e.fresh)
	started := make(chan error)
	go func() { started <- p.pair[1].start() }()
	p.err = cmp.Or(p.pair[0].start(), <-started)
	if p.err == nil {
		p.traits = s.traitsOf(p.pair[0].Locker, p.ttl)
		p.warmUpWaiting()
		p.playAndJudge()
	}
	damaged := slices.ContainsFunc(p.Violations, func(v promise.Violation) bool {
		return v.At > p.aftermath && s.masked(v) == ""
	})
	for i, process := range p.pair {
		r.giveBack(process, p.err == nil && p.hung == "" && !p.spoilt && !damaged && !p.Dead(i+1))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.busy = r.busy && p.err != nil // its server may be down
	return p.outcome
}

// warmUpWaiting has each process wait for the other once. Behind a local mutex, a process's own
// warm-up never waits at the server, and a first subscription can take a cold JVM a second.
func (p *play) warmUpWaiting() {
	if !p.traits.LocalMutex {
		return
	}
	ctx, cancel := context.WithTimeout(p.ctx, pingPatience)
	defer cancel()
	for i, waiter := range p.pair {
		// An error shows nothing here, because a cold library may time out.
		waiter.contended.Do(func() { _ = p.pair[1-i].Contend(ctx, waiter.Locker, p.nextKey()) })
	}
}

func (p *play) playAndJudge() {
	p.engine = fault.NewEngine()
	p.Player = script.NewPlayer(p.ctx, p.traits, p.engine, p.pair[0], p.pair[1], p.nextKey(), p.nextKey())
	p.sent = proxy.Record(p.pair[0].links.Proxies)
	stopWatching := p.engine.WatchStalls()
	stopPacing := p.watchPace()
	p.perform(p.steps)
	p.heal()
	p.aftermath = p.Now()
	if !p.unjudged && p.leases < veryLongLease && p.theme != loneWaiter {
		p.end()
	}
	p.Finish()
	stopWatching()
	stopPacing()
	p.history = p.History()
	for _, request := range p.sent.Stop() {
		if request.Link == 0 {
			sent := promise.Request{At: p.engine.Time(request.At), Shape: request.Shape}
			p.history.Requests = append(p.history.Requests, sent)
		}
	}
	for i, process := range p.pair {
		if p.err == nil && !p.Dead(i+1) {
			p.err = p.trouble(p.ctx, process)
		}
	}
	p.noteHang()
	if p.err == nil && !p.unjudged {
		p.Judgement = promise.Judge(p.history, p.traits)
		p.history.Requests = nil // a lock that spins sends a great many
	}
	// This holds for a discovery too: leases that run out too soon hide a lock's traits and requests.
	p.Stalled = p.Stalled || p.tooSlow
}

// end shows what an experiment has left in the lock. Then it makes ordinary use of the
// same processes and key, because bugs hide in what a process remembers.
func (p *play) end() {
	if p.Dead(2) {
		p.act("probe:C settle room:1 vacant:C")
		return
	}
	p.act("probe:Z settle room:1 vacant:Z")
	// A lock that stays taken has no more to show, and would keep every step waiting.
	calls := p.History().Calls
	if len(calls) > 0 && !calls[len(calls)-1].Release && calls[len(calls)-1].Answer == promise.No {
		p.spoilt = true
	} else if !p.Dead(1) {
		p.act("recover claim:A:0.5 probe:X")
		if p.leases <= 1 {
			p.act("outlast:X")
		}
		p.act("ask:X:3 free:A await:X ask:B:3 free:X await:B probe:A free:B vacant:Z")
	}
}

// noteHang looks for a call that never returned. Without a fault, that is the adapter's failure.
func (p *play) noteHang() {
	i := slices.IndexFunc(p.history.Calls, func(c promise.Call) bool {
		return c.Answer == promise.Unanswered && !p.Dead(c.Process)
	})
	if i < 0 || p.err != nil {
		return
	}
	c := p.history.Calls[i]
	call := fmt.Sprintf("%s had not returned after %v", c.Name(), (p.history.End - c.Sent).Round(time.Second))
	if p.faultsBefore(audit.Never) == 0 {
		p.err = fmt.Errorf("adapter %s hangs: %s, though nothing was wrong with the server", p.Name, call)
	} else {
		p.hung = call + ", though the fault was long over. " +
			"The lock's client seems to have no timeout for its requests, so give it one"
	}
}

// faultsBefore counts those that were injected, not the machine's stalls.
func (o outcome) faultsBefore(at time.Duration) (n int) {
	for _, s := range o.history.Strikes {
		if s.Effect != audit.Stalled && s.Begin <= at {
			n++
		}
	}
	return n
}

func (p *play) act(steps string) { p.perform(script.Split(steps)) }

func (p *play) perform(steps []script.Step) {
	for i := 0; i < len(steps) && p.err == nil; i++ {
		step := steps[i]
		switch {
		case step.Verb == "snare" && i+1 < len(steps):
			p.snare(step, steps[i+1])
			i++
		case !p.Do(step):
			p.err = p.strike(step)
		}
	}
}

// recover keeps both processes in use, on a key that is not judged, for the lease
// that they have to recover in. A client finds a broken connection only by using it.
func (p *play) recover() {
	t := p.traits
	key := p.nextKey()
	var until time.Duration
	for _, s := range p.Strikes() {
		if t.Disrupts(s) {
			until = max(until, min(s.End, p.Now())+t.Lease+t.Slack()/4, p.Now()+t.Slack()/4)
		}
	}
	var using sync.WaitGroup
	for i, process := range p.pair {
		using.Go(func() {
			for n := 0; p.Now() < until && p.ctx.Err() == nil && !p.Dead(i+1); n++ {
				request := strategies.Request{Key: key, Owner: fmt.Sprintf("%s-%d-%d", key, i, n)}
				if hold, err := process.Acquire(p.ctx, request); err == nil {
					_ = hold.Release(p.ctx) // it may fail: the process is still recovering
				}
				time.Sleep(min(t.Lease/8, until-p.Now()))
			}
		})
	}
	done := make(chan struct{})
	go func() {
		using.Wait()
		close(done)
	}()
	p.spoilt = !p.Wait(done, max(0, until-p.Now())+2*t.Lease) || p.spoilt
}
