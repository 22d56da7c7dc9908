package check

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/check/script"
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
	// requests are those that a rehearsal saw.
	requests []string
	// missed means that the request to be struck never came.
	missed bool
	// err is why it shows nothing.
	err error
}

// A play is an experiment under way.
type play struct {
	*rig
	*script.Stage
	outcome *outcome
	ctx     context.Context
	// lasting ends each fault that is still at work.
	lasting []func()
	// spoilt means that a process may be busy with a call that nobody awaits.
	spoilt bool
	// overran means that what was to be held up for a moment was held for longer.
	overran bool

	mu sync.Mutex
	// shaken is when the last fault ended from which the processes must recover.
	shaken time.Duration
}

// run plays an experiment, and tells whether the rig is fit for another.
func (r *rig) run(ctx context.Context, e experiment) (o outcome, fit bool) {
	o.experiment = e
	if o.err = r.staff(ctx); o.err != nil {
		return o, false
	}
	o.traits = r.traitsOf(r.processes[0].Locker, r.ttl)
	lockers := [2]strategies.Locker{r.processes[0], r.processes[1]}
	p := &play{rig: r, outcome: &o, ctx: ctx, Stage: script.New(ctx, o.traits, lockers, [2]string{r.nextKey(), r.nextKey()})}
	p.perform(e.steps)
	p.heal()
	o.aftermath = p.Now()
	p.perform(script.Must("settle"))
	if !e.bare {
		p.perform(script.Must("vacant:X"))
		if !p.Dead(1) && !p.Dead(2) {
			p.perform(aftermath(e))
		}
	}
	o.history = p.History()
	if o.err == nil {
		o.err = r.trouble(ctx)
	}
	open := slices.IndexFunc(o.history.Calls, func(c promise.Call) bool { return c.Outcome == promise.Unanswered && !p.Dead(c.Process) })
	if o.err == nil && open >= 0 && !slices.ContainsFunc(o.history.Faults, func(f promise.Fault) bool { return f.Effect != promise.Stalled }) {
		o.err = fmt.Errorf("adapter %s hangs: it never answered %s's request, though nothing was broken", r.entry.Name, o.history.Calls[open].Owner)
	}
	if o.err != nil {
		return o, false
	}
	o.Judgement = promise.Judge(o.history, o.traits)
	o.Stalled = o.Stalled || p.overran
	damaged := slices.ContainsFunc(o.Violations, func(v promise.Violation) bool { return v.At > o.aftermath && !r.explained(v) })
	return o, open < 0 && !p.spoilt && !damaged && (r.entry.Command != nil || r.keysUsed < keysPerRig*3/4)
}

func (p *play) perform(steps []script.Step) {
	for i := 0; i < len(steps) && p.outcome.err == nil; i++ {
		switch step := steps[i]; {
		case step.Verb == "snare" && i+1 < len(steps):
			p.snare(step, steps[i+1])
			i++
		case !p.Do(step):
			p.outcome.err = p.strike(step)
		}
	}
}

// begin notes a fault, and returns the function that notes its end.
func (p *play) begin(f promise.Fault) (amend func(func(*promise.Fault)), end func()) {
	amend = p.Note(f)
	return amend, func() {
		amend(func(f *promise.Fault) {
			f.End = p.Now()
			if f.Effect != promise.Withheld || f.End-f.Begin > p.outcome.traits.Moment() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.shaken = f.End
			}
		})
	}
}

func (p *play) heal() {
	for _, end := range p.lasting {
		end()
	}
	p.lasting = nil
}

func (p *play) strike(step script.Step) error {
	switch step.Verb {
	case "heal":
		p.heal()
	case "recover":
		p.recover()
	case "restart", "forget", "forget-scripts":
		return p.strikeServer(step.Verb)
	case "snare": // with no step after it
	default:
		if !p.Dead(step.Number()) {
			return p.strikeProcess(step)
		}
	}
	return nil
}

