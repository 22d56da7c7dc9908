package mysqllock_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
	"github.com/lockbench/lockbench/strategies/mysqllock"
)

func TestMySQLLocks(t *testing.T) {
	servers := servertest.Start(t, strategies.MySQL).Addresses
	open := func(t *testing.T, strategy strategies.Strategy) strategies.Locker {
		env := strategies.Env{Servers: servers, Namespace: "lockbench_names", Items: 1, Pool: 8, Contenders: 8}
		if strategy.Prepare != nil {
			if err := strategy.Prepare(t.Context(), env); err != nil {
				t.Fatal(err)
			}
		}
		locker, err := strategy.Open(t.Context(), env)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = locker.(io.Closer).Close() })
		return locker
	}

	for _, strategy := range []strategies.Strategy{mysqllock.Row(), mysqllock.GetLock()} {
		t.Run(strategy.Name+" conforms", func(t *testing.T) {
			t.Parallel()
			locktest.Run(t, strategy, locktest.Config{Servers: servers})
		})
	}
	t.Run("a lock without a row is an error, not a grant", func(t *testing.T) {
		_, err := open(t, mysqllock.Row()).Acquire(t.Context(), strategies.Request{Key: "elsewhere", Owner: "a"})
		if err == nil || !strings.Contains(err.Error(), "no row") {
			t.Fatalf("got %v", err)
		}
	})
	t.Run("any key is a named lock of its own", func(t *testing.T) {
		locker := open(t, mysqllock.GetLock())
		long := strings.Repeat("k", 300)
		for _, key := range []string{"a", "A", long + "1", long + "2", "it's ? \\"} {
			if _, err := locker.Acquire(t.Context(), strategies.Request{Key: key, Owner: "first"}); err != nil {
				t.Fatalf("%q: %v", key, err)
			}
			if _, err := locker.Acquire(t.Context(),
				strategies.Request{Key: key, Owner: "second"}); !errors.Is(err, strategies.ErrNotAcquired) {
				t.Fatalf("%q a second time: %v", key, err)
			}
		}
	})
}
