package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/script"
	"github.com/lockbench/lockbench/strategies"
)

// An experiment is a script, and what is known of it beforehand.
type experiment struct {
	name  string
	steps []script.Step
	// leases is the lease that it asks for, in usual leases.
	leases float64
	// theme groups the experiments that would show the same bug.
	theme string
	plain bool
	when  func(promise.Traits) bool
	// moves are what a random sequence was made of.
	moves []string
	// unjudged ones only find something out about the lock.
	unjudged bool
	// A repeat shares no process with another experiment, and a fresh one gets processes that have served none.
	repeat, fresh bool
}

func (e experiment) String() string { return e.name }

// Promises are all of them, because any experiment can break any promise.
func (experiment) Promises() []string { return promise.Names() }

func fromScene(scene script.Scene, theme string) experiment {
	theme, _, _ = strings.Cut(theme, "/")
	return experiment{name: scene.Name, steps: script.Must(scene.Steps), leases: cmp.Or(scene.Leases, 1), theme: theme, plain: scene.Plain, when: scene.When}
}

// allSteps includes those that its fates add.
func (e experiment) allSteps() []script.Step {
	all := slices.Clone(e.steps)
	for _, step := range e.steps {
		if step.Verb == "snare" {
			f, _ := fateNamed(step.Arguments[1]) // a rehearsal adds none
			all = append(all, script.Must(f.meanwhile+" "+f.then)...)
		}
	}
	return all
}

func (e experiment) uses(verbs ...string) bool {
	return slices.ContainsFunc(e.allSteps(), func(s script.Step) bool { return slices.Contains(verbs, s.Verb) })
}

func (e experiment) strikesServer() bool { return e.uses("restart", "forget", "forget-scripts") }

var processFaults = []string{"cut", "pause", "kill", "reset", "sever", "refuse", "lapse"}

// harmless experiments give an adapter no cause to fail.
func (e experiment) harmless() bool {
	return e.unjudged || !e.strikesServer() && !e.uses("snare") && !e.uses(processFaults...)
}

func (e experiment) strikes(process int) bool {
	return slices.ContainsFunc(e.steps, func(s script.Step) bool { return slices.Contains(processFaults, s.Verb) && s.Number() == process })
}

// length is a rough guess at how long it takes, with its ending.
func (e experiment) length(t promise.Traits) time.Duration {
	outlasting := t.Lease / 2
	if t.Renewed {
		outlasting = t.Lease * 3 / 2
	}
	total := t.Lease + outlasting
	for _, step := range e.allSteps() {
		switch step.Verb {
		case "sleep", "bear", "watch":
			total += step.Time(t.Lease)
		case "outlast":
			total += outlasting
		case "ask", "visit":
			total += 100 * time.Millisecond
		case "lapse", "claim", "recover", "heal", "snare":
			total += t.Lease * 2 / 3
		}
	}
	return total
}

// applies tells whether the lock and its server can undergo the experiment.
func (s *subject) applies(e experiment) bool {
	t := s.traits
	refused := slices.ContainsFunc(e.steps, func(s script.Step) bool { return s.Verb == "snare" && redisErrors[s.Arguments[1]] != "" })
	switch {
	case e.when != nil && !e.when(t), e.uses("pause") && !process.CanPause,
		e.uses("cancel") && !t.Cancellable, e.uses("read") && !t.Model.ReadWrite, e.uses("room") && t.Model.Permits < 2:
		return false
	case s.entry.Needs == strategies.NoServer:
		return !e.strikesServer() && !e.uses("cut", "reset", "sever", "refuse", "lapse", "snare")
	}
	return s.onRedis() || !refused && !e.uses("refuse", "forget", "forget-scripts")
}

func (s *subject) onRedis() bool {
	return s.entry.Needs == strategies.Redis || s.entry.Needs == strategies.Redlock
}