func (p *play) strikeProcess(step script.Step) error {
	n := step.Number()
	links := p.processes[n-1].links.Proxies
	target := fault.Target{Process: p.processes[n-1].Process(), Links: links}
	act := func(action fault.Action, effect promise.Effect, story string) error {
		_, end := p.begin(promise.Fault{Effect: effect, Process: n, Total: true, Idle: step.Verb == "reset", Story: fmt.Sprintf(story, n)})
		_, err := action.Begin(p.ctx, target)
		if action.End == nil || err != nil {
			end()
			return err
		}
		p.lasting = append(p.lasting, func() {
			_ = action.End(target) // fails only for a process that is dead
			end()
		})
		return nil
	}
	switch step.Verb {
	case "cut":
		return act(fault.Cut, promise.Withheld, "process %d was cut off from the server")
	case "pause":
		return act(fault.Pause, promise.Withheld, "process %d was paused")
	case "kill":
		defer p.dismiss(n - 1)
		return act(fault.Kill, promise.Killed, "process %d was killed")
	case "reset":
		effect := promise.Refused
		if slices.ContainsFunc(links, func(link *proxy.Proxy) bool { return link.Connections() > 1 }) {
			effect = promise.Disconnected
		}
		_ = act(fault.Reset, effect, "the connections of process %d were broken") // a lock may keep none open
	case "sever":
		p.snareAll(links, "", promise.Fault{Process: n, Story: fmt.Sprintf("each request of process %d had its connection broken", n)})
	case "refuse":
		message := redisErrors[step.Arguments[1]]
		p.snareAll(links, message, promise.Fault{Process: n, Story: fmt.Sprintf("each request of process %d was answered %q", n, message)})
	case "lapse":
		steps := "sleep:1.15"
		if t := p.outcome.traits; t.Leaseless {
			steps = fmt.Sprintf("reset:%d sleep:100ms", n)
		} else if t.Renewed {
			steps = fmt.Sprintf("cut:%d sleep:1.2 sleep:%v heal", n, t.Sweep)
		}
		p.perform(script.Must(steps))
	}
	return nil
}

func (p *play) snareAll(links []*proxy.Proxy, refusal string, f promise.Fault) {
	f.Effect = promise.Disconnected
	_, end := p.begin(f)
	catch := proxy.Arm(links, proxy.Aim{Every: true})
	if refusal != "" {
		catch.Refuse(refusal)
	}
	catch.Drop()
	p.lasting = append(p.lasting, func() {
		catch.Disarm()
		end()
	})
}

func (p *play) strikeServer(verb string) error {
	f := promise.Fault{Effect: promise.Forgotten, Story: "the server forgot all its keys"}
	strike := func() error { return p.tellRedis(p.ctx, "FLUSHALL") }
	switch verb {
	case "forget-scripts":
		f = promise.Fault{Effect: promise.Refused, Story: "the server forgot its scripts"}
		strike = func() error { return p.tellRedis(p.ctx, "SCRIPT", "FLUSH") }
	case "restart":
		if f.Story = "the server was killed and restarted"; !p.onRedis() {
			f.Effect = promise.Disconnected
		}
		strike = func() error {
			_, err := fault.Restart.Begin(p.ctx, fault.Target{Break: p.service.Undergo})
			return err
		}
	}
	_, end := p.begin(f)
	defer end()
	return strike()
}

// recover keeps both processes in use, on a key that is not judged, for the lease
// that they have to recover in. A client finds a broken connection only by using it.
func (p *play) recover() {
	p.mu.Lock()
	shaken := p.shaken
	p.mu.Unlock()
	if shaken == 0 {
		return
	}
	t := p.outcome.traits
	key, until := p.nextKey(), max(shaken+t.Lease+t.Slack/4, p.Now()+t.Slack/4)
	var using sync.WaitGroup
	for i, process := range p.processes {
		if process == nil {
			continue
		}
		using.Go(func() {
			for n := 0; p.Now() < until && p.ctx.Err() == nil; n++ {
				if hold, err := process.Acquire(p.ctx, strategies.Request{Key: key, Owner: fmt.Sprintf("%s-%d-%d", key, i, n)}); err == nil {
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
	p.spoilt = !p.Wait(done, until-p.Now()+2*t.Lease) || p.spoilt
}
