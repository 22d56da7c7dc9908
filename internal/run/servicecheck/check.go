// Package servicecheck forces the races in the user's own service. It records the requests that each
// operation sends to the service's servers, holds each of them back in turn while another operation
// runs, and judges by what changed, by the service's own counts and by its replies.
package servicecheck

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// The promises.
const (
	serial     = "serial"
	invariants = "invariants"
	stock      = "stock"
	oneEach    = "one-each"
	replies    = "replies"
	crash      = "crash"
)

// Promises lists them in the order of the table's columns.
func Promises() []string { return []string{serial, invariants, stock, oneEach, replies, crash} }

// Config says what to check.
type Config struct {
	*service.Shop
	Servers servers.Options
	// Stock is what --setup or --before leaves, or zero if that is not known.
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
	// Serial asks for that promise even where the flow has no operations and the orders are counted.
	Serial bool
	// Again gives the command line that repeats an experiment.
	Again func(experiment string) string
	// holdsAll is for the test that nothing is lost by leaving out the inert requests.
	holdsAll bool
}

// A Check is one run of the command. Its experiments share the service's instances, and so run one at a time.
type Check struct {
	Config
	// ctx is that of Run, which is called once.
	ctx     context.Context
	fleet   *servers.Fleet
	results []results.Result
	search  *search.Search[experiment, *play]
	site    *service.Site
	client  *httpshop.Shop
	traffic *traffic

	// data is nil if it cannot be read, and is not needed. With restores it takes the place of --before,
	// and with compares each ending has what changed.
	data                            *state.State
	restores, compares, ownsServers bool
	// The saves: before anything, with each number of units, and with the buyers of the latest stage.
	base       *state.Saved
	stocked    map[int64]*sale
	prepared   *sale
	preparedAt stage
	// preparesAnew means that the service remembers buyers, so they cannot be restored.
	preparesAnew  bool
	peopleSkipped int64

	// What has been learnt of the service.
	scripts map[action]*script
	lens    *lens
	// settling is the time that it needs after a reply to finish its work, and zero if it has none left then.
	// pollsEvery is the longest time between the polls of the idle service, or zero.
	// expectedLag stands in for settling until the first rehearsal is over.
	settling, pollsEvery, expectedLag time.Duration
	// listenedFor has the habits of the background requests that are known to be work or noise.
	listenedFor              map[string]bool
	listenedLong, soldBefore bool
	// serialRuns are those so far, and soldOut the endings after which the stock was right.
	serialRuns map[lineup][]*play
	soldOut    map[lineup][]ending

	// proven marks the promises whose violation has outlasted the full wait for late writes.
	proven map[string]bool
	// brokenAnyway marks the invariants that break with no race and no crash.
	brokenAnyway map[string]bool
	// reopened is the key of a finding that is being looked into.
	reopened string
	warnings []string
}

// New starts nothing yet.
func New(config Config) *Check {
	c := &Check{
		Config:       config,
		fleet:        servers.NewFleet("lockbench_"+strings.ToLower(rand.Text()[:10]), config.Servers),
		traffic:      &traffic{names: map[string]bool{}, idle: map[string]*request{}},
		stocked:      map[int64]*sale{},
		scripts:      map[action]*script{},
		lens:         newLens(config.Description().Ignore),
		listenedFor:  map[string]bool{},
		serialRuns:   map[lineup][]*play{},
		soldOut:      map[lineup][]ending{},
		proven:       map[string]bool{},
		brokenAnyway: map[string]bool{},
	}
	c.search = search.New(search.Config[experiment, *play]{
		Promises: config.Promises,
		Play:     c.attempt,
		Judge:    (*play).judgement,
		Tell:     c.tell,
		Skip:     c.skip,
		Sift:     simplest,
		Partial:  config.Experiment != "",
	})
	return c
}

// Results has one result once an experiment has run, even if the check did not finish.
func (c *Check) Results() []results.Result { return c.results }

// Close stops the instances and the private servers.
func (c *Check) Close() error {
	c.Shop.Close()
	return c.fleet.Close()
}

