package redisstore_test

import (
	"errors"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/redisstore"
)

type shop struct {
	workload.Store
	t      *testing.T
	ledger workload.Ledger
	link   *proxy.Proxy
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// open gives a store of ten units, behind a proxy.
func open(t *testing.T) shop {
	server := servertest.Start(t, strategies.Redis)
	config := workload.StoreConfig{
		Address:     server.Addresses[0],
		Namespace:   "lockbench_t",
		Items:       1,
		Stock:       10,
		Connections: 2,
	}
	s := shop{t: t, ledger: must(redisstore.OpenLedger(t.Context(), config))}
	links := proxy.Set{Options: proxy.Options{Protocol: strategies.Redis}}
	config.Address = must(server.Reroute(links.Via))[0]
	s.Store, s.link = must(redisstore.Open(t.Context(), config)), links.Proxies[0]
	t.Cleanup(func() {
		_ = errors.Join(s.Close(), s.ledger.Close())
		links.Close()
	})
	if err := s.ledger.Fill(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s shop) expect(want workload.ItemCount) {
	s.t.Helper()
	if got := must(s.ledger.Count(s.t.Context()))[0]; got != want {
		s.t.Errorf("the store holds %+v, want %+v", got, want)
	}
}

func TestTheFenceGuardsTheReadAsWellAsTheWrite(t *testing.T) {
	s, ctx := open(t), t.Context()
	a, b := workload.Order{
		Fenced: true,
		Fence:  strategies.MaxFence - 1,
	}, workload.Order{
		Fenced: true,
		Fence:  strategies.MaxFence,
	}
	must(s.Read(ctx, a))
	must(s.Read(ctx, b))
	if err := s.Write(ctx, a, 9); !errors.Is(err, workload.ErrFenceRefused) {
		t.Errorf("a write after a newer read: %v", err)
	}
	for _, order := range []workload.Order{a, b} {
		if _, err := s.Read(ctx, order); !errors.Is(err, workload.ErrFenceRefused) {
			t.Errorf("a second read with fence %d: %v", order.Fence, err)
		}
	}
	if err := s.Write(ctx, b, 9); err != nil {
		t.Error(err)
	}
	s.expect(workload.ItemCount{Stock: 9, Orders: 1})
}

func TestTheWriteChecksNothingAndTakeChecksEverything(t *testing.T) {
	s, ctx, order := open(t), t.Context(), workload.Order{Person: 7}
	for range 2 {
		if err := s.Write(ctx, order, 1); err != nil {
			t.Fatal(err)
		}
	}
	if reading := must(s.Read(ctx, order)); !reading.HasOrder {
		t.Errorf("read %+v", reading)
	}
	for i, want := range []workload.Outcome{workload.Limit, workload.Sold, workload.SoldOut} {
		if got := must(s.Take(ctx, workload.Order{Person: 7 + i})); got != want {
			t.Errorf("person %d was told %s, want %s", 7+i, got, want)
		}
	}
	s.expect(workload.ItemCount{Stock: 0, Orders: 3, Duplicates: 1})
}

func TestAnOptimisticWriteLosesToOneInBetween(t *testing.T) {
	s := open(t)
	_, err := s.TakeIfUnchanged(t.Context(), workload.Order{},
		func(workload.Reading) { must(s.Take(t.Context(), workload.Order{})) })
	if !errors.Is(err, workload.ErrConflict) {
		t.Errorf("got %v", err)
	}
	s.expect(workload.ItemCount{Stock: 9, Orders: 1})
}

func TestASaleWhoseReplyIsLostIsUnknownAndIsNotMadeTwice(t *testing.T) {
	s := open(t)
	proxy.Arm([]*proxy.Proxy{s.link}, proxy.Aim{AtReply: true}).Drop()
	outcome, err := workload.AfterWrite(s.Take(t.Context(), workload.Order{}))
	if outcome != workload.Unknown || err == nil {
		t.Errorf("got %s, %v", outcome, err)
	}
	s.expect(workload.ItemCount{Stock: 9, Orders: 1})
}

func TestMissingStockIsAnErrorAndNotSoldOut(t *testing.T) {
	s, ctx := open(t), t.Context()
	if err := s.ledger.Remove(ctx); err != nil {
		t.Fatal(err)
	}
	_, readErr := s.Read(ctx, workload.Order{})
	_, takeErr := s.Take(ctx, workload.Order{})
	_, countErr := s.ledger.Count(ctx)
	if readErr == nil || !errors.Is(takeErr, workload.ErrNotWritten) || countErr == nil {
		t.Errorf("read: %v; take: %v; count: %v", readErr, takeErr, countErr)
	}
}
