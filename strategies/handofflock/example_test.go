package handofflock_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/handofflock"
)

func Example() {
	ctx := context.Background()
	server, err := miniredis.Run() // stands in for your Redis
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), ContextTimeoutEnabled: true})
	defer client.Close()

	locker, err := handofflock.New(ctx, client, handofflock.Options{Lease: 30 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer locker.Close()

	stock, highestFence := 100, int64(0)
	buy := func() error {
		hold, err := locker.Acquire(ctx, strategies.Request{Key: "lock:item:42", Wait: time.Minute})
		if err != nil {
			return err
		}
		// A real store makes this check itself, atomically with each read and write.
		if hold.Fence() > highestFence {
			highestFence = hold.Fence()
			stock--
		}
		return hold.Release()
	}

	var buyers sync.WaitGroup
	for range 30 {
		buyers.Go(func() {
			if err := buy(); err != nil {
				log.Print(err)
			}
		})
	}
	buyers.Wait()
	fmt.Println(stock, "left")
	// Output: 70 left
}
