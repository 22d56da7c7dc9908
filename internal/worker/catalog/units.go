package catalog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/worker/catalog/sellers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// SkipLocked is the entry with a row for each unit.
func SkipLocked() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "skip-locked",
		Summary: "a row for each unit, claimed with FOR UPDATE SKIP LOCKED",
		Explanation: strategies.Explanation{
			Mechanism: "Each buyer locks the row of a unit that nobody else has, so buyers spend --hold in parallel, each on a connection. A buyer who finds no" +
				" free unit is not told sold out while others have claimed some, because a rollback would free one. That buyer pauses by --retry and " +
				"looks again. A unique key limits each person to one order." +
				anySQL,
			Commands: []string{
				"BEGIN", "SELECT a unit LIMIT 1 FOR UPDATE SKIP LOCKED; if there is none, SELECT without a lock whether any exists",
				"with --clicks: INSERT the person, unless there already", "DELETE the unit and INSERT the order", "COMMIT",
			},
			Breaks: "No more buyers can work at once than there are connections (--pool), and a large stock needs a row for every unit. It needs MySQL 8, " +
				"MariaDB 10.6 or PostgreSQL.",
			Instead: "If the work can be done before a unit is secured, use atomic or batched.",
			Show:    "lockbench --strategy for-update,skip-locked --hold 5ms",
		},
	}, Design: Design{
		LockFree: true, NeedsSQL: true, SparesRow: true, Refuse: refuseUnits,
		OpenSeller: func(ctx context.Context, o *Opening) (workload.Seller, error) {
			store, err := o.OpenStore(ctx)
			if err != nil {
				return nil, err
			}
			units := store.(sellers.UnitStore)
			if o.Plan.Stock > 0 {
				o.store = sellers.Reader(units.ReadUnits).Over(store)
			}
			return sellers.SkipLocked{
				Store: units, Turns: sellers.TurnsAt(store, &o.StoreMeter), Hold: o.Plan.Hold, Retry: o.Plan.Retry,
				Endless: o.Plan.Stock == 0, Latest: make([]atomic.Int64, o.Plan.Items),
			}, nil
		},
		OpenCount: func(ctx context.Context, plan wire.Plan) (Count, error) {
			if err := refuseUnits(plan); err != nil {
				return nil, err
			}
			return ledgers{}.fillAs(ctx, plan.StoreKind, plan.Store(), func(ledger workload.Ledger) workload.Ledger {
				return ledger.(unitLedger).ByUnit(int(rowsPerItem(plan)))
			})
		},
	}}
}

type unitLedger interface {
	ByUnit(rows int) workload.Ledger
	KnowsSkipLocked(context.Context) bool
}

const (
	maxUnitRows = 2_000_000
	// An endless stock gets the rows that it would take at these speeds.
	shortestTransaction = 200 * time.Microsecond
	mostSalesPerSecond  = 50_000
	// spareRows are for a fault's buyers, and for luck among the items.
	spareRows = 50
)

func rowsPerItem(plan wire.Plan) float64 {
	if plan.Stock > 0 {
		return float64(plan.Stock)
	}
	sales := float64(plan.Clients)
	if plan.Duration > 0 {
		atOnce := min(plan.Clients, plan.Procs*plan.PoolFor(plan.StoreKind))
		perSecond := min(float64(atOnce)/(plan.Hold+shortestTransaction).Seconds(), mostSalesPerSecond)
		sales = perSecond * (plan.Warmup + plan.Duration + wire.Drain).Seconds()
		if plan.Rate > 0 {
			sales = min(sales, plan.Rate*(plan.Warmup+plan.Duration).Seconds())
		}
	}
	weights := 0.0
	for item := range plan.Items {
		weights += math.Pow(float64(item+1), -plan.Skew)
	}
	ofTheFavourite := sales / weights
	return math.Ceil(ofTheFavourite+6*math.Sqrt(ofTheFavourite)) + spareRows
}

func refuseRows(plan wire.Plan) error {
	rows := rowsPerItem(plan) * float64(plan.Items)
	switch {
	case rows <= maxUnitRows:
		return nil
	case plan.Stock > 0:
		return fmt.Errorf("a row for each unit makes %.0f rows, and the limit is %d: lower --stock or --items", rows, maxUnitRows)
	}
	return fmt.Errorf("an endless stock would need %.0f rows, one for each unit that could sell, and the limit is %d: give --stock or --rate, or lower --duration or --items", rows, maxUnitRows)
}

// refuseUnits asks the server too, once the plan has one.
func refuseUnits(plan wire.Plan) error {
	if err := refuseRows(plan); err != nil || plan.StoreAddress == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	config := alone(plan.Store())
	config.Namespace = "lockbench_absent"
	ledger, err := stores[plan.StoreKind].openLedger(ctx, config)
	if err != nil {
		return nil // the trial meets and reports it
	}
	defer func() { _ = ledger.Close() }()
	if !ledger.(unitLedger).KnowsSkipLocked(ctx) {
		return errors.New("this server does not know SKIP LOCKED: use MySQL 8, MariaDB 10.6 or PostgreSQL, or choose for-update")
	}
	return nil
}
