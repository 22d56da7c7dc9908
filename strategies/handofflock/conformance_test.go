package handofflock_test

import (
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/handofflock"
	"github.com/lockbench/lockbench/strategies/locktest"
)

func TestItKeepsTheLockContractOnRedis(t *testing.T) {
	locktest.Run(t, handofflock.Strategy(),
		locktest.Config{Servers: servertest.StartReal(t, strategies.Redis).Addresses})
}

func TestItKeepsTheLockContractOnTheStandIn(t *testing.T) {
	locktest.Run(t, handofflock.Strategy(),
		locktest.Config{Servers: servertest.StartEmbedded(t, strategies.Redis).Addresses})
}
