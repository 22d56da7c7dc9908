package servicecheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// simplest has one finding for each key: the first that needs no race, or else the first.
func simplest(all []search.Finding[*play]) (chosen []search.Finding[*play]) {
	for _, f := range all {
		i := slices.IndexFunc(chosen, func(old search.Finding[*play]) bool { return old.Key == f.Key })
		if i < 0 {
			chosen = append(chosen, f)
		} else if chosen[i].Run.held != nil && f.Run.held == nil {
			chosen[i] = f
		}
	}
	return chosen
}

func (c *Check) wanted(promise string) bool {
	return slices.Contains(c.Promises, promise) && c.inapplicable(promise) == ""
}

// open tells whether a violation is wanted, and has no finding yet.
func (c *Check) open(promise, key string) bool {
	return c.wanted(promise) && (promise+key == c.reopened || !c.search.Found(promise+key))
}

func (c *Check) skip(e experiment) string {
	unbroken := func(invariant httpshop.Invariant) bool {
		return e.point == nil || c.open(invariants, invariant.Name) // it may break without a race too
	}
	for _, promise := range e.promises {
		switch {
		case promise == serial && c.open(serial, e.pair()),
			promise == invariants && slices.ContainsFunc(c.Description().Invariants, unbroken),
			promise != serial && promise != invariants && c.open(promise, ""):
			if slices.Contains(c.search.Failed(), experiment{scene: e.scene}) {
				return "their scene fails even when nothing is held"
			}
			return ""
		}
	}
	return "the promises that they test are broken already"
}

func (c *Check) attempt(_ context.Context, e experiment, repeat int) (*play, error) {
	p, err := c.play(e, repeat > 0)
	if conn.Is[search.Untested](err) {
		err = untested("in %s, %v", e, err)
	}
	return p, err
}

func (c *Check) run() error {
	all, err := c.getReady()
	// What is inert may turn out not to be, when a later experiment writes to its table.
	inert := func(e experiment) bool {
		return e.point != nil && c.inert(e.point.request) && e.String() != c.Experiment
	}
	for err == nil {
		batch := slices.DeleteFunc(slices.Clone(all), inert)
		if len(batch) == 0 {
			err = c.conclude()
			break
		}
		all = only(all, inert)
		races := only(batch, func(e experiment) bool { return !e.crashes })
		err = c.search.Run(c.ctx, races)
		if err == nil {
			err = c.checkMemory(races)
		}
		if err == nil {
			err = c.search.Run(c.ctx, batch[len(races):])
		}
	}
	return c.search.Excuse(cmp.Or(c.ctx.Err(), err), c.Promises...)
}

// getReady learns how the service behaves with nobody racing. Whatever fails here ends the check.
func (c *Check) getReady() (all []experiment, err error) {
	c.search.Note("the instances are up; recording what they send")
	if err := c.warmUp(); err != nil {
		return nil, err
	}
	purchase := c.purchaseFrom(c.RacingStep())
	c.scripts[purchase], err = c.rehearse(purchase)
	if err != nil {
		return nil, err
	}
	if err := c.measureStock(); err != nil {
		return nil, err
	}
	all, err = c.plan()
	if err != nil {
		return nil, err
	}
	return all, c.checkIgnore()
}

// plan rehearses what the wanted scenes need. Races on two instances come first, since they
// find most, and crashes last, since they are slow and may leave locks behind.
func (c *Check) plan() ([]experiment, error) {
	var across, within, crashes []experiment
	failed := map[action]error{}
	scenes := c.scenes()
	picked := sceneOf(c.Experiment, scenes)
	for _, s := range scenes {
		s.promises = slices.DeleteFunc(s.promises, func(promise string) bool { return !c.tests(s, promise) })
		if picked != nil && s != picked {
			s.promises = nil
		}
		if len(s.promises) == 0 && c.lens.ignore == nil { // an entry may be for what any action writes
			continue
		}
		for _, a := range s.actions {
			if c.scripts[a] == nil && failed[a] == nil {
				c.scripts[a], failed[a] = c.rehearse(a)
			}
		}
		err := cmp.Or(c.ctx.Err(), failed[s.actions[0]], failed[s.actions[1]])
		if err != nil || len(s.promises) == 0 {
			if err := c.search.Excuse(err, s.promises...); err != nil {
				return nil, err
			}
			continue
		}
		points := c.scripts[s.actions[0]].points
		switch {
		case s.crashes:
			crashes = append(crashes, s.experiments(points, false)...)
		case s.actions[0].isCommand() || s.actions[1].isCommand():
			across = append(across, s.experiments(points, false)...)
		case c.Copies > 1:
			across = append(across, s.experiments(points, false)...)
			fallthrough
		default:
			within = append(within, s.experiments(points, true)...)
		}
	}
	all := slices.Concat(across, within, crashes)
	if i := slices.IndexFunc(all, func(e experiment) bool { return e.String() == c.Experiment }); i >= 0 {
		return all[i : i+1], nil
	}
	if picked != nil && all != nil {
		c.warnings = append(c.warnings, fmt.Sprintf("the request that %s holds back is no longer sent, "+
			"so each of the others in its scene was held", c.Experiment))
	}
	return all, nil
}

