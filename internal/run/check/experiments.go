package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/check/script"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/strategies"
)

// An experiment is a script, and what is known of it beforehand.
type experiment struct {
	name  string
	steps []script.Step
	// leases is the lease that it asks for, in usual leases.
	leases float64
	// way groups the experiments that would show the same bug.
	way   string
	plain bool
	// bare ones have no aftermath.
	bare bool
	when func(promise.Traits) bool
}

// patient is a lease that outlasts a client's timeout, even by a third.
const patient = 18

func fromScene(scene script.Scene) experiment {
	way, _, _ := strings.Cut(scene.Name, "/")
	leases := cmp.Or(scene.Leases, 1)
	return experiment{name: scene.Name, steps: script.Must(scene.Steps), leases: leases, way: way, plain: scene.Plain, when: scene.When, bare: leases == patient}
}

// aftermath is the ordinary use that the same processes and key must still be good for.
func aftermath(e experiment) []script.Step {
	outlast := "outlast:X"
	if e.leases > 1 {
		outlast = ""
	}
	return script.Must("recover claim:A:0.5 probe:X " + outlast + " ask:X:3 free:A await:X ask:B:3 free:X await:B probe:A free:B vacant:X settle")
}

func (e experiment) uses(verbs ...string) bool {
	return slices.ContainsFunc(e.steps, func(s script.Step) bool { return slices.Contains(verbs, s.Verb) })
}

func (e experiment) strikesServer() bool { return e.uses("restart", "forget", "forget-scripts") }

// applies tells whether the lock and its server can undergo the experiment.
func (s *subject) applies(e experiment) bool {
	refused := slices.ContainsFunc(e.steps, func(s script.Step) bool { return s.Verb == "snare" && redisErrors[s.Arguments[1]] != "" })
	switch {
	case e.when != nil && !e.when(s.traits), e.uses("pause") && !process.CanPause:
		return false
	case s.entry.Needs == strategies.NoServer:
		return !e.strikesServer() && !e.uses("cut", "reset", "sever", "refuse", "lapse", "snare")
	}
	return s.onRedis() || !refused && !e.uses("refuse", "forget", "forget-scripts")
}

func leased(t promise.Traits) bool { return !t.Leaseless }

