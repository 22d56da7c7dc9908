package main

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
)

// The benchmarks of the designs of a sale.

func (b bench) designs() {
	sales := func(flags string) func() sample { return b.sales("--clients 500 --strategy %s", flags) }
	b.compare("handoff --segments 8 / one segment; hold 10ms", "6", sales("handoff --hold 10ms --segments 8"), sales("handoff --hold 10ms"))
	b.compare("per-buyer / watchdog; hold 10ms", "10", sales("per-buyer --hold 10ms"), sales("watchdog --hold 10ms"))
	b.compare("semaphore --permits 16 / one permit; hold 10ms", "12", sales("semaphore --hold 10ms --permits 16"), sales("semaphore --hold 10ms --permits 1"))
	b.compare("rwlock / watchdog; 90% readers, hold 10ms", "none", sales("rwlock --hold 10ms --readers 90%"), sales("watchdog --hold 10ms --readers 90%"))

	fleet := servers.NewFleet("lockbench_bench", servers.Options{})
	defer func() { _ = fleet.Close() }()
	mysql, err := fleet.Get(context.Background(), strategies.MySQL)
	if err != nil {
		fmt.Printf("  batched is not measured: %v\n", err)
		return
	}
	fmt.Printf("  %s %s, %s\n", mysql.Info.Product, mysql.Info.Version, mysql.Info.Durability)
	oneRow := " --hold 0 --store mysql --mysql " + mysql.Addresses[0]
	b.compare("batched / atomic, on one row; hold 0", "10", sales("batched"+oneRow), sales("atomic"+oneRow))
}
