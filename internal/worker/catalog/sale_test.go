package catalog_test

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// A sale is one entry, opened as by a coordinator and two workers.
type sale struct {
	*testing.T
	addresses map[strategies.Server]string
	store     strategies.Server

	plan    wire.Plan
	count   catalog.Count
	workers []*catalog.Opening
}

func (s *sale) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sale) open(entry catalog.Entry, load wire.Sale) {
	s.Helper()
	load.Items = max(1, load.Items)
	load.Segments = max(1, load.Segments)
	load.Pool = max(1, load.Pool)
	load.Clients = 100
	load.Procs = 2
	load.TTL = time.Minute
	load.Retry = strategies.Retry{Min: time.Millisecond, Max: 10 * time.Millisecond}
	s.plan = wire.Plan{
		Sale:         load,
		Namespace:    "lockbench_" + strings.ToLower(rand.Text()),
		Stride:       2,
		StoreKind:    s.store,
		StoreAddress: s.addresses[s.store],
		LockKind:     entry.Needs,
		LockServers:  []string{s.addresses[entry.Needs]},
	}
	count, err := entry.OpenCount(s.Context(), s.plan)
	s.check(err)
	s.Cleanup(func() { count.Close(true) })
	s.count, s.workers = count, nil
	for range load.Procs {
		worker, err := entry.Connect(s.Context(), s.plan)
		s.check(err)
		s.Cleanup(worker.Close)
		s.workers = append(s.workers, worker)
	}
}

func (s *sale) attempt(buyer, item, person int) *workload.Attempt {
	order := workload.Order{ID: "buyer-" + strconv.Itoa(buyer), Item: item, Person: person, Lane: strconv.Itoa(buyer)}
	return &workload.Attempt{Order: order, Buyer: buyer, Key: s.plan.Env().Key(item), Wait: time.Minute}
}

func (s *sale) buy(ctx context.Context, a *workload.Attempt) workload.Outcome {
	outcome, err := s.workers[a.Buyer%len(s.workers)].Seller.Sell(ctx, a)
	if err != nil {
		s.Errorf("buyer %d: %s, %v", a.Buyer, outcome, err)
	}
	return outcome
}

// halt starts an attempt and stops it between its read and its write, until goOn.
func (s *sale) halt(a *workload.Attempt) (goOn func() (workload.Outcome, error)) {
	halted, resume, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(halted) })
	a.At = func(workload.Point) workload.Action {
		arrive()
		<-resume
		return workload.GoOn
	}
	var outcome workload.Outcome
	var err error
	go func() {
		outcome, err = s.workers[a.Buyer%len(s.workers)].Seller.Sell(context.Background(), a)
		arrive()
		close(done)
	}()
	<-halted
	return func() (workload.Outcome, error) {
		close(resume)
		<-done
		return outcome, err
	}
}

func (s *sale) told(got, want workload.Outcome) {
	s.Helper()
	if got != want {
		s.Errorf("told %s, want %s", got, want)
	}
}

func (s *sale) finishes(goOn func() (workload.Outcome, error), want workload.Outcome) {
	s.Helper()
	outcome, err := goOn()
	s.check(err)
	s.told(outcome, want)
}

// rush sends all attempts at once, and checks that the store has the orders of just
// those who were told sold.
func (s *sale) rush(attempts []*workload.Attempt) {
	s.Helper()
	sold, orders := make([]bool, len(attempts)), make([]workload.Order, len(attempts))
	var buyers sync.WaitGroup
	for i, a := range attempts {
		orders[i] = a.Order
		buyers.Go(func() {
			outcome := s.buy(s.Context(), a)
			sold[i] = outcome == workload.Sold
			if outcome >= workload.GaveUp {
				s.Errorf("buyer %d: %s", i, outcome)
			}
		})
	}
	buyers.Wait()
	s.drain()
	ending := audit.Ending{Unclear: orders}
	s.check(s.count.Read(s.Context(), &ending))
	if !slices.Equal(ending.Stored, sold) {
		s.Errorf("told sold: %v\nstored: %v", sold, ending.Stored)
	}
}

func (s *sale) drain() {
	s.Helper()
	for _, worker := range s.workers {
		if drainer, ok := worker.Inner.(workload.Drainer); ok {
			_, err := drainer.Drain(s.Context())
			s.check(err)
		}
	}
}

func (s *sale) holds(want ...workload.ItemCount) {
	s.Helper()
	var ending audit.Ending
	if err := s.count.Read(s.Context(), &ending); !slices.Equal(ending.Counts, want) ||
		err != nil && !errors.Is(err, workload.ErrDataLost) {
		s.Errorf("the store holds %+v, %v; want %+v", ending.Counts, err, want)
	}
}
