package sqlstore_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

type server struct {
	kind    strategies.Server
	dialect sqlconn.Dialect
	// hostile are defaults that a user's server may have, under which a careless
	// client reads old snapshots.
	hostile string
}

func TestSQLStores(t *testing.T) {
	for _, server := range []server{
		{strategies.MySQL, sqlconn.MySQL, "SET GLOBAL autocommit = 0"},
		{strategies.Postgres, sqlconn.Postgres,
			"ALTER ROLE lockbench SET default_transaction_isolation = 'repeatable read'"},
	} {
		t.Run(string(server.kind), func(t *testing.T) {
			t.Parallel()
			shop := shop{T: t, server: server, service: servertest.Start(t, server.kind)}
			shop.exec(server.hostile)
			for name, check := range checks {
				t.Run(name, func(t *testing.T) {
					shop.T = t
					check(&shop)
				})
			}
		})
	}
}

var checks = map[string]func(*shop){
	"the wait for a row covers every holder ahead":        theWaitCoversEveryHolderAhead,
	"the server's own lock timeout does not end the wait": theServersOwnLockTimeoutDoesNotEndTheWait,
	"the wait does not limit the write":                   theWaitDoesNotLimitTheWrite,
	"unguarded writes oversell and duplicate": func(s *shop) {
		store := s.fill(2, 1, 1)
		order := workload.Order{ID: "it's the same ? \\", Item: 1, Person: 7}
		for range 3 {
			s.read(store, order, workload.Reading{Stock: 1})
		}
		for range 3 {
			s.is(store.Write(s.Context(), order, 0), nil)
		}
		s.read(store, order, workload.Reading{HasOrder: true})
		s.read(store, workload.Order{Item: 1, Person: 8}, workload.Reading{})
		s.holds(workload.ItemCount{Stock: 1}, workload.ItemCount{Orders: 3, Duplicates: 2})
	},
	"a read sees the last holder's write, not an older snapshot": func(s *shop) {
		first, second := s.fill(1, 100, 1), s.open(1)
		for stock := int64(100); stock > 96; stock-- {
			s.read(first, workload.Order{}, workload.Reading{Stock: stock})
			s.read(second, workload.Order{}, workload.Reading{Stock: stock})
			s.is(second.Write(s.Context(), workload.Order{}, stock-1), nil)
			first, second = second, first
		}
		s.holds(workload.ItemCount{Stock: 96, Orders: 4})
	},
	"a fence is checked on the read and on the write, for each item": func(s *shop) {
		store := s.fill(2, 5, 1)
		stale, fresh := workload.Order{Fenced: true}, workload.Order{Fenced: true, Fence: strategies.MaxFence}
		s.read(store, stale, workload.Reading{Stock: 5})
		s.read(store, fresh, workload.Reading{Stock: 5})
		s.is(store.Write(s.Context(), stale, 4), workload.ErrFenceRefused)
		for _, order := range []workload.Order{stale, fresh} {
			_, err := store.Read(s.Context(), order)
			s.is(err, workload.ErrFenceRefused)
		}
		s.is(store.Write(s.Context(), fresh, 4), nil)
		fresh.Item, stale.Item = 1, 1
		s.is(store.Write(s.Context(), fresh, 4), workload.ErrFenceRefused)
		s.read(store, stale, workload.Reading{Stock: 5})
		s.holds(workload.ItemCount{Stock: 4, Orders: 1}, workload.ItemCount{Stock: 5})
	},
	"atomic sales stop at the stock": func(s *shop) {
		store := s.fill(1, 10, 8)
		s.race(store, 40, func(int) int { return 0 }, map[workload.Outcome]int{workload.Sold: 10, workload.SoldOut: 30})
		s.holds(workload.ItemCount{Orders: 10})
	},
	"atomic sales give one unit to a person who clicks many times at once": func(s *shop) {
		store := s.fill(1, 5, 8)
		s.race(store, 40, func(i int) int { return 1 + i/8 },
			map[workload.Outcome]int{workload.Sold: 5, workload.Limit: 35})
		s.holds(workload.ItemCount{Orders: 5})
	},
	"an optimistic sale loses to any write in between": func(s *shop) {
		store := s.fill(1, 2, 2)
		_, err := store.TakeIfUnchanged(s.Context(), workload.Order{}, func(seen workload.Reading) {
			s.is(store.Write(s.Context(), workload.Order{}, seen.Stock), nil)
		})
		s.is(err, workload.ErrConflict)
		for i, want := range []workload.Outcome{workload.Sold, workload.Limit, workload.Sold, workload.Limit,
			workload.SoldOut} {
			worked := false
			got, err := store.TakeIfUnchanged(s.Context(), workload.Order{Person: 1 + i/2},
				func(workload.Reading) { worked = true })
			if got != want || err != nil || worked != (want == workload.Sold) {
				s.Errorf("attempt %d: %v, %v, worked: %v; want %v", i, got, err, worked, want)
			}
		}
		s.holds(workload.ItemCount{Orders: 3})
	},
	"a delivery stores each order once, and none beyond the stock": func(s *shop) {
		s.fill(2, 3, 1)
		s.config.UniqueOrders = true
		store := s.open(1).(*sqlstore.Shop)
		s.is(store.Fill(s.Context()), nil)
		orders := []workload.Order{{ID: "a"}, {ID: "b"}, {ID: "other", Item: 1}, {ID: "c"}, {ID: "d"}}
		for i, batch := range [][]workload.Order{orders[:2], orders, orders} {
			if added, err := store.Deliver(s.Context(), batch); added != []int64{2, 2, 0}[i] || err != nil {
				s.Errorf("delivery %d added %d: %v", i, added, err)
			}
		}
		s.holds(workload.ItemCount{Orders: 3}, workload.ItemCount{Stock: 2, Orders: 1})
	},
	"many items keep a huge stock exactly, and every statement is metered": func(s *shop) {
		const items, stock = 10_001, 1 << 50
		store := s.fill(items, stock, 1)
		s.read(store, workload.Order{Item: items - 1}, workload.Reading{Stock: stock})
		s.is(store.Write(s.Context(), workload.Order{Item: items - 1}, stock-1), nil)
		counts, err := s.ledger.Count(s.Context())
		s.is(err, nil)
		if len(counts) != items || counts[0].Stock != stock ||
			counts[items-1] != (workload.ItemCount{Stock: stock - 1, Orders: 1}) {
			s.Errorf("%d items, from %+v to %+v", len(counts), counts[0], counts[len(counts)-1])
		}
		if sent, _ := s.config.Meter.Totals(); sent != 5 {
			s.Errorf("a read and a transaction of two statements were metered as %d", sent)
		}
	},
	"missing stock is an error, not a sell-out": func(s *shop) {
		store := s.fill(2, 1, 1)
		s.exec("DELETE FROM " + s.config.Namespace + "_stock WHERE item = 0")
		_, readErr := store.Read(s.Context(), workload.Order{})
		_, countErr := s.ledger.Count(s.Context())
		writeErr := store.Write(s.Context(), workload.Order{}, 0)
		s.is(writeErr, workload.ErrNotWritten)
		for _, err := range []error{readErr, countErr, writeErr} {
			if !strings.Contains(fmt.Sprint(err), "missing") {
				s.Errorf("got %v", err)
			}
		}
	},
	"lost orders, a lost row and a lost table are each counted as missing": func(s *shop) {
		store := s.fill(3, 2, 1)
		s.is(store.Write(s.Context(), workload.Order{Item: 1}, 1), nil)
		s.exec("DELETE FROM " + s.config.Namespace + "_orders")
		s.exec("DELETE FROM " + s.config.Namespace + "_stock WHERE item = 2")
		s.holds(workload.ItemCount{Stock: 2}, workload.ItemCount{Stock: 1, Missing: true},
			workload.ItemCount{Missing: true})
		s.exec("DROP TABLE " + s.config.Namespace + "_orders")
		s.holds(slices.Repeat([]workload.ItemCount{{Missing: true}}, 3)...)
	},
	"an order is found by its id and its item": func(s *shop) {
		s.is(s.fill(2, 2, 1).Write(s.Context(), workload.Order{ID: "a", Item: 1}, 1), nil)
		found, err := s.ledger.(workload.Finder).Find(s.Context(),
			[]workload.Order{{ID: "a"}, {ID: "a", Item: 1}, {ID: "A", Item: 1}})
		if !slices.Equal(found, []bool{false, true, false}) || err != nil {
			s.Errorf("found %v, %v", found, err)
		}
	},
	"a count whose connection breaks is taken again": func(s *shop) {
		s.fill(1, 3, 1)
		s.cutAfter("COALESCE")
		ledger, err := sqlstore.Open(s.Context(), s.kind, s.config)
		s.is(err, nil)
		defer func() { _ = ledger.Close() }()
		s.ledger = ledger
		s.holds(workload.ItemCount{Stock: 3})
	},
	"segments share out the stock, and share the orders": func(s *shop) {
		s.fill(2, 5, 1)
		s.config.Segments = 2
		ledger, err := sqlstore.Open(s.Context(), s.kind, s.config)
		s.is(err, nil)
		defer func() { _ = ledger.Close() }()
		s.ledger = ledger
		s.is(ledger.Fill(s.Context()), nil)
		store := s.open(1)
		s.is(store.Write(s.Context(), workload.Order{Item: 1, Person: 7}, 2), nil)
		s.read(store, workload.Order{Item: 1, Segment: 1, Person: 7}, workload.Reading{Stock: 2, HasOrder: true})
		s.is(store.Write(s.Context(), workload.Order{Item: 1, Segment: 1, Person: 7}, 1), nil)
		s.holds(workload.ItemCount{Stock: 5}, workload.ItemCount{Stock: 3, Orders: 2, Duplicates: 1})
	},
	"an order that cannot be added undoes its change of stock": func(s *shop) {
		store := s.fill(1, 3, 1)
		s.exec("DROP TABLE " + s.config.Namespace + "_orders")
		s.is(store.Write(s.Context(), workload.Order{}, 2), workload.ErrNotWritten)
		s.read(store, workload.Order{}, workload.Reading{Stock: 3})
	},
	"a write cut off before its commit is surely not written": func(s *shop) {
		s.fill(1, 3, 1)
		s.cutAfter("INSERT")
		s.is(s.open(2).Write(s.Context(), workload.Order{}, 2), workload.ErrNotWritten)
		s.holds(workload.ItemCount{Stock: 3})
	},
	"a commit without a reply is unknown, and is not sent again": func(s *shop) {
		s.fill(1, 3, 1)
		s.cutAfter("COMMIT")
		outcome, err := s.open(2).Take(s.Context(), workload.Order{})
		if outcome != workload.Unknown || err == nil || errors.Is(err, workload.ErrNotWritten) {
			s.Errorf("got %v, %v", outcome, err)
		}
		s.holds(workload.ItemCount{Stock: 2, Orders: 1})
	},
	"filling again starts afresh, and removing leaves no table": func(s *shop) {
		s.is(s.fill(1, 3, 1).Write(s.Context(), workload.Order{}, 2), nil)
		s.is(s.ledger.Fill(s.Context()), nil)
		s.holds(workload.ItemCount{Stock: 3})
		s.is(s.ledger.Remove(s.Context()), nil)
		for _, table := range []string{"_stock", "_orders"} {
			s.exec("CREATE TABLE " + s.config.Namespace + table + " (free INT)")
		}
	},
}

