package catalog

import (
	"context"

	"github.com/lockbench/lockbench/internal/worker/catalog/sellers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// None is the entry that protects nothing.
func None() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "none",
		Summary: "no lock at all: a buyer reads the stock and then writes it",
		Explanation: strategies.Explanation{
			Mechanism: "Each buyer reads the stock, works, and writes what it read minus one. Nothing keeps two " +
				"buyers apart.",
			Commands: []string{"GET stock", "SET stock, and add the order, in one step"},
			Breaks: "Any two buyers at once break it. Both read the same number and both buy, but the stock falls by " +
				"only one.",
			Instead: "Use a distributed lock such as lua, or close the gap between the read and the write, as atomic " +
				"does.",
			Show: "lockbench --strategy none --trace",
		},
	}, Design: Design{seller: purchase}}
}

// atTill is the seller of a design that needs only its store.
func atTill[Seller interface {
	~struct{ sellers.Till }
	workload.Seller
}](_ context.Context, o *Opening) (workload.Seller, error) {
	return Seller{o.till(o.store, &o.StoreMeter)}, nil
}

// Atomic is the entry that sells in one step of the store.
func Atomic() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "atomic",
		Summary: "no lock: check and sell in one script, or one conditional UPDATE",
		Explanation: strategies.Explanation{
			Mechanism: "The store checks the stock and takes a unit in one step, so there is no gap to protect. " +
				"Every buyer spends --hold before that step, all in parallel.",
			Commands: []string{
				"Redis: EVALSHA of a script that checks, decrements and adds the order",
				"SQL: UPDATE ... WHERE stock > 0 and INSERT the order, in one transaction",
			},
			Breaks: "It is as safe as the store: a Redis failover that forgets the last sales sells those units " +
				"again (--during store-failover). It does not fit when the work between the read and the write needs " +
				"the stock to stand still, or when the data is in several stores.",
			Instead: "If the work needs the stock to stand still, or the data is in several stores, use a fenced " +
				"lock such as handoff.",
			Show: "lockbench --strategy lua,atomic --clients 500",
		},
	}, Design: Design{LockFree: true, seller: atTill[sellers.Atomic]}}
}

// Optimistic is the entry that writes only if nobody else has.
func Optimistic() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "optimistic",
		Polls:   true,
		Summary: "no lock: write only if the stock has not changed, or try again",
		Explanation: strategies.Explanation{
			Mechanism: "Each buyer reads, works, and writes on the condition that nobody wrote in between. A loser " +
				"pauses by --retry and starts again, spending --hold each time, until --wait runs out.",
			Commands: []string{
				"Redis: WATCH stock; GET stock; MULTI, SET, EXEC",
				"SQL: SELECT the stock and its version; UPDATE ... WHERE the version is the same",
			},
			Breaks: "Contention makes it slow. Of all buyers who read the same stock only one wins, and the others' " +
				"work is wasted. The data stays right.",
			Instead: "For a popular item, use atomic or a queued lock such as handoff.",
			Show:    "lockbench --strategy optimistic,atomic --clients 500",
		},
	}, Design: Design{LockFree: true, RetriesConflicts: true, seller: atTill[sellers.Optimistic]}}
}

// Reserve is the entry in which Redis admits the buyers.
func Reserve() Entry {
	return Entry{Strategy: strategies.Strategy{
		Name:    "reserve",
		Summary: "no lock: Redis admits one buyer for each unit, and only they write to SQL",
		Needs:   strategies.Redis,
		Explanation: strategies.Explanation{
			Mechanism: "Redis holds a ticket for each unit. A buyer who gets one spends --hold and writes the order " +
				"to the SQL store; everyone else is turned away without touching it." + anySQL,
			Commands: []string{
				"Redis: EVALSHA of a script that takes a ticket",
				"SQL: UPDATE the stock WHERE stock > 0 and INSERT the order, in one transaction",
			},
			Breaks: "A buyer who dies with a ticket leaves a unit unsold. If Redis loses recent writes it hands " +
				"tickets out twice: the database then refuses the surplus, but one person can get a second order. If " +
				"the database loses recent commits, confirmed orders are lost.",
			Instead: "If the database can take the whole crowd, use atomic.",
			Show:    "lockbench --strategy reserve,atomic --store mysql --clients 500",
		},
	}, Design: Design{
		LockFree: true, NeedsSQL: true, AdmitsInRedis: true,
		seller: func(ctx context.Context, o *Opening) (workload.Seller, error) {
			tickets, err := o.openStore(ctx, strategies.Redis, o.Tickets(), &o.LockMeter)
			if err != nil {
				return nil, err
			}
			return sellers.Reserve{Till: o.till(tickets, &o.LockMeter), Orders: o.store.(workload.Decrementer)}, nil
		},
		ledgers: func(ctx context.Context, plan wire.Plan, orders workload.Ledger) (ledgers, error) {
			tickets, err := openLedger(ctx, strategies.Redis, plan.Tickets())
			if err != nil {
				return ledgers{orders}, err
			}
			return ledgers{orders, tickets}, nil
		},
	}}
}
