// Package coordinator runs one trial: it fills the store, readies the workers,
// starts them together, feeds their events to the audit, and counts the orders.
package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
)

// A Trial is one sale to run.
type Trial struct {
	wire.Sale
	Entry     catalog.Entry
	Namespace string
	Fault     *fault.Fault
	Trace     bool
	AddRTT    time.Duration

	// Lock is nil for a strategy with no server of its own. For a service, Shop is
	// set and Store is nil too.
	Lock, Store *servers.Service
	Shop        *service.Shop
	TLSCA       []byte
	// Environment is passed to an --exec adapter.
	Environment map[string]string

	Launcher launch.Launcher
}

// A Report is what came of a trial.
type Report struct {
	results.Trial
	// Void means that chance spoiled a fault trial, which is worth running again.
	Void        bool
	Lease, Pipe time.Duration
}

// Run runs a trial. With an error the Report is an inconclusive trial that gives
// the reason, unless the error is fault.NotApplicable or ctx has ended.
func Run(ctx context.Context, t Trial) (Report, error) {
	report, err := t.run(ctx)
	if err != nil && report.Verdict == "" {
		report.Trial = audit.New(audit.Setup{Unlimited: true}).Finish(audit.Ending{Spoiled: err.Error()}).Trial
		report.Workers = []results.Worker{}
	}
	return report, err
}

func (t Trial) run(ctx context.Context) (report Report, err error) {
	plans := t.plans()
	routes, err := t.route(plans)
	defer routes.close()
	if err != nil {
		return report, err
	}
	count, err := t.Entry.OpenCount(ctx, t.plan())
	if err != nil {
		return report, err
	}
	defer func() { count.Close(err == nil) }()

	members, err := t.Launcher.Launch(ctx, len(plans))
	if err != nil {
		return report, err
	}
	s := newSession(t, plans, members)
	defer s.dismiss()
	if err := s.prepare(ctx); err != nil {
		return report, err
	}
	err = s.sell(ctx, routes.victim.Proxies)
	if _, skipped := errors.AsType[fault.NotApplicable](err); skipped || ctx.Err() != nil {
		return report, errors.Join(err, ctx.Err())
	}
	s.dismiss()

	after := s.ending()
	if err == nil {
		err = count.Read(ctx, &after)
	} else if !s.serverLost {
		_ = count.Read(ctx, &after) // only for the figures: the verdict is settled
	}
	if err != nil {
		after.Spoiled = err.Error()
	}
	return s.report(s.auditor.Finish(after)), err
}

// plans deals the buyers out. A process that the fault kills gets none.
func (t Trial) plans() []wire.Plan {
	spared := 0
	if t.Fault != nil && t.Fault.Kills {
		spared = 1
	}
	plans := make([]wire.Plan, t.Procs)
	for i := range plans {
		plans[i] = t.plan()
		plans[i].First, plans[i].Stride = i-spared, t.Procs-spared
		if i < spared {
			plans[i].First = t.Clients
		}
	}
	return plans
}

func (t Trial) plan() wire.Plan {
	plan := wire.Plan{
		Sale: t.Sale, Namespace: t.Namespace, TLSCA: t.TLSCA, Stride: t.Clients,
		Strategy: t.Entry.Name, Command: t.Entry.Command, LockKind: t.Entry.Needs,
	}
	if t.Entry.Command != nil {
		plan.Environment = t.Environment
	}
	if t.Fault != nil {
		plan.Scripted = fault.MaxAtOnce
	}
	if t.Lock != nil {
		plan.LockServers = t.Lock.Addresses
	}
	if t.Shop != nil {
		plan.Shop = &t.Shop.Config
	} else {
		plan.StoreKind, plan.StoreAddress = t.Store.Kind, t.Store.Addresses[0]
	}
	return plan
}

// services lists the trial's servers, each once.
func (t Trial) services() []*servers.Service {
	var all []*servers.Service
	if t.Lock != nil {
		all = append(all, t.Lock)
	}
	if t.Store != nil && t.Store != t.Lock {
		all = append(all, t.Store)
	}
	return all
}

func lostServer(server *servers.Service, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s (%s) was lost: no answer for %s", server.Info.Product, server.Kind, lostAfter)
	}
	return fmt.Errorf("%s (%s) was lost: %w", server.Info.Product, server.Kind, err)
}
