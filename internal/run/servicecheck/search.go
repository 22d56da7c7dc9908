package servicecheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload/httpshop"
)

const (
	// attempts is how often an experiment is tried before it is given up, and how many repeats
	// a violation gets in which to show again.
	attempts      = 3
	progressEvery = 5 * time.Second
)

// A search is the experiments on one service. They share its instances, and so run one at a time.
type search struct {
	Config
	site    *service.Site
	client  *httpshop.Shop
	traffic *traffic
	note    func(string)

	// What has been learnt of the service. settling is the time that it needs after a reply
	// to finish its work, and zero if it has none left then.
	scripts  map[action]*script
	settling time.Duration
	// pollsEvery is the longest time between the polls of the idle service, or zero.
	pollsEvery time.Duration
	// listenedFor has the keys of the background requests that are known to be work or noise.
	listenedFor   map[string]bool
	usual         map[usualReply]bool
	peopleSkipped int64

	found map[string]*results.Promise
	// proven marks the promises whose violation has outlasted the full wait for late writes.
	proven   map[string]bool
	warnings []string
	played   int
	noted    time.Time
}

func newSearch(config Config, note func(string)) *search {
	s := &search{
		Config: config, note: note, noted: time.Now(),
		scripts: map[action]*script{}, listenedFor: map[string]bool{},
		usual: map[usualReply]bool{}, found: map[string]*results.Promise{}, proven: map[string]bool{},
	}
	for _, name := range Promises() {
		s.found[name] = &results.Promise{Name: name, Findings: []results.Finding{}}
	}
	return s
}

func (s *search) wanted(promise string) bool {
	return slices.Contains(s.Promises, promise) && s.inapplicable(promise) == ""
}

// open tells whether a promise is wanted, and not yet known to be broken.
func (s *search) open(promise string) bool {
	return s.wanted(promise) && len(s.found[promise].Findings) == 0
}

// doubt keeps promises from being called kept. The first reason stands.
func (s *search) doubt(reason string, promises ...string) {
	for _, name := range promises {
		s.found[name].Reason = cmp.Or(s.found[name].Reason, reason)
	}
}

// excuse turns an error that only leaves promises untested into a doubt.
func (s *search) excuse(err error, promises ...string) error {
	if _, ok := errors.AsType[untested](err); ok {
		s.doubt(err.Error(), promises...)
		return nil
	}
	return err
}

func (s *search) run(ctx context.Context) error {
	s.note("the instances are up; recording a purchase")
	if err := s.warmUp(ctx); err != nil {
		return s.excuse(cmp.Or(ctx.Err(), err), s.Promises...)
	}
	all, err := s.plan(ctx)
	if err != nil {
		return err
	}
	if s.Experiment != "" {
		all = s.only(all)
	}
	// These come last, because a doubt about what was seen says more.
	defer s.doubtTheCounts()
	for i, e := range all {
		if !slices.ContainsFunc(e.promises, s.open) {
			continue
		}
		if time.Since(s.noted) >= progressEvery {
			s.noted = time.Now()
			s.note(fmt.Sprintf("experiment %d of %d: %s", i+1, len(all), e))
		}
		if err := s.test(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) countsOrders() bool { return s.Shop.CountOrders != nil || s.Shop.ListOrders != nil }

// doubtTheCounts notes the violations that could not have shown.
func (s *search) doubtTheCounts() {
	for _, server := range s.Shop.Untapped() {
		s.doubt(fmt.Sprintf("your other commands use {%s}, but --service does not, so lockbench cannot see what the service sends to it. Pass {%[1]s} to the service", server), s.Promises...)
	}
	if !s.countsOrders() {
		s.doubt("only the orders show what became of a purchase: give --list-orders or --count-orders", crash)
	}
	if !s.Shop.Counted() {
		s.doubt("the replies cannot be compared with anything: give --list-orders, --count-orders or --count-stock", replies)
	}
}

// plan rehearses what the wanted scenes need. Races on two instances come first, since they
// find most, and crashes last, since they are slow and may leave locks behind.
func (s *search) plan(ctx context.Context) ([]experiment, error) {
	var across, within, crashes []experiment
	for _, scene := range scenes {
		if !slices.ContainsFunc(scene.promises, s.open) || scene.first == cancelling && !s.Shop.Cancels() || scene == crashing && !s.countsOrders() ||
			s.Experiment != "" && sceneNamed(s.Experiment).name != scene.name {
			continue
		}
		if s.scripts[scene.first] == nil {
			learnt, err := s.rehearse(ctx, scene.first)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				if err = s.excuse(err, scene.promises...); err != nil {
					return nil, err
				}
				continue
			}
			s.scripts[scene.first] = learnt
		}
		switch points := s.scripts[scene.first].points; {
		case scene == crashing:
			crashes = scene.experiments(points, false)
		case s.Shop.Copies > 1:
			across = append(across, scene.experiments(points, false)...)
			fallthrough
		default:
			within = append(within, scene.experiments(points, true)...)
		}
	}
	return slices.Concat(across, within, crashes), nil
}

// only keeps the experiment that was asked for. The one that holds nothing back goes before
// it, to learn the scene's usual replies.
func (s *search) only(all []experiment) []experiment {
	var names []string
	for _, e := range all {
		if e.String() == s.Experiment {
			return slices.DeleteFunc(all, func(other experiment) bool {
				return other != e && other != experiment{scene: e.scene, sameInstance: e.sameInstance}
			})
		}
		names = append(names, e.String())
	}
	s.doubt(fmt.Sprintf("the request that %s holds back never came. The experiments of this scene are %s", s.Experiment, display.List(names, 40)), s.Promises...)
	return nil
}

// test plays an experiment, and repeats it before it reports a violation.
func (s *search) test(ctx context.Context, e experiment) error {
	p, err := s.attempt(ctx, e)
	if err != nil {
		if _, ok := errors.AsType[untested](err); ok {
			err = untested(fmt.Sprintf("in %s, %v", e, err))
		}
		return s.excuse(err, e.promises...)
	}
	s.played++
	for _, name := range e.promises {
		s.found[name].Experiments++
	}
	for _, v := range p.violations {
		if s.open(v.promise) {
			if err := s.confirm(ctx, e, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) attempt(ctx context.Context, e experiment) (p *play, err error) {
	for range attempts {
		if p, err = s.play(ctx, e); err == nil && (!p.strayed || p.violations != nil) || ctx.Err() != nil {
			break
		}
	}
	return p, cmp.Or(ctx.Err(), err)
}

func (s *search) confirm(ctx context.Context, e experiment, seen violation) error {
	s.proven[seen.promise] = true
	for range attempts {
		p, err := s.attempt(ctx, e)
		if _, ok := errors.AsType[untested](err); ok {
			break
		} else if err != nil {
			return err
		}
		if evidence := p.evidenceAgainst(seen.promise); evidence != "" {
			s.found[seen.promise].Findings = append(s.found[seen.promise].Findings, p.finding(evidence))
			s.note(fmt.Sprintf("%s is broken in %s", seen.promise, e))
			return nil
		}
	}
	s.proven[seen.promise] = false
	s.doubt(fmt.Sprintf("it seemed broken once in %s, but not when that was repeated. %s", e, seen.evidence), seen.promise)
	return nil
}

// revive starts the instances that are not running, as a supervisor would.
func (s *search) revive(ctx context.Context) error {
	exit, err := s.site.Revive(ctx)
	if exit != "" && len(s.warnings) == 0 {
		s.warnings = append(s.warnings, "an instance was started again during the check: "+exit)
	}
	return err
}
