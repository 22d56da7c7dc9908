package catalog

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/worker/catalog/sellers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

// PerBuyer is the entry that locks the person.
func PerBuyer() Entry {
	lock := redislock.Watchdog()
	lock.Name = "per-buyer"
	lock.Summary = "a watchdog lock on the person, not the item, and a conditional decrement"
	lock.Explanation = strategies.Explanation{
		Mechanism: "The lock keeps only one person's own requests apart, so different people buy in parallel. Under " +
			"it the buyer looks for an earlier order and spends --hold. The store guards the stock: it takes a unit " +
			"only if one is left. Without --clicks every buyer is a different person. A fault's buyers are all one " +
			"person.",
		Commands: []string{
			"acquire the person's lock, as watchdog does",
			"read the stock, and whether the person has an order",
			"Redis: EVALSHA of a script that decrements if a unit is left, and adds the order",
			"SQL: UPDATE ... WHERE stock > 0 and INSERT the order, in one transaction",
			"release",
		},
		Breaks: "Any fault that breaks watchdog can give one person two orders. The stock is never oversold, but a " +
			"buyer may spend --hold and then find it gone.",
		Instead: "Have the store refuse a person's second order, by a unique key or in the same step (atomic).",
		Show:    "lockbench --strategy watchdog,per-buyer --hold 10ms --clicks 4",
	}
	return Entry{Strategy: lock, Design: Design{
		Holds: true, LocksPerson: true,
		seller: func(_ context.Context, o *Opening) (workload.Seller, error) {
			purchase := workload.Purchase{
				Locker: o.Locker, Store: o.store, Hold: o.Hold, Decrementer: o.store.(workload.Decrementer),
			}
			return sellers.PerBuyer{Purchase: purchase, Key: o.Env().Key}, nil
		},
	}}
}

// ForUpdate is the entry that locks the stock's own row.
func ForUpdate() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "for-update",
		Summary: "SELECT ... FOR UPDATE on the stock's own row, and the write in that transaction",
		Explanation: strategies.Explanation{
			Mechanism: "The lock and the write are one transaction, so a holder who loses the lock loses the write " +
				"too. There is no lease. The holder and each waiter keep a connection; the rest queue for one in " +
				"their process." + anySQL,
			Commands: []string{
				"BEGIN",
				"SELECT the stock FOR UPDATE, for at most what is left of --wait",
				"UPDATE the stock and INSERT the order",
				"COMMIT",
			},
			Breaks: "It is slow, because it serves one buyer at a time, for --hold, three round trips and a commit. " +
				"A frozen holder stalls everyone for as long as its connection lives.",
			Instead: "Split the row (--segments), lock one unit (skip-locked), or do the work before the write " +
				"(atomic, batched).",
			Show: "lockbench --strategy for-update,skip-locked --hold 5ms",
		},
	}, Design: Design{Holds: true, NeedsSQL: true, Refuse: refuseSegments, seller: atTill[sellers.ForUpdate]}}
}

const anySQL = " With --store redis it uses whichever SQL server is at hand."

// Batched is the entry that merges a process's buyers into one write.
func Batched() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "batched",
		Summary: "no lock: each process merges its waiting buyers into one conditional write",
		Explanation: strategies.Explanation{
			Mechanism: "Buyers spend --hold in parallel. Each process has one transaction under way for an item, and " +
				"those who come meanwhile, up to 1,000, share the next. All are answered when it has committed, so " +
				"the hot row and the disk are paid for once a batch." + anySQL,
			Commands: []string{
				"BEGIN; INSERT the n orders; UPDATE the stock by n WHERE stock >= n; COMMIT",
				"if the stock is short, or with --clicks: BEGIN; SELECT the stock FOR UPDATE, and who has an order; " +
					"INSERT and UPDATE for those served; COMMIT",
			},
			Breaks: "As with atomic, the stock may be gone by the time the work is done. One failed commit fails the " +
				"whole batch. If each process has few buyers for an item, there is nothing to merge.",
			Instead: "At a low load, or over many items, atomic is as fast and simpler.",
			Show:    "lockbench --strategy atomic,batched --store mysql --clients 500 --hold 0 --duration 3s",
		},
	}, Design: Design{
		LockFree: true, NeedsSQL: true, SparesRow: true,
		seller: func(_ context.Context, o *Opening) (workload.Seller, error) {
			return sellers.NewBatched(o.till(o.store, &o.StoreMeter)), nil
		},
	}}
}

// Queue is the entry that answers from Redis and stores the orders later.
func Queue() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "queue",
		Summary: "no lock: Redis admits and answers the buyer, and consumers of a stream write to SQL",
		Explanation: strategies.Explanation{
			Mechanism: "Buyers spend --hold in parallel. One script checks the stock and the person, takes a unit " +
				"and adds the order to a stream, and the buyer is answered. Each process runs one consumer of a " +
				"group, which stores up to 1,000 orders at a time and only then acknowledges them. What a dead " +
				"consumer had taken goes to another after a second, and a unique key keeps an order from counting " +
				"twice. drain_ms is the time from the last answer to the last order." + anySQL,
			Commands: []string{
				"buyer: EVALSHA of a script that checks, decrements and does XADD",
				"consumer: XREADGROUP, or XPENDING and XCLAIM",
				"consumer: INSERT the orders that are new and UPDATE the stock WHERE stock >= n, in one transaction",
				"consumer: XACK and XDEL",
			},
			Breaks: "A buyer is told sold before the order is stored. If Redis loses recent writes, it admits more " +
				"buyers than there are units. The database refuses the surplus, so those buyers were told sold and " +
				"get no order.",
			Instead: "If every buyer who is told sold must get an order, use batched or reserve.",
			Show:    "lockbench --strategy queue,batched,atomic --store mysql --clients 2000 --stock 1000",
		},
		Needs: strategies.Redis, NeedsRealRedis: true,
		Connections: func(env strategies.Env) int { return env.Connections() + 1 },
	}, Design: Design{
		LockFree: true, NeedsSQL: true, SparesRow: true, AdmitsInRedis: true,
		adjustStore: func(config *workload.StoreConfig, _ wire.Plan) {
			config.Connections = 1 // the consumer's
			config.UniqueOrders = true
		},
		seller: func(ctx context.Context, o *Opening) (workload.Seller, error) {
			env := o.Env()
			env.Meter = &o.LockMeter
			queue, err := sellers.OpenQueue(ctx, env, sellers.Till{Store: o.store, Hold: o.Hold})
			if err != nil {
				return nil, fmt.Errorf("connecting to the queue: %w", err)
			}
			o.keep(queue)
			o.readWith(queue.Read)
			return queue, nil
		},
		ledgers: func(_ context.Context, plan wire.Plan, orders workload.Ledger) (ledgers, error) {
			shop := orders.(*sqlstore.Shop)
			return ledgers{sellers.QueueLedger{Shop: shop, Env: plan.Env(), Stock: plan.InitialStock()}}, nil
		},
	}}
}
