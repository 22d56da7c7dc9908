// Package crew provides a trial's workers.
package crew

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A Crew hands out workers that are waiting for a plan.
type Crew interface {
	Hire(ctx context.Context, n int) ([]*Member, error)
}

// A Member is one worker, for the length of one trial.
type Member struct {
	Conn *wire.Conn
	// Process is nil for a worker on another host.
	Process *process.Process
	// Offset is its monotonic clock minus the coordinator's, to within ClockError
	// for the whole trial.
	Offset     int64
	ClockError time.Duration
	// LastWords says what is known of why it went silent.
	LastWords func() string
	// Dismiss ends its part. That also ends any Send or Receive under way.
	Dismiss func()
}
