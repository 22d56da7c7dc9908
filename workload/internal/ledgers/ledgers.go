// Package ledgers has what the ledgers of all stores share.
package ledgers

import (
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
)

// Segments is the number of parts of each item's stock.
func Segments(config workload.StoreConfig) int { return max(1, config.Segments) }

// Share is a segment's stock at the start. The first ones take the remainder.
func Share(config workload.StoreConfig, segment int) int64 {
	parts := int64(Segments(config))
	if int64(segment) < config.Stock%parts {
		return config.Stock/parts + 1
	}
	return config.Stock / parts
}

// Loss is the error that goes with counts, if any of them is Missing.
func Loss(counts []workload.ItemCount) error {
	missing := 0
	for _, count := range counts {
		if count.Missing {
			missing++
		}
	}
	if missing == 0 {
		return nil
	}
	return fmt.Errorf("%w: the stock or the orders of %d of the %d items are missing", workload.ErrDataLost, missing,
		len(counts))
}

const (
	// patience lets a server come back from a restart or a failover.
	patience = 10 * time.Second
	pause    = 50 * time.Millisecond
)

// Persist calls try, which must be safe to repeat, again and again while it fails
// in a way that may pass.
func Persist(ctx context.Context, mayPass func(error) bool, try func() error) error {
	err := try()
	for failed := time.Now(); err != nil && mayPass(err) && time.Since(failed) < patience; err = try() {
		if clock.Sleep(ctx, pause) != nil {
			break
		}
	}
	return err
}

// NotWritten marks the error of a write that surely had no effect.
func NotWritten(err error) error { return fmt.Errorf("%w: %w", workload.ErrNotWritten, err) }
