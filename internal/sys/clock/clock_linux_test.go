package clock

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestNowIsTheHostsMonotonicClock(t *testing.T) {
	var host unix.Timespec
	before := Now()
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &host); err != nil {
		t.Fatal(err)
	}
	after := Now()
	if host.Nano() < before || host.Nano() > after {
		t.Errorf("the host's %d is not between %d and %d", host.Nano(), before, after)
	}
}

func TestWorkNeverEndsEarlyAndLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t)
	var workers sync.WaitGroup
	for i := range 200 {
		workers.Go(func() {
			want := time.Duration(i) * 25 * time.Microsecond
			start := Now()
			Work(want)
			if Since(start) < want {
				t.Errorf("%s of work took %s", want, Since(start))
			}
		})
	}
	workers.Wait()
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := SleepUntil(ctx, Now()+int64(time.Hour))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
