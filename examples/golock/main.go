// Golock is lockbench with one more strategy: every command works with it.
package main

import (
	"github.com/lockbench/lockbench/cli"
	"github.com/lockbench/lockbench/strategies"
)

var mine = strategies.Strategy{
	Name:    "mine",
	Summary: "acquires with SET NX PX, and releases with a script that checks the owner",
	Needs:   strategies.Redis,
	Open:    open,
}

func main() { cli.Main(mine) }