// rough are the scenes in which a process, its network or the server fails.
func rough() []script.Scene {
	const rejected = "take:X take:K %s probe:A probe:K ask:A:0.3 await:A free:K heal probe:Z free:X"
	scenes := []script.Scene{
		{Name: "dead-holder", Plain: true, Steps: "take:A kill:1 vacant:X"},
		{Name: "dead-holder/after-a-long-hold", When: script.Renewed, Steps: "take:A sleep:3.2 kill:1 vacant:X"},
		{Name: "dead-holder/after-waiting", Steps: "take:X ask:A:6 sleep:0.5 free:X await:A kill:1 vacant:X"},
		{Name: "dead-holder/re-entered", When: script.Reentrant, Steps: "take:A take:A take:A take:A free:A kill:1 vacant:X"},
		{Name: "dead-holder/with-a-waiter", Steps: "take:A ask:X:6 kill:1 await:X probe:X free:X"},
		{Name: "dead-holder/with-many-asking", Steps: "take:A kill:1 " + strings.Repeat("ask:X:0.25 await:X free:X ", 9) + "vacant:X"},
		{Name: "dead-waiters", Steps: "take:X ask:A:6 ask:B:6 ask:C:6 ask:Y:6 kill:1 free:X await:Y free:Y"},
		{Name: "dead-waiters/nobody-behind", Steps: "take:X ask:A:6 ask:B:6 kill:1 free:X vacant:X"},
		{Name: "dead-successor", Steps: "take:X sleep:0.4 free:X claim:A:1 kill:1 vacant:X"},
		{Name: "dead-successor/of-a-lost-hold", When: leased, Steps: "take:X cut:2 claim:A:2 heal sleep:0.2 kill:1 vacant:Y"},
		{Name: "fraction/over", Plain: true, Leases: 1.4, When: leased, Steps: "take:L sleep:0.74 probe:K sleep:0.11 probe:K free:L take:A kill:1 vacant:X"},
		{Name: "fraction/under", Leases: 0.7, When: leased, Steps: "take:L sleep:0.4 probe:K sleep:0.4 probe:K free:L take:A kill:1 vacant:X"},
		// The rival is out of the way whenever the lock changes hands, so it waits for several leases.
		{Name: "long-wait/behind-several", Steps: "take:X ask:A:5 sleep:0.4 " + strings.Repeat("cut:1 free:X take:X heal bear:A:0.6 ", 3) + "free:X await:A probe:Z sleep:0.25 probe:Z free:A"},

		{Name: "stale-release/other-process", Steps: "take:A lapse:1 claim:X:1 free:A probe:Z probe:B outlast:Z free:X"},
		{Name: "stale-release/same-process", Steps: "take:A lapse:1 claim:B:2 free:A probe:Z outlast:Z free:B"},
		{Name: "stale-release/re-entered", When: script.Reentrant, Steps: "take:A take:A lapse:1 claim:X:1 free:A probe:Z free:A probe:Z free:X"},
		{Name: "stale-release/of-a-dead-successor", When: leased, Steps: "take:X lapse:2 claim:A:1 kill:1 sleep:0.8 free:X vacant:Y"},
		{Name: "lost-hold/released", Steps: "take:A lapse:1 sleep:0.5 free:A"},
		{Name: "lost-hold/never-released", Steps: "take:A lapse:1 recover claim:B:1 outlast:X free:B vacant:X"},
		{Name: "lost-hold/second-key", Steps: "take:K lapse:1 claim:A:1 outlast:X free:K outlast:X free:A"},
		{Name: "lost-hold/cut-off", When: leased, Steps: "take:A cut:1 claim:X:2 free:X heal sleep:0.45 vacant:X sleep:0.9 vacant:X free:A"},
		{Name: "lost-hold/paused", When: leased, Steps: "take:A pause:1 claim:X:2 free:X heal sleep:0.45 vacant:X sleep:0.9 vacant:X free:A"},
		{Name: "lost-hold/successor-stays", When: script.Renewed, Steps: "take:A cut:1 claim:X:2 heal outlast:Z free:X vacant:X sleep:0.9 vacant:X free:A"},
		{Name: "lost-hold/forgotten", Steps: "take:A forget claim:X:1 free:X sleep:0.9 vacant:X free:A"},
		{Name: "paused-waiter", Steps: "take:X ask:A:6 pause:1 free:X sleep:1.2 claim:Y:1 heal sleep:0.2 probe:Z free:Y await:A free:A"},
		{Name: "paused-holder/briefly", Steps: "take:A sleep:0.25 pause:1 sleep:0.15 heal outlast:X free:A vacant:X"},

		{Name: "reset/idle", Steps: "take:X ask:A:3 free:X await:A free:A reset:1"},
		{Name: "reset/holder", Steps: "take:A sleep:0.2 reset:1 outlast:X outlast:X free:A"},
		{Name: "reset/waiter", Steps: "take:X ask:A:3 reset:1 sleep:0.2 probe:Z free:X await:A probe:Z free:A"},
		{Name: "reset/often", Steps: strings.Repeat("take:A reset:1 free:A reset:1 ", 8)},
		{Name: "outage/idle", Steps: "cut:1 cut:2 sleep:1.5 heal"},
		{Name: "outage/waiter", Steps: "take:X ask:A:0.5 cut:1 free:X sleep:1.5 heal await:A probe:Z free:A"},
		// Longer than the timeouts of most clients.
		{Name: "silence/acquire", Steps: "take:X cut:1 ask:A:0.3 ask:K:0 bear:A:11s heal await:A await:K"},
		{Name: "silence/release", Steps: "take:A cut:1 leave:A bear:A:6s claim:X:1 heal await:A sleep:0.2 probe:Z free:X"},
		{Name: "unreachable", Steps: fmt.Sprintf(rejected, "sever:1")},
		{Name: "unreachable/often", Steps: "sever:1 " + strings.Repeat("probe:A ", 20) + "heal"},
		{Name: "unreachable/holder", Steps: "take:A sever:1 sleep:1.5 heal free:A"},
		{Name: "restart/idle", Steps: "take:X ask:A:3 free:X await:A free:A restart"},
		{Name: "restart/holder-and-waiter", Steps: "take:A ask:X:3 restart sleep:0.5 free:A await:X probe:Z free:X"},
		{Name: "scripts-forgotten/idle", Steps: "take:A free:A forget-scripts"},
		{Name: "scripts-forgotten/holder", Steps: "take:A sleep:0.4 forget-scripts outlast:X free:A vacant:X"},
	}
	for _, name := range []string{"readonly", "oom", "loading"} {
		scenes = append(scenes, script.Scene{Name: "refusals/" + name, Steps: fmt.Sprintf(rejected, "refuse:1:"+name)})
	}
	return append(scenes, script.Scene{Name: "refusals/often", Steps: "refuse:1:readonly " + strings.Repeat("probe:A ", 20) + "heal"})
}

