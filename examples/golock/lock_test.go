package main

import (
	"testing"

	"github.com/lockbench/lockbench/strategies/locktest"
)

func TestMineKeepsTheLockContract(t *testing.T) {
	locktest.Run(t, mine, locktest.Config{Servers: []string{locktest.Redis(t)}})
}
