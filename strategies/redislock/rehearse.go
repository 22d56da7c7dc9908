package redislock

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// rehearsed makes an Open that first takes and releases a lock of its own, on a
// client that is not metered. That is how a library's private scripts get loaded
// before the clock starts.
func rehearsed(open openFunc) openFunc {
	return func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		rehearsal := env
		rehearsal.Meter, rehearsal.Pool, rehearsal.TTL = nil, 1, 3*time.Minute
		locker, err := open(ctx, rehearsal)
		if err != nil {
			return nil, err
		}
		owner := rand.Text()
		hold, err := locker.Acquire(ctx, strategies.Request{Key: env.Namespace + ":rehearsal:" + owner, Owner: owner})
		if err == nil {
			err = hold.Release(ctx)
		}
		if err := errors.Join(err, locker.(io.Closer).Close()); err != nil {
			return nil, err
		}
		return open(ctx, env)
	}
}
