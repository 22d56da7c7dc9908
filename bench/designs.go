package main

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/strategies"
)

// The benchmarks of the designs of a sale.

func (b bench) designs() {
	sales := func(flags string) func() sample { return b.sales("--clients 500 --strategy %s", flags) }
	for _, c := range []struct{ name, target, ours, theirs string }{
		{"handoff --segments 8 / one segment;", "6", "handoff --segments 8", "handoff"},
		{"per-buyer / watchdog;", "10", "per-buyer", "watchdog"},
		{"semaphore --permits 16 / one permit;", "12", "semaphore --permits 16", "semaphore --permits 1"},
		{"rwlock / watchdog; 90% readers,", "none", "rwlock --readers 90%", "watchdog --readers 90%"},
	} {
		b.compare(c.name+" hold 10ms", c.target, sales(c.ours+" --hold 10ms"), sales(c.theirs+" --hold 10ms"))
	}

	mysql, err := b.fleet.Get(context.Background(), strategies.MySQL)
	if err != nil {
		fmt.Printf("  batched is not measured: %v\n", err)
		return
	}
	fmt.Printf("  %s %s, %s\n", mysql.Info.Product, mysql.Info.Version, mysql.Info.Durability)
	oneRow := " --hold 0 --store mysql --mysql " + mysql.Addresses[0]
	b.compare("batched / atomic, on one row; hold 0", "10", sales("batched"+oneRow), sales("atomic"+oneRow))
}
