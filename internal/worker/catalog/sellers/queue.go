package sellers

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

var (
	//go:embed admit.lua
	admitSource string
	admitScript = redis.NewScript(admitSource)
)

const (
	// abandonedAfter is when a consumer's unfinished entries go to another. If it was
	// only slow, the second copy of each order is refused by the store.
	abandonedAfter = time.Second
	// idleWait is the longest that a consumer blocks, and so how soon it can stop.
	idleWait = 50 * time.Millisecond
	// stalledAfter is how long a drain waits for a stream that does not shrink.
	stalledAfter = time.Minute
)

// A Queue answers a buyer once Redis has admitted the order, and runs one of the
// consumers that store the orders.
type Queue struct {
	Till
	client   redis.UniversalClient
	keys     []string
	consumer consumer

	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// OpenQueue connects to the Redis of env, which a [QueueLedger] has filled.
func OpenQueue(ctx context.Context, env strategies.Env, till Till) (*Queue, error) {
	config := redisconn.ForLock(env, 0)
	client, err := redisconn.Open(ctx, config, admitScript)
	if err != nil {
		return nil, err
	}
	q := &Queue{Till: till, client: client, keys: queueKeys(env)}
	if !config.Pipeline {
		q.Turns = NewTurns(config.Connections, env.Meter)
	}
	config.Connections = 1
	config.Pipeline = false
	own, err := redisconn.Open(ctx, config)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	q.consumer = consumer{client: own, stream: q.keys[streamKey], name: rand.Text(), store: till.shop()}
	ctx, q.stop = context.WithCancel(context.Background())
	q.stopped.Go(func() { q.consumer.run(ctx) })
	return q, nil
}

// The keys share a hash tag, so that the script may use both on a Cluster.
const (
	stockKey = iota
	streamKey
)

func queueKeys(env strategies.Env) []string {
	return []string{env.Namespace + ":{queue}:stock", env.Namespace + ":{queue}:stream"}
}

// Sell makes one purchase attempt.
func (q *Queue) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	q.work(a)
	if !q.Turns.take(patienceOf(ctx, a)) {
		return workload.GaveUp, nil
	}
	defer q.Turns.pass()
	code, err := admitScript.Run(context.WithoutCancel(ctx), q.client, q.keys, a.Item, a.Person, a.ID).Int()
	switch {
	case err == nil:
		return workload.Outcome(code), nil // Sold, SoldOut or Limit
	case redisconn.WroteNothing(err):
		return workload.Failed, fmt.Errorf("admit: %w", err)
	}
	return workload.Unknown, fmt.Errorf("admit: %w", err)
}

// Read tells the stock in Redis.
func (q *Queue) Read(ctx context.Context, order workload.Order) (workload.Reading, error) {
	stock, err := q.client.HGet(ctx, q.keys[stockKey], strconv.Itoa(order.Item)).Int64()
	return workload.Reading{Stock: stock}, err
}

// Drain implements [workload.Drainer].
func (q *Queue) Drain(ctx context.Context) (time.Duration, error) {
	err := q.awaitEmpty(ctx)
	q.stop()
	q.stopped.Wait()
	if err != nil {
		return -1, errors.Join(err, q.consumer.failure)
	}
	if q.consumer.lastOrder == 0 {
		return -1, nil
	}
	return clock.Since(q.consumer.lastOrder), nil
}

func (q *Queue) awaitEmpty(ctx context.Context) error {
	var previous int64
	shrank := time.Now()
	for {
		length, err := q.client.XLen(ctx, q.keys[streamKey]).Result()
		switch {
		case err == nil && length == 0:
			return nil
		case err != nil && time.Since(shrank) > redisconn.Timeout:
			return fmt.Errorf("draining the queue: %w", err)
		case err == nil && length != previous:
			previous = length
			shrank = time.Now()
		case time.Since(shrank) > stalledAfter:
			return fmt.Errorf("%d orders have stayed in the queue for %s", previous, stalledAfter)
		}
		if err := clock.Sleep(ctx, idleWait); err != nil {
			return err
		}
	}
}

// Close stops the consumer where it is.
func (q *Queue) Close() error {
	q.stop()
	return errors.Join(q.client.Close(), q.consumer.client.Close())
}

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
