package sellers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

const consumerGroup = "orders"

// A consumer moves orders from the stream to the store. An entry leaves the stream
// only after its order is committed, so a death at any point loses none, and the
// store's unique key lets none count twice.
type consumer struct {
	client       redis.UniversalClient
	stream, name string
	store        *sqlstore.Shop

	lastOrder int64 // on the monotonic clock; zero for none
	failure   error // of the latest step
}

// run ends with ctx, between two batches.
func (c *consumer) run(ctx context.Context) {
	steady := context.WithoutCancel(ctx)
	for lookedBack := time.Now(); ctx.Err() == nil; {
		var entries []redis.XMessage
		var err error
		if time.Since(lookedBack) > abandonedAfter/4 {
			entries, err = c.abandoned(steady)
			if len(entries) == 0 {
				lookedBack = time.Now()
			}
		}
		if len(entries) == 0 && err == nil {
			entries, err = c.fresh(steady)
		}
		if err == nil {
			err = c.deliver(steady, entries)
		}
		c.failure = err
		if err != nil {
			_ = clock.Sleep(ctx, idleWait) // the entries stay pending, and come round again
		}
	}
}

func (c *consumer) fresh(ctx context.Context) ([]redis.XMessage, error) {
	streams, err := c.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: consumerGroup, Consumer: c.name, Streams: []string{c.stream, ">"}, Count: maxBatch, Block: idleWait,
	}).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return streams[0].Messages, nil
}

// abandoned does what XAUTOCLAIM does, which would need Redis 6.2.
func (c *consumer) abandoned(ctx context.Context) ([]redis.XMessage, error) {
	pending, err := c.client.XPendingExt(ctx,
		&redis.XPendingExtArgs{Stream: c.stream, Group: consumerGroup, Start: "-", End: "+", Count: maxBatch}).Result()
	var ids []string
	for _, entry := range pending {
		if entry.Idle >= abandonedAfter {
			ids = append(ids, entry.ID)
		}
	}
	if len(ids) == 0 {
		return nil, err
	}
	return c.client.XClaim(ctx, &redis.XClaimArgs{
		Stream: c.stream, Group: consumerGroup, Consumer: c.name, MinIdle: abandonedAfter, Messages: ids,
	}).Result()
}

func (c *consumer) deliver(ctx context.Context, entries []redis.XMessage) error {
	if len(entries) == 0 {
		return nil
	}
	orders, ids := make([]workload.Order, len(entries)), make([]string, len(entries))
	for i, entry := range entries {
		text, _ := entry.Values["order"].(string)
		if _, err := fmt.Sscanf(text, "%d:%d:%s", &orders[i].Item, &orders[i].Person, &orders[i].ID); err != nil {
			return fmt.Errorf("the stream's entry %s is no order: %w", entry.ID, err)
		}
		ids[i] = entry.ID
	}
	added, err := c.store.Deliver(ctx, orders)
	if err != nil {
		return err
	}
	if added > 0 {
		c.lastOrder = clock.Now()
	}
	multi := c.client.TxPipeline()
	multi.XAck(ctx, c.stream, consumerGroup, ids...)
	multi.XDel(ctx, c.stream, ids...)
	_, err = multi.Exec(ctx)
	return err
}
