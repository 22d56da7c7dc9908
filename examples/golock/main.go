// Golock is lockbench with one more strategy: every command works with it.
package main

import (
	"github.com/lockbench/lockbench/cli"
	"github.com/lockbench/lockbench/strategies"
)

var mine = strategies.Strategy{
	Name:    "mine",
	Summary: "SET NX PX; compare and delete in one script",
	Needs:   strategies.Redis,
	Open:    open,
}

func main() { cli.Main(mine) }
