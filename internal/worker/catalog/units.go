package catalog

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/worker/catalog/sellers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

// SkipLocked is the entry with a row for each unit.
func SkipLocked() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "skip-locked",
		Summary: "a row for each unit, claimed with FOR UPDATE SKIP LOCKED",
		Explanation: strategies.Explanation{
			Mechanism: "Each buyer locks the row of a unit that nobody else has, so buyers spend --hold in parallel, " +
				"each on a connection. A buyer who finds no free unit is not told sold out while others have claimed " +
				"some, because a rollback would free one. That buyer pauses by --retry and looks again. A unique key " +
				"limits each person to one order." + anySQL,
			Commands: []string{
				"BEGIN",
				"SELECT a unit LIMIT 1 FOR UPDATE SKIP LOCKED; if there is none, SELECT without a lock whether any " +
					"exists",
				"with --clicks: INSERT the person, unless there already",
				"DELETE the unit and INSERT the order",
				"COMMIT",
			},
			Breaks: "No more buyers can work at once than there are connections (--pool), and a large stock needs a " +
				"row for every unit. It needs MySQL 8, MariaDB 10.6 or PostgreSQL.",
			Instead: "If the work can be done before a unit is secured, use atomic or batched.",
			Show:    "lockbench --strategy for-update,skip-locked --hold 5ms",
		},
	}, Design: Design{
		LockFree: true, NeedsSQL: true, SparesRow: true, Refuse: refuseRows,
		adjustStore: func(config *workload.StoreConfig, plan wire.Plan) { config.UnitRows = int(rowsPerItem(plan)) },
		// A search changes the load from trial to trial.
		ledgers: func(_ context.Context, plan wire.Plan, units workload.Ledger) (ledgers, error) {
			return ledgers{units}, refuseRows(plan)
		},
		seller: func(_ context.Context, o *Opening) (workload.Seller, error) {
			till := o.till(o.store, &o.StoreMeter)
			if o.Stock > 0 {
				o.readWith(o.store.(*sqlstore.Shop).ReadUnits)
			}
			latest := make([]atomic.Int64, o.Items)
			return sellers.SkipLocked{Till: till, Endless: o.Stock == 0, Latest: latest}, nil
		},
	}}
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
		return fmt.Errorf("a row for each unit makes %.0f rows, and the limit is %d: lower --stock or --items", rows,
			maxUnitRows)
	}
	return fmt.Errorf("an endless stock would need %.0f rows, one for each unit that could sell, and the limit is "+
		"%d: give --stock or --rate, or lower --duration or --items", rows, maxUnitRows)
}
