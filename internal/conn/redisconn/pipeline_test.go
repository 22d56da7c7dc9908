package redisconn_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

func openPipelined(t testing.TB, address string, meter *strategies.Meter) redis.UniversalClient {
	t.Helper()
	client, err := redisconn.Open(t.Context(),
		redisconn.Config{Address: address, Connections: 8, Pipeline: true, Meter: meter})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := client.Close(); err != nil {
			t.Error(err)
		}
	})
	return client
}

func TestCallersWhoShareBatchesGetTheirOwnRepliesAndErrors(t *testing.T) {
	const callers, commandsEach = 1200, 4
	meter := new(strategies.Meter)
	client, ctx := openPipelined(t, servertest.Start(t, strategies.Redis).Addresses[0], meter), t.Context()
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() {
			key := fmt.Sprint("key", i)
			missing, set := client.Get(ctx, key).Err(), client.Set(ctx, key, i, 0).Err()
			wrong := client.Do(ctx, "lpush", key, 1).Err()
			value, err := client.Get(ctx, key).Int()
			if !errors.Is(missing, redis.Nil) || set != nil || !redis.HasErrorPrefix(wrong, "WRONGTYPE") ||
				value != i ||
				err != nil {
				t.Errorf("caller %d got %v, %v, %v, %d, %v", i, missing, set, wrong, value, err)
			}
		})
	}
	running.Wait()
	if sent, _ := meter.Totals(); sent != callers*commandsEach {
		t.Errorf("metered %d commands, want %d", sent, callers*commandsEach)
	}
}

func TestCallersWhoFindEveryLaneBusyShareAConnection(t *testing.T) {
	const callers = 100
	client := openPipelined(t, servertest.StartReal(t, strategies.Redis).Addresses[0], nil)
	var connections sync.Map
	var distinct atomic.Int64
	var running sync.WaitGroup
	for range callers {
		running.Go(func() {
			id, err := client.ClientID(t.Context()).Result()
			if err != nil {
				t.Error(err)
			}
			if _, seen := connections.LoadOrStore(id, true); !seen {
				distinct.Add(1)
			}
		})
	}
	running.Wait()
	if distinct.Load() > 4 {
		t.Errorf("%d callers used %d connections", callers, distinct.Load())
	}
}

func TestWatchAndSubscribeKeepTheirOwnConnections(t *testing.T) {
	client, ctx := openPipelined(t, servertest.Start(t, strategies.Redis).Addresses[0], nil), t.Context()
	for interfere, want := range map[bool]error{false: nil, true: redis.TxFailedErr} {
		err := client.Watch(ctx, func(tx *redis.Tx) error {
			if interfere {
				client.Incr(ctx, "stock")
			}
			_, err := tx.TxPipelined(ctx, func(multi redis.Pipeliner) error { return multi.Incr(ctx, "stock").Err() })
			return err
		}, "stock")
		if !errors.Is(err, want) {
			t.Errorf("interfering %v: got %v", interfere, err)
		}
	}
	subscription := client.Subscribe(ctx, "news")
	defer subscription.Close()
	if _, err := subscription.Receive(ctx); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Pipelined(ctx,
		func(pipe redis.Pipeliner) error { return pipe.Publish(ctx, "news", "hello").Err() }); err != nil {
		t.Fatal(err)
	}
	if message, err := subscription.ReceiveMessage(ctx); err != nil || message.Payload != "hello" {
		t.Errorf("got %v, %v", message, err)
	}
}

func TestABatchedCommandObeysItsContext(t *testing.T) {
	client := openPipelined(t, servertest.StartReal(t, strategies.Redis).Addresses[0], nil)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := client.Do(ctx, "blpop", "nothing", 9).Err(); !errors.Is(err, context.DeadlineExceeded) &&
		!errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	<-ctx.Done()
	if err := client.Set(ctx, "late", 1, 0).Err(); err == nil || client.Exists(t.Context(), "late").Val() != 0 {
		t.Errorf("a command was sent after its context had ended: %v", err)
	}
}

func BenchmarkOneScriptFrom125Callers(b *testing.B) {
	client := openPipelined(b, servertest.StartReal(b, strategies.Redis).Addresses[0], new(strategies.Meter))
	script, keys := redis.NewScript("return redis.call('DECR', KEYS[1])"), []string{"stock"}
	var started atomic.Int64
	var running sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	for range 125 {
		running.Go(func() {
			for started.Add(1) <= int64(b.N) {
				if err := script.Run(b.Context(), client, keys).Err(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
}
