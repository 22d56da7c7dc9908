package servers

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// settleTimeout allows for a failover at a cluster's default node timeout.
const settleTimeout = 30 * time.Second

// sweepRedis asks anew who the masters are. In a cluster keys may move behind the
// scan, so there it goes on until it has been round without finding any.
func sweepRedis(ctx context.Context, client redis.UniversalClient, run string) error {
	_, clustered := client.(*redis.ClusterClient)
	for lastProgress := time.Now(); ; {
		var found atomic.Int64
		masters, err := redisconn.Masters(ctx, client)
		err = cmp.Or(onEach(masters, func(master *redis.Client) error {
			n, err := sweepMaster(ctx, master, run)
			found.Add(n)
			return err
		}), err)
		switch {
		case !clustered, err == nil && found.Load() == 0:
			return err
		case err == nil:
			lastProgress = time.Now()
		case redis.IsPermissionError(err),
			time.Since(lastProgress) > settleTimeout,
			clock.Sleep(ctx, 100*time.Millisecond) != nil:
			return err
		}
	}
}

// sweepMaster matches anywhere in the name, since libraries wrap a lock's name
// in prefixes of their own.
func sweepMaster(ctx context.Context, client *redis.Client, run string) (found int64, _ error) {
	for cursor := uint64(0); ; {
		keys, next, err := client.Scan(ctx, cursor, "*"+run+"*", 1000).Result()
		if err != nil {
			return found, err
		}
		found += int64(len(keys))
		if err := unlink(ctx, client, keys); err != nil || next == 0 {
			return found, err
		}
		cursor = next
	}
}

// unlink also removes keys that have come ahead of their slot, which a node
// admits to having only after ASKING.
func unlink(ctx context.Context, client *redis.Client, keys []string) error {
	pipe := client.Pipeline()
	for _, key := range keys {
		pipe.Unlink(ctx, key)
	}
	_, err := pipe.Exec(ctx)
	if !redis.HasErrorPrefix(err, "MOVED") {
		return err
	}
	for _, key := range keys {
		pipe.Do(ctx, "ASKING")
		pipe.Unlink(ctx, key)
	}
	_, err = pipe.Exec(ctx)
	return err
}
