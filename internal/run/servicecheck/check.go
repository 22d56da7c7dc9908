// Package servicecheck forces the races in the user's own service. It learns which requests
// one purchase sends to the service's servers, holds each of them back in turn while a second
// purchase runs, and judges by the service's own counts and replies.
package servicecheck

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// The promises. docs/check-service.md states them.
const (
	stock   = "stock"
	oneEach = "one-each"
	replies = "replies"
	crash   = "crash"
)

// Promises lists them in the order of the table's columns.
func Promises() []string { return []string{stock, oneEach, replies, crash} }

// Config says what to check.
type Config struct {
	Shop    *service.Shop
	Servers servers.Options
	// Stock is what --before leaves, or zero if that is not known.
	Stock int64
	Wait  time.Duration
	Retry strategies.Retry
	// OneEach means that a person may have only one order.
	OneEach bool
	// Patience is how long the counts are watched before they prove a violation.
	Patience service.Patience

	// Promises are those to test. Experiment, if set, is the only one to run.
	Promises   []string
	Experiment string
	// Again gives the command line that repeats an experiment.
	Again func(experiment string) string
}

// A Check is one run of the command.
type Check struct {
	Config
	fleet   *servers.Fleet
	results []results.Result
}

// New starts nothing yet.
func New(config Config) *Check {
	return &Check{Config: config, fleet: servers.NewFleet("lockbench_"+strings.ToLower(rand.Text()[:10]), config.Servers)}
}

// Results has one result once an experiment has run, even if the check did not finish.
func (c *Check) Results() []results.Result { return slices.Clone(c.results) }

// Close stops the instances and the private servers.
func (c *Check) Close() error {
	c.Shop.Close()
	return c.fleet.Close()
}

// Run checks the service.
func (c *Check) Run(ctx context.Context, watcher campaign.Watcher) error {
	result := results.Result{
		Strategy: c.Shop.Entry().Name, Service: true, Procs: c.Shop.Copies, Items: 1, Segments: 1,
		Servers: []results.Server{}, Warnings: []string{}, Trials: []results.Trial{},
	}
	setting := service.Setting{Servers: map[strategies.Server]*servers.Service{}, Tapped: true, Progress: watcher.Note}
	for _, kind := range c.Shop.Servers() {
		server, err := c.fleet.Get(ctx, kind)
		if err != nil {
			return err
		}
		setting.Servers[kind], result.Servers = server, append(result.Servers, server.Info)
		result.Servers[len(result.Servers)-1].Role = "store"
	}
	s := newSearch(c.Config, watcher.Note)
	err := s.openAndRun(ctx, setting, func() { watcher.Planned(1) })
	if err != nil && s.played == 0 {
		return err
	}
	if err != nil {
		s.doubt("the check did not finish", c.Promises...)
	}
	s.sumUp(&result)
	c.results = append(c.results, result)
	watcher.Tried(result, &results.Trial{Verdict: result.Verdict}, true)
	return err
}

func (s *search) openAndRun(ctx context.Context, setting service.Setting, started func()) (err error) {
	s.site, err = s.Shop.Open(ctx, setting)
	if reason, unproxied := errors.AsType[service.NoProxy](err); unproxied {
		started()
		s.doubt(fmt.Sprintf("lockbench cannot see the service's requests (%v). Give it a server without TLS, Sentinel or Cluster, or leave the address out to use a private one", reason), s.Promises...)
		return nil
	} else if err != nil {
		return err
	}
	defer s.site.Close()
	started()
	if s.client, err = s.site.Client(httpshop.Options{Wait: s.Wait, Retry: s.Retry, Samples: true}, s.Servers.TLSCA); err != nil {
		return err
	}
	defer s.client.Close()
	s.traffic = newTraffic(s.site.Taps())
	return s.run(ctx)
}

func (s *search) sumUp(result *results.Result) {
	result.Experiments, result.Warnings = s.played, append(result.Warnings, s.warnings...)
	for _, name := range s.Promises {
		p := *s.found[name]
		switch reason := s.inapplicable(name); {
		case len(p.Findings) > 0:
			p.Status, p.Reason = results.StatusBroken, ""
		case reason != "":
			p.Status, p.Reason, p.Experiments = results.StatusNotApplicable, reason, 0
		case p.Reason != "" || p.Experiments == 0:
			p.Status, p.Reason = results.StatusInconclusive, cmp.Or(p.Reason, "no experiment put it to the test")
		default:
			p.Status = results.StatusKept
		}
		result.Promises = append(result.Promises, p)
	}
	// A gate must not pass when nothing was tested.
	if !slices.ContainsFunc(s.Promises, s.wanted) {
		for i := range result.Promises {
			result.Promises[i].Status = results.StatusInconclusive
		}
	}
	result.Verdict = results.VerdictOf(result.Promises)
}

func (s *search) inapplicable(promise string) string {
	switch only := sceneNamed(s.Experiment); {
	case promise == oneEach && !s.OneEach:
		return "nothing says that a person may order only once; if that is the rule, give --limit, --limit-status or --clicks 2"
	case promise == replies && s.Shop.AnyReply:
		return "the service's replies do not tell what happened, as neither --sold nor --sold-status is given"
	case only != nil && !slices.Contains(only.promises, promise):
		return "this experiment does not put it to the test"
	}
	return ""
}