// tests tells whether a scene can break a promise. Only the orders or an invariant show what a crash did.
func (c *Check) tests(s *scene, promise string) bool {
	shows := c.HasInvariants() || c.countsOrders() && s.actions[0].buys()
	return c.wanted(promise) && (!s.crashes || shows)
}

func (c *Check) checkIgnore() error {
	flow := c.Description()
	known := slices.Collect(maps.Keys(c.lens.seen))
	for _, stub := range flow.Stubs {
		known = append(known, stub.Name)
	}
	if c.data != nil {
		for _, table := range c.data.Tables() {
			known = append(known, table.Name)
			for _, column := range table.Columns {
				known = append(known, table.Name+"."+column)
			}
		}
	}
	for i, entry := range flow.Ignore {
		if !slices.ContainsFunc(known, c.lens.ignore[i].MatchString) {
			err := fmt.Errorf("ignore has %q, which is no table, column or stub, "+
				"and matches no Redis key that the service used", entry.Pattern)
			return httpshop.Mistake{File: flow.File, Line: entry.Line, Err: err}
		}
	}
	return nil
}

// checkMemory sees that the races have left nothing in the second's instance, such as a sold-out flag. It
// would have refused each later rival, and so have hidden their races.
func (c *Check) checkMemory(races []experiment) error {
	checked := map[action]bool{}
	for _, e := range races {
		a := e.actions[1]
		if !c.restores || checked[a] || a.isCommand() || c.skip(e) != "" {
			continue
		}
		checked[a] = true
		_, err := c.record(a, 0, 1%c.Copies, 0)
		if err := c.search.Excuse(err, c.Promises...); err != nil {
			return err
		}
	}
	return nil
}

// conclude looks into the findings, and notes the violations that could not have shown.
func (c *Check) conclude() error {
	for _, found := range c.search.Findings() {
		if err := found.Run.compareInstances(found.Key); err != nil {
			return err
		}
	}
	// These come last, because a doubt about what was seen says more.
	for _, server := range c.Untapped() {
		c.search.Doubt(fmt.Sprintf("your other commands use {%s}, but --service does not, so lockbench cannot see "+
			"what the service sends to it. Pass {%[1]s} to the service", server), c.Promises...)
	}
	if !c.countsOrders() && !c.HasInvariants() {
		c.search.Doubt("only the orders show what became of a purchase: give --list-orders or --count-orders", crash)
	}
	return nil
}

// compareInstances says what it reveals that an experiment passes on one instance, or on two.
func (p *play) compareInstances(key string) error {
	if p.held == nil || p.crashes || p.Copies == 1 || p.actions[0].isCommand() || p.actions[1].isCommand() {
		return nil
	}
	e := p.experiment
	e.sameInstance = !e.sameInstance
	p.reopened = key
	other, err := p.play(e, true)
	p.reopened = ""
	if err != nil || other.missed {
		return p.search.Excuse(err)
	}
	switch {
	case slices.ContainsFunc(other.violations, func(v violation) bool { return v.promise+v.key == key }):
	case p.sameInstance:
		p.remarks = append(p.remarks, "It is safe across two instances, so the two share something within a process.")
	case other.waited:
		p.remarks = append(p.remarks, "It is safe within one instance, so the lock works only inside a process.")
	}
	return nil
}

// revive starts the instances that are not running, as a supervisor would.
func (c *Check) revive() error {
	exit, err := c.site.Revive(c.ctx)
	if exit != "" && len(c.warnings) == 0 {
		c.warnings = append(c.warnings, "an instance was started again during the check: "+exit)
	}
	return err
}
