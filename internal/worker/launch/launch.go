// Package launch provides a trial's workers.
package launch

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A Launcher hands out workers that are waiting for a plan.
type Launcher interface {
	Launch(ctx context.Context, n int) ([]*Worker, error)
}

// A Worker is one worker, for the length of one trial.
type Worker struct {
	Conn *wire.Conn
	// Process is nil for a worker on another host.
	Process *process.Process
	// Offset is its monotonic clock minus the coordinator's, to within ClockError
	// for the whole trial.
	Offset     int64
	ClockError time.Duration
	// ExitReason says what is known of why it went silent.
	ExitReason func() string
	// Dismiss ends its part. That also ends any Send or Receive under way.
	Dismiss func()
}