func scenes() (all []experiment) {
	for _, scene := range append(script.Calm(), rough()...) {
		all = append(all, fromScene(scene))
	}
	return all
}

// A point is a step whose requests are struck, each in turn. A star marks it in the script.
type point struct {
	script.Scene
	// fates are the families and single fates that it meets.
	fates string
}

const (
	everyFate = "moment lease failure death"
	// mostFates has one of Redis's errors stand for all.
	mostFates = "moment stale reply-late broken reply-lost readonly death"
	// mostRequests bounds the requests of a step, since a waiter may poll.
	mostRequests = 6
)

var points = []point{
	{script.Scene{Name: "acquire", Steps: "*take:A probe:X outlast:X free:A vacant:X"}, everyFate},
	{script.Scene{Name: "release", Steps: "take:A *free:A vacant:X sleep:0.5 vacant:X"}, everyFate},
	{script.Scene{Name: "refusal", Steps: "take:X *take:A probe:Z free:A free:X vacant:X"}, "failure held reply-held stale"},
	{script.Scene{Name: "refusal-by-a-neighbour", Steps: "take:B *take:A probe:Z outlast:Z free:A free:B vacant:X"}, "broken reply-lost readonly"},
	{script.Scene{Name: "renewal", When: script.Renewed, Steps: "take:A *watch:X:0.95 outlast:X free:A vacant:X"}, everyFate},
	{script.Scene{Name: "short-wait", Steps: "*ask:A:100ms await:A free:A vacant:X"}, "held reply-held"},
	{script.Scene{Name: "giving-up", Steps: "take:X *ask:A:100ms await:A free:A free:X vacant:X"}, "held reply-held broken"},
	{script.Scene{Name: "wait", Leases: script.Roomy, Steps: "take:X *ask:A:3 free:X await:A probe:Z free:A vacant:X"}, mostFates},
	{script.Scene{Name: "wake-up", Leases: script.Roomy, Steps: "take:X ask:A:3 visit:B:3 *free:X await:A probe:Z free:A settle vacant:X"}, mostFates},
	{script.Scene{Name: "passing-on", Leases: script.Roomy, Steps: "take:A visit:Z:3 visit:B:3 *free:A settle vacant:X"}, "held reply-held broken reply-lost death"},
	{script.Scene{Name: "entering-again", When: script.Reentrant, Steps: "take:A *take:A probe:X free:A probe:X free:A vacant:X"}, "stale broken reply-lost readonly"},
	{script.Scene{Name: "inner-release", When: script.Reentrant, Steps: "take:A take:A *free:A probe:X outlast:X free:A vacant:X"}, "broken reply-lost readonly"},
	{script.Scene{Name: "slow-refusal", Leases: patient, Steps: "take:Z *take:A probe:Z"}, timingOut},
	{script.Scene{Name: "slow-release", Leases: patient, Steps: "take:A *free:A"}, timingOut},
	{script.Scene{Name: "slow-inner-release", Leases: patient, When: script.Reentrant, Steps: "take:A take:A *free:A probe:X"}, timingOut},
}

func (p point) with(request int, fate string) experiment {
	scene := p.Scene
	scene.Steps = strings.Replace(p.Steps, "*", fmt.Sprintf("snare:%d:%s ", request, fate), 1)
	scene.Name = fmt.Sprintf("%s/request-%d/%s", p.Name, request, fate)
	return fromScene(scene)
}

func (p point) rehearsal() experiment {
	e := p.with(1, rehearsal)
	e.name, e.leases, e.bare = p.Name+"/rehearsal", 1, true
	return e
}

// strikes are the experiments on a point's first requests.
func (p point) strikes(requests int) (all []experiment) {
	chosen := strings.Fields(p.fates)
	for request := 1; request <= requests; request++ {
		for _, f := range fates {
			if !slices.Contains(chosen, f.name) && !slices.Contains(chosen, f.family) {
				continue
			}
			e := p.with(request, f.name)
			e.way += "/" + f.family
			if e.leases == script.Roomy && f.family != heldAMoment {
				e.leases = 1 // these wait for leases to pass
			}
			all = append(all, e)
		}
	}
	return all
}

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
				err = fmt.Errorf("%q is no step", step)
			}
		}
		return experiment{name: name, steps: steps, leases: 1, way: spelt}, err
	}
	for _, e := range everyExperiment() {
		if e.name == name {
			return e, nil
		}
	}
	return experiment{}, fmt.Errorf("%q is no experiment; copy its name from a finding", name)
}

func everyExperiment() []experiment {
	all := scenes()
	for _, p := range points {
		all = append(append(all, p.rehearsal()), p.strikes(mostRequests)...)
	}
	return all
}
