// Shop is a service with the classic deductStock endpoint: read the stock, work,
// write it back. docs/services.md runs it as two instances on one Redis.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"
)

// A lock returns the function that releases it.
type lock func(ctx context.Context) (release func(), err error)

// processMutex keeps out the requests of this instance, and no other's.
func processMutex() lock {
	var mu sync.Mutex
	return func(context.Context) (func(), error) {
		mu.Lock()
		return mu.Unlock, nil
	}
}

func redisLock(client *redis.Client, lease time.Duration) lock {
	locks, local := redislock.New(client), processMutex()
	return func(ctx context.Context) (func(), error) {
		// One request of each instance polls Redis, and the others queue behind it.
		leave, _ := local(ctx)
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		held, err := locks.Obtain(ctx, "shop:lock", lease, &redislock.Options{
			RetryStrategy: redislock.LinearBackoff(2 * time.Millisecond),
		})
		if err != nil {
			leave()
			return nil, err
		}
		return func() {
			defer leave()
			if err := held.Release(context.WithoutCancel(ctx)); err != nil {
				log.Print(err)
			}
		}, nil
	}
}

type shop struct {
	redis *redis.Client
	lock  lock
	work  time.Duration
}

func (s shop) deductStock(ctx context.Context, buyer string) (reply string, err error) {
	release, err := s.lock(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	stock, err := s.redis.Get(ctx, "shop:stock").Int()
	if err != nil {
		return "", fmt.Errorf("reading shop:stock (set it before the sale): %w", err)
	}
	if stock <= 0 {
		return "sold out", nil
	}
	time.Sleep(s.work)
	_, err = s.redis.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.Set(ctx, "shop:stock", stock-1, 0)
		tx.RPush(ctx, "shop:orders", buyer)
		return nil
	})
	return "order placed", err
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8081", "address to serve on")
	address := flag.String("redis", "127.0.0.1:6379", "Redis server with shop:stock and shop:orders")
	kind := flag.String("lock", "mutex", "mutex or redis")
	lease := flag.Duration("lease", 10*time.Second, "lease of the Redis lock")
	work := flag.Duration("work", time.Millisecond, "time between reading and writing the stock")
	flag.Parse()

	client := redis.NewClient(&redis.Options{Addr: *address, MaxRetries: -1})
	s := shop{
		redis: client,
		work:  *work,
		lock:  map[string]lock{"mutex": processMutex(), "redis": redisLock(client, *lease)}[*kind],
	}
	if s.lock == nil {
		log.Fatal("-lock is mutex or redis")
	}
	http.HandleFunc("POST /deductStock", func(w http.ResponseWriter, r *http.Request) {
		reply, err := s.deductStock(r.Context(), r.FormValue("buyer"))
		if err != nil {
			log.Print(err)
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprintln(w, reply)
	})
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/deductStock\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
