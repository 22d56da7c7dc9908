package handofflock

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/redisstore"
)

const (
	soakPlanVariable = "LOCKBENCH_SOAK_SHOP"
	allServed        = "all served"
	soakLease        = 400 * time.Millisecond
	// Patient buyers never give up, so one that is stuck misses the roll call.
	patientBuyers = 8
	hastyBuyers   = 4
)

type soakPlan struct {
	Lock  string
	Store workload.StoreConfig
	Seed  uint64
}

func TestMain(m *testing.M) {
	if text := os.Getenv(soakPlanVariable); text != "" {
		if err := runShop(text); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// runShop sells until its input closes, and takes each line as a roll call.
func runShop(planText string) error {
	var plan soakPlan
	if err := json.Unmarshal([]byte(planText), &plan); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	env := strategies.Env{
		Servers:    []string{plan.Lock},
		Namespace:  plan.Store.Namespace,
		Items:      plan.Store.Items,
		TTL:        soakLease,
		Pool:       4,
		Contenders: 4,
	}
	locker, err := open(ctx, env)
	for tries := 1; err != nil && tries < 10; tries++ { // a fault may strike the handshake
		locker, err = open(ctx, env)
	}
	if err != nil {
		return err
	}
	store, err := redisstore.Open(ctx, plan.Store)
	if err != nil {
		return err
	}

	var buyers sync.WaitGroup
	sales := make([]atomic.Int64, patientBuyers+hastyBuyers)
	for i := range sales {
		b := soakBuyer{locker, store, env, rand.New(rand.NewPCG(plan.Seed, uint64(i))), i < patientBuyers}
		buyers.Go(func() {
			for ctx.Err() == nil {
				if b.buy(ctx) {
					sales[i].Add(1)
				}
			}
		})
	}
	for calls := bufio.NewScanner(os.Stdin); calls.Scan(); fmt.Println(allServed) {
		for i := range patientBuyers {
			for before := sales[i].Load(); sales[i].Load() == before; {
				time.Sleep(time.Millisecond)
			}
		}
	}
	stop()
	buyers.Wait()
	return errors.Join(locker.(benchLocker).Close(), store.Close())
}

type soakBuyer struct {
	locker  strategies.Locker
	store   workload.Store
	env     strategies.Env
	random  *rand.Rand
	patient bool
}

func (b soakBuyer) buy(ctx context.Context) (sold bool) {
	order := workload.Order{Item: b.random.IntN(b.env.Items), Fenced: true}
	req, waiting := strategies.Request{Key: b.env.Key(order.Item), Wait: time.Hour}, ctx
	if !b.patient {
		time.Sleep(time.Duration(b.random.IntN(10)) * time.Millisecond)
		req.Wait = time.Duration(b.random.IntN(3)) * 5 * time.Millisecond
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(b.random.IntN(10_000))*time.Microsecond)
		defer cancel()
	}
	hold, err := b.locker.Acquire(waiting, req)
	if err != nil {
		if b.patient && ctx.Err() == nil {
			log.Fatal("a patient buyer was turned away: ", err)
		}
		return false
	}
	order.Fence, ctx = hold.Fence, context.WithoutCancel(ctx)
	reading, err := b.store.Read(ctx, order)
	if err == nil {
		clock.Work(time.Millisecond)
		err = b.store.Write(ctx, order, reading.Stock-1)
	}
	// The store's check would hide a lock that admits two at once, or reuses a token.
	if released := hold.Release(ctx); errors.Is(err, workload.ErrFenceRefused) &&
		!errors.Is(released, strategies.ErrNotHeld) {
		log.Fatalf("token %d was refused within its lease; its release returned %v", hold.Fence, released)
	}
	return err == nil
}
