package sellers

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

// A QueueLedger sets a [Queue] up, and counts its orders in the SQL store. Before it
// looks there it stores what the stream still has, as the next consumer to start
// would: the last one may have been killed.
type QueueLedger struct {
	*sqlstore.Shop
	Env   strategies.Env
	Stock int64
}

// withRedis connects anew each time, since the server may have failed over.
func (l QueueLedger) withRedis(ctx context.Context, use func(redis.UniversalClient) error) error {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: l.Env.Servers[0], TLSCA: l.Env.TLSCA})
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}

// Fill implements [workload.Ledger].
func (l QueueLedger) Fill(ctx context.Context) error {
	if err := l.Shop.Fill(ctx); err != nil {
		return err
	}
	keys := queueKeys(l.Env)
	return l.withRedis(ctx, func(client redis.UniversalClient) error {
		err := client.Unlink(ctx, keys...).Err()
		for first := 0; first < l.Env.Items && err == nil; first += maxBatch {
			var stocks []any
			for item := first; item < min(first+maxBatch, l.Env.Items); item++ {
				stocks = append(stocks, item, l.Stock)
			}
			err = client.HSet(ctx, keys[stockKey], stocks...).Err()
		}
		if err != nil {
			return err
		}
		return client.XGroupCreateMkStream(ctx, keys[streamKey], consumerGroup, "0").Err()
	})
}

// finish empties the stream, and tells whether Redis has lost it or the stock.
func (l QueueLedger) finish(ctx context.Context) (lost bool, err error) {
	keys := queueKeys(l.Env)
	err = l.withRedis(ctx, func(client redis.UniversalClient) error {
		kept, err := client.Exists(ctx, keys...).Result()
		if err != nil {
			return err
		}
		lost = kept < int64(len(keys))
		last := consumer{client: client, stream: keys[streamKey], store: l.Shop}
		for {
			entries, err := client.XRangeN(ctx, last.stream, "-", "+", maxBatch).Result()
			if err != nil || len(entries) == 0 {
				return err
			}
			if err := last.deliver(ctx, entries); err != nil {
				return err
			}
		}
	})
	return lost, err
}

// Count implements [workload.Ledger].
func (l QueueLedger) Count(ctx context.Context) ([]workload.ItemCount, error) {
	lost, unfinished := l.finish(ctx)
	counts, err := l.Shop.Count(ctx)
	switch {
	case err != nil:
		return counts, err
	case unfinished != nil:
		return nil, unfinished
	case !lost:
		return counts, nil
	}
	for i := range counts {
		counts[i].Missing = true
	}
	return counts, fmt.Errorf("%w: the queue's keys are missing from Redis", workload.ErrDataLost)
}

// Find implements [workload.Finder].
func (l QueueLedger) Find(ctx context.Context, orders []workload.Order) ([]bool, error) {
	if _, err := l.finish(ctx); err != nil {
		return nil, err
	}
	return l.Shop.Find(ctx, orders)
}

// Remove implements [workload.Ledger].
func (l QueueLedger) Remove(ctx context.Context) error {
	return errors.Join(l.Shop.Remove(ctx), l.withRedis(ctx, func(client redis.UniversalClient) error {
		return client.Unlink(ctx, queueKeys(l.Env)...).Err()
	}))
}
