// Package coordinator runs one trial: it fills the store, readies the workers,
// starts them together, strikes, feeds their events to the audit, and counts the orders.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// A Trial is one sale to run.
type Trial struct {
	wire.Sale
	Entry     catalog.Entry
	Namespace string
	Fault     *fault.Fault
	During    fault.Schedule
	Trace     bool
	// Distances take the place of AddRTT for the servers that they name.
	Distances map[strategies.Server]time.Duration

	// Lock is nil for a strategy with no server of its own. For a service Shop is set,
	// Named has the servers that its commands name, Lock is the first and Store is nil.
	Lock, Store *servers.Service
	Shop        *service.Shop
	Named       map[strategies.Server]*servers.Service
	// RivalsLock, if set, takes the place of Lock for the second worker.
	RivalsLock *servers.Service
	TLSCA      []byte
	// Environment is passed to an --exec adapter. Lease, if set, is its lease as measured.
	Environment map[string]string
	Lease       *time.Duration

	Launcher launch.Launcher
	// History, if set, is given every event in order.
	History func(audit.Event)
	// Progress, if set, is told what a long wait is for.
	Progress func(text string)
}

// A Report is what came of a trial.
type Report struct {
	audit.Findings
	Lease, Pipe time.Duration
	// Permits is the number that a semaphore really has.
	Permits int
	// OrderPause is the longest that a service's counts stood still after the sale,
	// and then changed again.
	OrderPause time.Duration
	// Stale means that a service's instances had lived through a restore of its servers.
	Stale bool
	// MachineFull means that this machine's processors were hardly ever idle.
	MachineFull bool
}

// Run runs a trial. With an error the Report is a trial that gives the reason,
// unless the error [Skips] or ctx has ended.
func Run(ctx context.Context, t Trial) (Report, error) {
	report, err := newSession(t).run(ctx)
	if err != nil && report.Verdict == "" {
		report.Findings = audit.New(audit.Setup{}).Finish(audit.Ending{Spoiled: err.Error()})
		report.Workers = []results.Worker{}
		if failure, ok := errors.AsType[nobodyPrepared](err); ok {
			report.Steps = failure.Steps
			report.Exchanges = failure.Exchanges
		}
	}
	return report, err
}

// Skips tells whether an error means that the trial cannot be had, and is no failure.
func Skips(err error) bool {
	return errors.As(err, new(servers.NotAtHand)) || fault.Skips(err)
}

func newSession(t Trial) *session {
	return &session{Trial: t, inbox: make(chan delivery, t.Procs), joining: make(chan *worker),
		closed: make(chan struct{}), links: map[int][]*proxy.Proxy{}}
}

func (s *session) run(ctx context.Context) (report Report, err error) {
	if s.Shop != nil {
		setting := service.Setting{Servers: s.Named, AddRTT: s.distance, Strikes: s.During, Progress: s.Progress}
		if s.site, err = s.Shop.Open(ctx, setting); err != nil {
			return report, err
		}
		defer s.site.Close()
		if s.Duration == 0 && s.Warmup > 0 {
			return s.rushAfterWarmUp(ctx)
		}
	}
	return s.runSale(ctx)
}

func (s *session) runSale(ctx context.Context) (report Report, err error) {
	defer func() {
		for _, set := range slices.Backward(s.proxies) {
			set.Close()
		}
	}()
	plans, err := s.route(ctx)
	if err == nil {
		err = s.makeWatches(ctx)
	}
	if err != nil {
		return report, err
	}
	openCount := s.Entry.OpenCount
	if s.Shop != nil {
		openCount = s.site.OpenCount
	}
	count, err := openCount(ctx, s.plan())
	if err != nil {
		return report, err
	}
	defer func() { count.Close(err == nil) }()
	if s.Shop == nil && (s.Fault != nil && s.Fault.Kills || s.During.Has((*fault.Kind).Kills)) {
		var remove func()
		if s.mirrors, remove, err = process.TempDir(); err != nil {
			return report, err
		}
		defer remove()
	}

	dismiss := sync.OnceFunc(s.dismiss)
	defer dismiss()
	// A rush alone is too short for the system's coarse ticks, so the workers' start is watched too.
	stopWatching := process.WatchLoad()
	defer stopWatching()
	if err = errors.Join(s.prepareServers(ctx), s.prepareWorkers(ctx, plans)); err != nil {
		return report, err
	}
	err = s.sell(ctx)
	s.machine = stopWatching()
	if Skips(err) || ctx.Err() != nil {
		return report, errors.Join(err, ctx.Err())
	}
	dismiss()

	after := s.ending()
	if !s.serverLost {
		// After a failure too: what the store proves stands, whatever else went wrong.
		err = cmp.Or(err, count.Read(ctx, &after))
	}
	if err != nil {
		after.Spoiled = err.Error()
	}
	report = s.report(s.auditor.Finish(after))
	if after.Outside != nil {
		report.OrderPause = after.Outside.LongestPause
		report.Stale = s.site.Stale()
	}
	return report, err
}

