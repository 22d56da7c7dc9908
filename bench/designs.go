package main

import (
	"fmt"

	"github.com/lockbench/lockbench/strategies"
)

// The benchmarks of the designs of a sale.

func designs() {
	const crowd = "--clients 500 --hold 10ms --strategy %s"
	against := func(name, target, ours, theirs string) {
		compare(name+" hold 10ms", target, sales(crowd, ours), sales(crowd, theirs))
	}
	against("handoff --segments 8 / one segment;", "6", "handoff --segments 8", "handoff")
	against("per-buyer / watchdog;", "10", "per-buyer", "watchdog")
	against("semaphore --permits 16 / one permit;", "12", "semaphore --permits 16", "semaphore --permits 1")
	against("rwlock / watchdog; 90% readers,", "none", "rwlock --readers 90%", "watchdog --readers 90%")

	mysql := server(strategies.MySQL)
	fmt.Printf("  %s %s, %s\n", mysql.Info.Product, mysql.Info.Version, mysql.Info.Durability)
	const oneRow = "--clients 500 --hold 0 --store mysql --mysql %s --strategy %s"
	compare("batched / atomic, on one row; hold 0", "10",
		sales(oneRow, mysql.Addresses[0], "batched"), sales(oneRow, mysql.Addresses[0], "atomic"))
}