// scenes are the experiments that need no rehearsal, for locks of every kind.
func scenes() (all []experiment) {
	single := slices.Concat(loneWaiters, script.Faultless(), faulty(), lostHolds())
	for i, scene := range slices.Concat(single, sharedScenes) {
		for _, v := range variants(scene, i >= len(single)) {
			all = append(all, fromScene(v, scene.Name))
		}
	}
	return all
}

func points() (all []point) {
	for i, p := range slices.Concat(singleHolderPoints, sharedPoints) {
		for _, v := range variants(p.Scene, i >= len(singleHolderPoints)) {
			all = append(all, point{v, p.fates})
		}
	}
	return all
}

func (p point) with(request int, fate string) experiment {
	scene := p.Scene
	scene.Steps = strings.Replace(p.Steps, "*", fmt.Sprintf("snare:%d:%s ", request, fate), 1)
	scene.Name = fmt.Sprintf("%s/request-%d/%s", p.Name, request, fate)
	return fromScene(scene, p.Name[strings.LastIndex(p.Name, "/")+1:])
}

// rehearsal plays as far as the starred step. It runs before the lock's traits are known.
func (p point) rehearsal() experiment {
	e := p.with(1, rehearsal)
	starred := slices.IndexFunc(e.steps, func(s script.Step) bool { return s.Verb == "snare" }) + 1
	e.name, e.steps, e.leases, e.when, e.unjudged = p.Name+"/rehearsal", e.steps[:starred+1], 1, nil, true
	return e
}

// strikes are the experiments on a point's first requests.
func (p point) strikes(requests int) (all []experiment) {
	chosen := func(word string) bool { return slices.Contains(strings.Fields(p.fates), word) }
	for request := 1; request <= requests; request++ {
		for _, f := range fates {
			if !chosen(f.name) && (!chosen(f.family) || strings.HasSuffix(f.name, forANeighbour) && !chosen("neighbour")) {
				continue
			}
			e := p.with(request, f.name)
			e.theme += "/" + f.family
			if e.leases == script.LongLease && !f.brief() {
				e.leases = 1 // these wait for leases to pass
			}
			all = append(all, e)
		}
	}
	return all
}

// mostRequests bounds the requests of a step that are struck, since a waiter may poll.
const mostRequests = 6

// worthStriking leaves out the later polls of a waiter: the same command, again and again.
func worthStriking(requests []string) int {
	for i := 3; i < min(len(requests), mostRequests); i++ {
		if requests[i] != "" && requests[i] == requests[i-1] && requests[i] == requests[i-2] {
			return i
		}
	}
	return min(len(requests), mostRequests)
}

// spelt is the prefix of an experiment whose name is its steps.
const spelt = "steps/"

// experimentNamed finds an experiment without running anything.
func experimentNamed(name string) (experiment, error) {
	if text, found := strings.CutPrefix(name, spelt); found {
		steps, err := script.Parse(text)
		if err == nil && len(steps) == 0 {
			err = fmt.Errorf("%s needs steps after it, as in %[1]stake:A,probe:X", spelt)
		}
		for _, step := range steps {
			if step.Verb != "snare" && step.Verb != "refuse" {
				continue
			}
			if f, known := fateNamed(step.Arguments[1]); !known || step.Verb == "refuse" && redisErrors[f.name] == "" {
				err = fmt.Errorf("%q is not a fault that the step %s knows; docs/check-reference.md lists them", step.Arguments[1], step.Verb)
			}
		}
		return experiment{name: name, steps: steps, leases: 1, theme: spelt}, err
	}
	for _, e := range everyExperiment() {
		if e.name == name {
			return e, nil
		}
	}
	return experiment{}, fmt.Errorf("there is no experiment named %q; copy the name from a finding", name)
}

func everyExperiment() []experiment {
	all := scenes()
	for _, p := range points() {
		all = append(all, p.strikes(mostRequests)...)
	}
	return all
}