// prepareServers readies those that will be struck, now that the stock is in place.
func (s *session) prepareServers(ctx context.Context) error {
	if s.RivalsLock != nil && s.Entry.Prepare != nil {
		env := s.plan().Env()
		env.Servers = s.RivalsLock.Addresses
		return s.Entry.Prepare(ctx, env)
	}
	for _, strike := range s.During {
		var err error
		server := s.StruckBy(strike.Kind)
		switch {
		case strike.NoLag:
			err = server.ConfirmCommits(ctx)
		case server != nil && server.Persist != nil && s.keepsStock(server) && strike.Breakage == servers.Restart:
			err = server.Persist(ctx) // as its schedule of snapshots would have before the sale
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// StruckBy is the server that a kind of strike breaks, or nil.
func (t Trial) StruckBy(kind *fault.Kind) *servers.Service {
	if kind.Aim != fault.AtLockServer && kind.Aim != fault.AtStore {
		return nil
	}
	return t.ServerOf(kind)
}

// ServerOf is the server that a kind of strike breaks or cuts off. It is nil if the trial has no such server.
func (t Trial) ServerOf(kind *fault.Kind) *servers.Service {
	usual := t.Lock
	if kind.Aim == fault.AtStore {
		usual = t.stockKeeper()
	}
	for _, server := range slices.Insert(t.Services(), 0, usual) {
		if kind.Server == "" || server != nil && server.Kind == kind.Server {
			return server
		}
	}
	return nil
}

// stockKeeper is the store. A service's is the first SQL server that it names, or else its first server.
func (t Trial) stockKeeper() *servers.Service {
	if t.Shop == nil {
		return t.Store
	}
	for _, kind := range t.Shop.Servers() {
		if servers.IsSQL(kind) {
			return t.Named[kind]
		}
	}
	return t.Lock
}

func (t Trial) keepsStock(server *servers.Service) bool {
	return server == t.Store || t.Entry.AdmitsInRedis || t.Shop != nil
}

func (t Trial) breaksDuring() bool { return t.During.Has((*fault.Kind).Breaks) }

// deal shares a plan's buyers among the workers. A process that a script kills gets none, and neither
// do those that are only there for its rivals.
func (t Trial) deal(plan wire.Plan) (plans []wire.Plan) {
	spared := 0
	if t.Fault != nil && t.Fault.Kills {
		spared = 1
	}
	plan.Stride = min(t.Procs-spared, t.Clients)
	for place := range t.Procs {
		plan.First = place - spared
		if place < spared {
			plan.First = t.Clients
		}
		plans = append(plans, plan)
	}
	return plans
}

func (t Trial) plan() wire.Plan {
	plan := wire.Plan{
		Sale: t.Sale, Namespace: t.Namespace, TLSCA: t.TLSCA, Stride: t.Clients,
		Strategy: t.Entry.Name, Command: t.Entry.Command, Lease: t.Lease, LockKind: t.Entry.Needs,
		Surges: t.During.Surges(t.Surge),
	}
	if t.Entry.Command != nil {
		plan.Environment = t.Environment
	}
	if t.Fault != nil {
		plan.Scripted = fault.MaxAtOnce
	}
	if t.Shop != nil {
		plan.Shop = &t.Shop.Config
		plan.Trace = t.Trace
		plan.Sockets = t.sockets()
		return plan
	}
	if t.Lock != nil {
		plan.LockServers = t.Lock.Addresses
	}
	plan.Aimed = t.breaksDuring()
	plan.KeepIDs = t.Fault != nil || t.During != nil
	plan.StoreKind = t.Store.Kind
	plan.StoreAddress = t.Store.Addresses[0]
	return plan
}

// Services lists the trial's servers, each once, the lock's first.
func (t Trial) Services() (all []*servers.Service) {
	candidates := []*servers.Service{t.Lock, t.Store}
	for _, kind := range servers.Kinds {
		candidates = append(candidates, t.Named[kind])
	}
	for _, server := range candidates {
		if server != nil && !slices.Contains(all, server) {
			all = append(all, server)
		}
	}
	return all
}

func (t Trial) distance(kind strategies.Server) time.Duration {
	if own, named := t.Distances[kind]; named {
		return own
	}
	return t.AddRTT
}

// warmingBuyers is enough to fill a service's pools, and too few to swamp one that is cold.
const warmingBuyers = 32

// rushAfterWarmUp first has a few buyers buy again and again, at the instances that the rush will meet.
// That sale is counted like any other, so that no late order of it lands after the reset.
func (s *session) rushAfterWarmUp(ctx context.Context) (Report, error) {
	warming := s.Trial
	warming.Duration = s.Warmup
	warming.Warmup = 0
	s.Warmup = 0
	warming.Clients = min(s.Clients, warmingBuyers)
	warming.Procs = 1
	warming.Clicks = 1
	warming.Ramp = 0
	warming.Spike = false
	warming.Patience = 0
	warming.Retries = 0
	warming.During = nil
	warming.Trace = false
	warming.History = nil
	first := newSession(warming)
	first.site = s.site
	warmUp, err := first.runSale(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("during the warm-up, %w", err)
	}
	s.site.Forget()
	report, err := s.runSale(ctx)
	if warmUp.Verdict == results.Unsafe {
		report.Stale = warmUp.Stale
		if report.Verdict != results.Unsafe && err == nil {
			report.Overrule(results.Unsafe, "during the warm-up, which the figures leave out: "+warmUp.Evidence)
		}
	}
	return report, err
}