// Run checks the service.
func (c *Check) Run(ctx context.Context, watcher campaign.Watcher) error {
	result := results.Result{
		Strategy: c.Shop.Entry().Name, Service: true, Procs: c.Copies, Items: 1, Segments: 1,
		Servers: []results.Server{}, Trials: []results.Trial{},
	}
	setting := service.Setting{Servers: map[strategies.Server]*servers.Service{}, Tapped: true, Progress: watcher.Note}
	for _, kind := range c.Shop.Servers() {
		server, err := c.fleet.Get(ctx, kind)
		if err != nil {
			return err
		}
		setting.Servers[kind] = server
		info := server.Info
		info.Role = "store"
		result.Servers = append(result.Servers, info)
	}
	c.ctx = ctx
	c.search.Note = watcher.Note
	c.ownsServers = service.OwnsServers(setting.Servers)
	err := c.openAndRun(setting, func() { watcher.Planned(1) })
	if err != nil && c.search.Runs() == nil {
		return err
	}
	c.search.SumUp(&result, err != nil, c.inapplicable)
	result.Warnings = append([]string{}, c.warnings...)
	c.results = append(c.results, result)
	watcher.Tried(result, &results.Trial{Verdict: result.Verdict}, true)
	return err
}

func (c *Check) openAndRun(setting service.Setting, started func()) (err error) {
	c.site, err = c.Open(c.ctx, setting)
	if conn.Is[servers.NotAtHand](err) { // no proxy can stand before a server
		started()
		c.search.Doubt(fmt.Sprintf("lockbench cannot see the service's requests (%v). Give it a server without TLS, "+
			"Sentinel or Cluster, or leave the address out to use a private one", err), c.Promises...)
		return nil
	}
	if err != nil {
		return err
	}
	defer c.site.Close()
	started()
	c.client, err = c.site.Client(httpshop.Options{Wait: c.Wait, Retry: c.Retry, Samples: true}, c.Servers.TLSCA)
	if err != nil {
		return err
	}
	defer c.client.Close()
	defer context.AfterFunc(c.ctx, func() { // nothing else ends the calls that are under way
		for instance := range c.Copies {
			c.site.Kill(instance)
		}
	})()
	c.traffic.taps = c.site.Taps()
	err = c.watchData(setting)
	if c.data != nil {
		defer c.data.Close()
	}
	if err != nil {
		return err
	}
	err = c.run()
	if stray := c.site.StrayCall(); stray != "" {
		c.warnings = append(c.warnings, stray)
	}
	return err
}

// watchData saves the servers' data as --setup and the instances have left it.
func (c *Check) watchData(setting service.Setting) (err error) {
	c.restores = c.Before == nil
	c.compares = c.restores || c.wanted(serial)
	if c.restores { // an instance may go on filling its tables after it has begun to listen
		c.sleep(trailing)
	}
	c.data, err = state.Open(c.ctx, setting.Servers, c.restores)
	if err == nil && c.restores {
		err = c.data.Restorable()
	}
	if err == nil && c.compares {
		c.base, err = c.data.Save(c.ctx)
	}
	if err != nil && !c.restores && !c.HasInvariants() { // the counts can still be judged
		c.search.Doubt(err.Error(), serial)
		c.compares = false
		err = nil
	}
	c.survey(nil)
	return err
}

func (c Config) countsOrders() bool { return c.CountOrders != nil || c.ListOrders != nil }

func (c Config) inapplicable(promise string) string {
	operates := slices.ContainsFunc(c.Description().Operations, func(o httpshop.Operation) bool {
		return o.Name != httpshop.CancelName || !c.Cancels()
	})
	switch {
	case promise == serial && !c.Serial && !operates && c.countsOrders():
		return "the orders are counted and the flow has no operations; name it in --promise to test it all the same"
	case promise == invariants && !c.HasInvariants():
		return "the flow has no invariants"
	case promise == stock && !c.Counted() && (c.AnyReply || !c.sellsOut() && c.Stock == 0):
		return "no reply says sold out, and nothing counts the stock"
	case promise == oneEach && !c.OneEach:
		return "nothing says that a person may order only once; if that is the rule, give --limit, --limit-status " +
			"or --clicks 2"
	case promise == crash && !c.Counted() && !c.HasInvariants():
		return "only an invariant or a count of the orders can show what a crash did"
	}
	return ""
}
