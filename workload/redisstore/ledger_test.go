package redisstore_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/redisstore"
)

// sales has every way in which the store makes an order.
var sales = map[string]func(shop, workload.Order) error{
	"write": func(s shop, order workload.Order) error { return s.Write(s.t.Context(), order, 9) },
	"take":  func(s shop, order workload.Order) error { return second(s.Take(s.t.Context(), order)) },
	"decrement": func(s shop, order workload.Order) error {
		return second(s.Store.(workload.Decrementer).Decrement(s.t.Context(), order))
	},
	"optimistic": func(s shop, order workload.Order) error {
		return second(s.TakeIfUnchanged(s.t.Context(), order, func(workload.Reading) {}))
	},
}

func second(_ workload.Outcome, err error) error { return err }

// openOn gives a store of two items with ten units each, and a client beside it.
func openOn(t *testing.T, server *servers.Service, segments int) (shop, redis.UniversalClient) {
	config := workload.StoreConfig{
		Address:   server.Addresses[0],
		Namespace: "lockbench_t",
		Items:     2,
		Stock:     10,
		Segments:  segments,
	}
	s := shop{
		t:      t,
		ledger: must(redisstore.OpenLedger(t.Context(), config)),
		Store:  must(redisstore.Open(t.Context(), config)),
	}
	admin := must(redisconn.Open(t.Context(), redisconn.Config{Address: config.Address}))
	t.Cleanup(func() { _ = errors.Join(s.Close(), s.ledger.Close(), admin.Close()) })
	s.fill()
	return s, admin
}

func (s shop) fill() {
	s.t.Helper()
	if err := s.ledger.Fill(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
}

func (s shop) find(orders ...workload.Order) []bool {
	return must(s.ledger.(workload.Finder).Find(s.t.Context(), orders))
}

func TestEverySaleRecordsTheLastOrderOfItsLane(t *testing.T) {
	for _, server := range []*servers.Service{servertest.Start(t, strategies.Redis),
		servertest.StartEmbedded(t, strategies.Redis)} {
		s, _ := openOn(t, server, 1)
		for name, sell := range sales {
			s.fill()
			made := workload.Order{ID: name, Lane: "7", Person: 7}
			if err := sell(s, made); err != nil {
				t.Fatal(err)
			}
			found := s.find(workload.Order{ID: name}, workload.Order{ID: "next"}, workload.Order{ID: name, Item: 1})
			if !slices.Equal(found, []bool{true, false, false}) {
				t.Errorf("%s: found %v", name, found)
			}
			s.expect(workload.ItemCount{Stock: 9, Orders: 1})
		}
	}
}

func TestALostKeyIsMissingWhateverIsSoldAfterwards(t *testing.T) {
	s, admin := openOn(t, servertest.Start(t, strategies.Redis), 1)
	for name, sell := range sales {
		for _, key := range []string{"stock", "orders"} {
			s.fill()
			must(admin.Del(t.Context(), "lockbench_t:{0}:"+key).Result())
			if err := sell(s, workload.Order{}); key == "stock" && !errors.Is(err, workload.ErrNotWritten) {
				t.Errorf("%s without stock: %v", name, err)
			}
			counts, err := s.ledger.Count(t.Context())
			if !errors.Is(err, workload.ErrDataLost) || !counts[0].Missing ||
				counts[1] != (workload.ItemCount{Stock: 10}) {
				t.Errorf("%s without %s: %+v, %v", name, key, counts, err)
			}
		}
	}
}

func TestASaleWithAForbiddenCommandWritesAllOrNothing(t *testing.T) {
	s, admin := openOn(t, servertest.StartReal(t, strategies.Redis), 1)
	user := must(admin.Do(t.Context(), "ACL", "WHOAMI").Text())
	for name, sell := range sales {
		for _, command := range []string{"hincrby", "hset", "set", "decr"} {
			s.fill()
			order := workload.Order{ID: "a", Lane: "0", Person: 1}
			must(admin.Do(t.Context(), "ACL", "SETUSER", user, "-"+command).Result())
			err := sell(s, order)
			must(admin.Do(t.Context(), "ACL", "SETUSER", user, "+"+command).Result())
			want := workload.ItemCount{Stock: 9, Orders: 1}
			if err != nil {
				want = workload.ItemCount{Stock: 10}
			}
			got := must(s.ledger.Count(t.Context()))[0]
			if got != want || s.find(order)[0] != (err == nil) ||
				errors.Is(err, workload.ErrNotWritten) != (err != nil) ||
				err == nil && strings.HasPrefix(command, "h") {
				t.Errorf("%s without %s: %v, and the store holds %+v", name, command, err, got)
			}
		}
	}
}

func TestTheCountOutlastsBrokenConnectionsAndForgottenScripts(t *testing.T) {
	s, admin := openOn(t, servertest.StartReal(t, strategies.Redis), 1)
	must(admin.ScriptFlush(t.Context()).Result())
	s.expect(workload.ItemCount{Stock: 10})
	must(admin.ClientKillByFilter(t.Context(), "TYPE", "normal").Result())
	s.expect(workload.ItemCount{Stock: 10})
}

func TestSegmentsShareOutTheStockAndShareTheOrders(t *testing.T) {
	s, _ := openOn(t, servertest.Start(t, strategies.Redis), 3)
	for segment, stock := range []int64{4, 3, 3} {
		order := workload.Order{Segment: segment, Person: 7, Fenced: true, Fence: int64(9 - segment)}
		if got, want := must(
			s.Read(t.Context(), order)), (workload.Reading{Stock: stock, HasOrder: segment > 0}); got != want {
			t.Errorf("segment %d: read %+v, want %+v", segment, got, want)
		}
		if err := s.Write(t.Context(), order, stock-1); err != nil {
			t.Error(err)
		}
	}
	s.expect(workload.ItemCount{Stock: 7, Orders: 3, Duplicates: 2})
}