type shop struct {
	*testing.T
	server
	service *servers.Service
	config  workload.StoreConfig
	ledger  workload.Ledger
}

func (s *shop) is(got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("got the error %v, want %v", got, want)
	}
}

func (s *shop) exec(statement string) {
	s.Helper()
	pool, err := s.dialect.Open(s.Context(), sqlconn.Config{Address: s.service.Addresses[0]})
	s.is(err, nil)
	defer func() { _ = pool.Close() }()
	s.is(pool.With(s.Context(), func(session *sqlconn.Session) error {
		_, err := session.Exec(s.Context(), statement)
		return err
	}), nil)
}

func (s *shop) fill(items int, stock int64, connections int) workload.Store {
	s.Helper()
	s.config = workload.StoreConfig{
		Address: s.service.Addresses[0], Namespace: "lockbench_" + strings.ToLower(rand.Text()),
		Items: items, Stock: stock,
	}
	ledger, err := sqlstore.Open(s.Context(), s.kind, s.config)
	s.config.Meter = new(strategies.Meter)
	s.is(err, nil)
	s.Cleanup(func() { _ = ledger.Close() })
	s.ledger = ledger
	s.is(ledger.Fill(s.Context()), nil)
	return s.open(connections)
}

func (s *shop) open(connections int) workload.Store {
	s.Helper()
	s.config.Connections = connections
	store, err := sqlstore.Open(s.Context(), s.kind, s.config)
	s.is(err, nil)
	s.Cleanup(func() { _ = store.Close() })
	return store
}

func (s *shop) read(store workload.Store, order workload.Order, want workload.Reading) {
	s.Helper()
	if got, err := store.Read(s.Context(), order); got != want || err != nil {
		s.Fatalf("read %+v, %v; want %+v", got, err, want)
	}
}

func (s *shop) holds(want ...workload.ItemCount) {
	s.Helper()
	var wantErr error
	if slices.ContainsFunc(want, func(count workload.ItemCount) bool { return count.Missing }) {
		wantErr = workload.ErrDataLost
	}
	if got, err := s.ledger.Count(s.Context()); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
		s.Fatalf("the store holds %+v, %v; want %+v", got, err, want)
	}
}

func (s *shop) race(store workload.Store, attempts int, person func(int) int, want map[workload.Outcome]int) {
	s.Helper()
	got := map[workload.Outcome]int{}
	var mu sync.Mutex
	var buyers sync.WaitGroup
	for i := range attempts {
		buyers.Go(func() {
			outcome, err := store.Take(s.Context(), workload.Order{ID: fmt.Sprint(i), Person: person(i)})
			if err != nil {
				s.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			got[outcome]++
		})
	}
	buyers.Wait()
	if !maps.Equal(got, want) {
		s.Errorf("got the outcomes %v, want %v", got, want)
	}
}
