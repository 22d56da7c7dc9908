package pglock_test

import (
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
	"github.com/lockbench/lockbench/strategies/pglock"
)

func TestTheAdvisoryLockConforms(t *testing.T) {
	locktest.Run(t, pglock.Advisory(), locktest.Config{Servers: servertest.Start(t, strategies.Postgres).Addresses})
}
