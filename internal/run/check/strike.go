package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/script"
)

// redisErrors are what a Redis answers when it has become a replica, is full, or is starting.
var redisErrors = map[string]string{
	"readonly": "READONLY You can't write against a read only replica.",
	"oom":      "OOM command not allowed when used memory > 'maxmemory'.",
	"loading":  "LOADING Redis is loading the dataset in memory",
}

func refusable(r proxy.Request) bool { return r.Refusable }

func (p *play) heal() { _ = p.engine.Heal() } // fails only for a process that is dead

func (p *play) target(n int) fault.Target {
	of := p.pair[n-1]
	return fault.Target{Process: of.Process, Number: n, Name: fmt.Sprint("process ", n), Links: of.links.Proxies}
}

// strike plays a step that is a fault, or the end of one.
func (p *play) strike(step script.Step) error {
	switch step.Verb {
	case "heal":
		p.heal()
	case "recover":
		p.recover()
	case "snare": // with no step after it
	case "forget":
		return p.tellRedis(audit.Forgotten, "the server lost all its keys", "FLUSHALL")
	case "forget-scripts":
		return p.tellRedis(audit.Refused, "the server lost its cached scripts", "SCRIPT", "FLUSH")
	case "restart":
		in := fault.Injection{Action: fault.Restart, Target: fault.Target{Break: p.service.Undergo}}
		if !servers.IsRedis(p.Needs) {
			in.Action.Effect = audit.Disconnected // it keeps its data on disk
		}
		_, err := p.engine.Inject(p.ctx, in)
		return err
	default:
		if !p.Dead(step.Number()) {
			return p.strikeProcess(step)
		}
	}
	return nil
}

func (p *play) strikeProcess(step script.Step) (err error) {
	n := step.Number()
	target := p.target(n)
	inject := func(action fault.Action, story string) (struck *fault.Active) {
		struck, err = p.engine.Inject(p.ctx, fault.Injection{Action: action, Target: target, Story: story})
		return struck
	}
	switch step.Verb {
	case "cut":
		inject(fault.Cut, "{process} was cut off from the server")
	case "pause":
		inject(fault.Pause, "{process} was paused")
	case "kill":
		killed := inject(fault.Kill, "{process} was killed")
		p.pair[n-1].end()
		return killed.End() // the dead holder's lease counts from here
	case "reset":
		reset := fault.Reset
		if !slices.ContainsFunc(target.Links, func(link *proxy.Proxy) bool { return link.Connections() > 1 }) {
			reset.Effect = audit.Refused
		}
		inject(reset, "the connections of {process} were broken").Amend(func(s *audit.Strike) { s.Idle = true })
		return nil // a lock may keep no connection open
	case "sever":
		target.Catch = proxy.Arm(target.Links, proxy.Aim{Every: true})
		inject(fault.Throughout(fault.Drop), "{process} could not reach the server, because every connection broke")
	case "refuse":
		message := redisErrors[step.Word()]
		target.Catch = proxy.Arm(target.Links, proxy.Aim{Every: true, Match: refusable})
		story := fmt.Sprintf("each request of {process} was answered with the error %q", message)
		inject(fault.Throughout(fault.Refuse(message)), story)
	case "lapse":
		p.act(lapse(n, p.traits))
	}
	return err
}

// lapse is the steps that make a process lose its holds.
func lapse(process int, t promise.Traits) string {
	switch {
	case t.Leaseless:
		return fmt.Sprintf("reset:%d sleep:100ms", process)
	case t.Renewed:
		return fmt.Sprintf("cut:%d sleep:1.2 sleep:%v heal", process, t.Sweep)
	}
	return "sleep:1.15"
}

// tellRedis sends a command to each of the rig's own servers.
func (p *play) tellRedis(effect audit.Effect, story string, command ...any) error {
	tell := func(ctx context.Context, _ fault.Target) (string, error) {
		for _, address := range p.service.Addresses {
			client, err := redisconn.Open(ctx, redisconn.Config{Address: address})
			if err == nil {
				err = errors.Join(client.Do(ctx, command...).Err(), client.Close())
			}
			if err != nil {
				return "", err
			}
		}
		return story, nil
	}
	_, err := p.engine.Inject(p.ctx, fault.Injection{Action: fault.Action{Effect: effect, Begin: tell}})
	return err
}
