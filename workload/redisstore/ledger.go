package redisstore

import (
	"context"
	"errors"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/workload"
)

const itemsPerPipeline = 1000

type ledger struct {
	client redis.UniversalClient
	config workload.StoreConfig
}

// OpenLedger returns the ledger of the store that the same config opens.
func OpenLedger(ctx context.Context, config workload.StoreConfig) (workload.Ledger, error) {
	client, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return &ledger{client, config}, nil
}

func (l *ledger) Close() error { return l.client.Close() }

func (l *ledger) Fill(ctx context.Context) error {
	return l.eachItem(ctx, nil, func(pipe redis.Pipeliner, keys []string) {
		pipe.Set(ctx, keys[stockKey], l.config.Stock, 0)
	})
}

func (l *ledger) Remove(ctx context.Context) error {
	return l.eachItem(ctx, nil, func(pipe redis.Pipeliner, keys []string) { pipe.Unlink(ctx, keys...) })
}

func (l *ledger) Count(ctx context.Context) ([]workload.ItemCount, error) {
	counts := make([]workload.ItemCount, 0, l.config.Items)
	err := l.eachItem(ctx, func(replies []redis.Cmder) error {
		for i := 0; i < len(replies); i += 2 {
			count, err := countOf(replies[i].(*redis.StringCmd), replies[i+1].(*redis.MapStringStringCmd))
			if err != nil {
				return err
			}
			counts = append(counts, count)
		}
		return nil
	}, func(pipe redis.Pipeliner, keys []string) {
		pipe.Get(ctx, keys[stockKey])
		pipe.HGetAll(ctx, keys[ordersKey])
	})
	return counts, err
}

func countOf(stock *redis.StringCmd, orders *redis.MapStringStringCmd) (workload.ItemCount, error) {
	reading, err := readStock(stock)
	count := workload.ItemCount{Stock: reading.Stock}
	for field, text := range orders.Val() {
		n, parseErr := strconv.ParseInt(text, 10, 64)
		err = errors.Join(err, parseErr)
		if field == allOrders {
			count.Orders = n
		} else {
			count.Duplicates += n - 1
		}
	}
	return count, errors.Join(err, orders.Err())
}

// eachItem queues commands for every item, in pipelines of bounded size, and
// passes each pipeline's replies to read, if that is set.
func (l *ledger) eachItem(ctx context.Context, read func([]redis.Cmder) error, queue func(redis.Pipeliner, []string)) error {
	for first := 0; first < l.config.Items; first += itemsPerPipeline {
		pipe := l.client.Pipeline()
		for item := first; item < min(first+itemsPerPipeline, l.config.Items); item++ {
			queue(pipe, keysOf(l.config.Namespace, item))
		}
		replies, err := pipe.Exec(ctx)
		if errors.Is(err, redis.Nil) {
			return errStockGone
		}
		if err == nil && read != nil {
			err = read(replies)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
