package memlock_test

import (
	"errors"
	"testing"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
	"github.com/lockbench/lockbench/strategies/memlock"
)

func TestLocalKeepsTheContractWithinOneProcess(t *testing.T) {
	locktest.Run(t, memlock.Local(), locktest.Config{OneProcess: true})
}

func TestEachProcessHasItsOwnMutex(t *testing.T) {
	for range 2 {
		take(t, open(t))
	}
}

func TestASecondReleaseLeavesTheNextHolderAlone(t *testing.T) {
	locker := open(t)
	first := take(t, locker)
	if err := first.Release(t.Context()); err != nil {
		t.Fatal(err)
	}
	take(t, locker)
	if err := first.Release(t.Context()); !errors.Is(err, strategies.ErrNotHeld) {
		t.Errorf("the second release returned %v", err)
	}
	if _, err := locker.Acquire(t.Context(), strategies.Request{Key: "k"}); !errors.Is(err, strategies.ErrNotAcquired) {
		t.Errorf("Acquire of the held lock returned %v", err)
	}
}

func open(t *testing.T) strategies.Locker {
	t.Helper()
	locker, err := memlock.Local().Open(t.Context(), strategies.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return locker
}

func take(t *testing.T, locker strategies.Locker) strategies.Hold {
	t.Helper()
	hold, err := locker.Acquire(t.Context(), strategies.Request{Key: "k"})
	if err != nil {
		t.Fatal(err)
	}
	return hold
}
