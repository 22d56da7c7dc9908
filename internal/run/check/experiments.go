package check

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/script"
	"github.com/lockbench/lockbench/strategies"
)

// The leases that scenes ask for, in usual leases. [script.Scenes] says what they are for.
const longLease, veryLongLease = 3, 18

// An experiment is a script, and what is known of it beforehand.
type experiment struct {
	name  string
	steps []script.Step
	// leases is the lease that it asks for, in usual leases.
	leases float64
	// theme groups the experiments that would show the same bug.
	theme string
	// plain marks the simplest test of something. What breaks there breaks everywhere.
	plain bool
	// moves are what a random sequence was made of.
	moves []string
	// unjudged ones only find something out about the lock.
	unjudged bool
	// A repeat shares no process with another experiment, and a fresh one gets processes that have served none.
	repeat, fresh bool
}

func newExperiment(name, theme, steps string) experiment {
	e := experiment{name: name, theme: theme, steps: script.Split(steps), leases: 1}
	for _, step := range e.steps {
		if step.Verb == "lease" {
			e.leases = step.Leases()
		}
	}
	return e
}

func (e experiment) String() string { return e.name }

// Promises are all of them, because any experiment can break any promise.
func (experiment) Promises() []string { return promise.Names() }

// allSteps includes those that its fates add.
func (e experiment) allSteps() []script.Step {
	all := slices.Clone(e.steps)
	for _, step := range e.steps {
		if step.Verb == "snare" {
			f := fateNamed(step.Word()) // a rehearsal adds none
			all = append(all, script.Split(f.meanwhile+" "+f.then)...)
		}
	}
	return all
}

func (e experiment) uses(verbs ...string) bool {
	return slices.ContainsFunc(e.allSteps(), func(s script.Step) bool { return slices.Contains(verbs, s.Verb) })
}

var (
	serverFaults  = []string{"restart", "forget", "forget-scripts"}
	processFaults = []string{"cut", "pause", "kill", "reset", "sever", "refuse", "lapse", "snare"}
)

// harmless experiments give an adapter no cause to fail.
func (e experiment) harmless() bool {
	return e.unjudged || !e.uses(serverFaults...) && !e.uses(processFaults...)
}

func (e experiment) strikesProcess2() bool {
	return slices.ContainsFunc(e.steps, func(s script.Step) bool {
		return slices.Contains(processFaults, s.Verb) && s.Verb != "snare" && s.Number() == 2
	})
}

// spared tells whether the lock or its server cannot undergo the experiment.
func (s *subject) spared(e experiment) bool { return slices.ContainsFunc(e.allSteps(), s.rulesOut) }

func (s *subject) rulesOut(step script.Step) bool {
	serverless := s.Needs == strategies.NoServer
	switch step.Verb {
	case "pause":
		return !process.CanPause
	case "refuse", "forget", "forget-scripts":
		return !servers.IsRedis(s.Needs)
	case "snare":
		return serverless || !servers.IsRedis(s.Needs) && redisErrors[step.Word()] != ""
	case "cut", "reset", "sever", "lapse", "restart":
		return serverless
	}
	return !step.Suits(s.traits)
}

// scenes are the experiments that need no rehearsal, for locks of every kind, but for the lone waiters.
func scenes() []experiment {
	lostHolds := script.Scenes{}
	for way, loss := range losses {
		for next, steps := range successions {
			lostHolds["lost-hold/"+way+next] = strings.Replace(steps, "LOSS", loss, 1)
		}
	}
	return slices.Concat(
		inEachForm(modes, script.Faultless, plainest, "contention/same-process", "full-lease", "long-hold",
			"wait-runs-out", "handover", "cancel", "reentry", "beside-waiters"),
		inEachForm(modes, faulty, "dead-holder", "fraction/over"),
		inEachForm(modes, lostHolds),
		inEachForm(sharings, sharedScenes, "together", "first-leaves"),
	)
}

// inEachForm has an experiment for each scene with each opening. It is told which scenes are plain.
func inEachForm(openings, scenes script.Scenes, plain ...string) (all []experiment) {
	for _, name := range slices.Sorted(maps.Keys(scenes)) {
		theme, _, _ := strings.Cut(name, "/")
		for form, opening := range openings {
			e := newExperiment(form+name, theme, opened(opening, scenes[name]))
			e.plain = slices.Contains(plain, name)
			all = append(all, e)
		}
	}
	return all
}

func points() (all []point) {
	add := func(openings script.Scenes, points []point) {
		for _, p := range points {
			for form, opening := range openings {
				all = append(all, point{form + p.name, opened(opening, p.steps), p.fates})
			}
		}
	}
	add(modes, singleHolderPoints)
	add(sharings, sharedPoints)
	return all
}

// rehearsal plays as far as the starred step. It runs before the lock's traits are known.
func (p point) rehearsal() experiment {
	before, after, _ := strings.Cut(p.steps, "*")
	e := newExperiment(p.name, "", before+"snare:1:"+rehearsal+" "+strings.Fields(after)[0])
	e.steps = slices.DeleteFunc(e.steps, func(s script.Step) bool { return s.Verb == "if" })
	e.leases = 1
	e.unjudged = true
	return e
}

// strikes are the experiments on a point's first requests.
func (p point) strikes(requests int) (all []experiment) {
	chosen := func(word string) bool { return slices.Contains(strings.Fields(p.fates), word) }
	for _, f := range fates {
		withFamily := chosen(f.family) && (chosen("neighbour") || !strings.HasSuffix(f.name, forANeighbour))
		if !chosen(f.name) && !withFamily {
			continue
		}
		for request := 1; request <= requests; request++ {
			steps := strings.Replace(p.steps, "*", fmt.Sprintf("snare:%d:%s ", request, f.name), 1)
			theme := path.Base(p.name) + "/" + f.family
			e := newExperiment(fmt.Sprintf("%s/request-%d/%s", p.name, request, f.name), theme, steps)
			if e.leases == longLease && !f.brief() {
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
	requests = requests[:min(len(requests), mostRequests)]
	for i := 3; i < len(requests); i++ {
		if requests[i] != "" && requests[i] == requests[i-1] && requests[i] == requests[i-2] {
			return i
		}
	}
	return len(requests)
}

// spelt is the prefix of an experiment whose name is its steps.
const spelt = "steps/"

// experimentNamed finds an experiment without running anything.
func experimentNamed(name string) (e experiment, err error) {
	text, isSpelt := strings.CutPrefix(name, spelt)
	if isSpelt {
		if err := validateSteps(text); err != nil {
			return e, err
		}
		return newExperiment(name, spelt, text), nil
	}
	for _, e := range everyExperiment() {
		if e.name == name {
			return e, nil
		}
	}
	return e, fmt.Errorf("there is no experiment named %q; copy the name from a finding", name)
}

func validateSteps(text string) error {
	steps, err := script.Parse(text)
	if err == nil && len(steps) == 0 {
		return fmt.Errorf("%s needs steps after it, as in %[1]stake:A,probe:X", spelt)
	}
	for _, step := range steps {
		if step.Verb == "snare" && fateNamed(step.Word()).name == "" ||
			step.Verb == "refuse" && redisErrors[step.Word()] == "" {
			return fmt.Errorf("%q is not a fault that the step %s knows; docs/check.md lists them",
				step.Word(), step.Verb)
		}
	}
	return err
}

func everyExperiment() []experiment {
	all := append(scenes(), inEachForm(modes, loneWaiters, loneWaiter)...)
	for _, p := range points() {
		all = append(all, p.strikes(mostRequests)...)
	}
	return all
}
