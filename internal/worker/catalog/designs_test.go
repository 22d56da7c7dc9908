package catalog_test

import (
	"context"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/handofflock"
	"github.com/lockbench/lockbench/strategies/mysqllock"
	"github.com/lockbench/lockbench/strategies/redislock"
	"github.com/lockbench/lockbench/workload"
)

func TestDesigns(t *testing.T) {
	redisServer := servertest.StartReal(t, strategies.Redis)
	// The checks mostly wait, for a server to start or a commit, so many run at once, however few the cores.
	var stores sync.WaitGroup
	defer stores.Wait()
	for _, store := range []strategies.Server{strategies.Redis, strategies.MySQL, strategies.Postgres} {
		stores.Go(func() {
			t.Run(string(store), func(t *testing.T) { checkDesigns(t, store, redisServer.Addresses[0]) })
		})
	}
}

func checkDesigns(t *testing.T, store strategies.Server, redisAddress string) {
	addresses := map[strategies.Server]string{strategies.Redis: redisAddress}
	checks := maps.Clone(onAnyStore)
	if store != strategies.Redis {
		addresses[store] = servertest.Start(t, store).Addresses[0]
		maps.Copy(checks, onSQL)
	}
	var running errgroup.Group
	running.SetLimit(4) // within the server's connections
	for name, check := range checks {
		running.Go(func() error {
			t.Run(name, func(t *testing.T) { check(&sale{T: t, addresses: addresses, store: store}) })
			return nil
		})
	}
	_ = running.Wait()
}

// sellsExactly has twelve people want each of two items of seven units.
func sellsExactly(entry catalog.Entry, segments int) func(*sale) {
	return func(s *sale) {
		for _, clicks := range []int{1, 4} {
			load := wire.Sale{Items: 2, Stock: 7, Segments: segments, Pool: 3}
			if clicks == 1 {
				load.Precheck = wire.PrecheckStore
			}
			s.open(entry, load)
			var attempts []*workload.Attempt
			for buyer := range 24 * clicks {
				attempts = append(attempts, s.attempt(buyer, buyer/clicks/12, (buyer/clicks+1)*min(1, clicks-1)))
			}
			s.rush(attempts)
			s.holds(workload.ItemCount{Orders: 7}, workload.ItemCount{Orders: 7})
		}
	}
}

var handoff = catalog.Lock(handofflock.Strategy())

var onAnyStore = map[string]func(*sale){
	"per-buyer sells exactly":                 sellsExactly(catalog.PerBuyer(), 1),
	"a fenced lock in segments sells exactly": sellsExactly(handoff, 3),
	"per-buyer keeps out the same person and nobody else": func(s *sale) {
		s.open(catalog.PerBuyer(), wire.Sale{Stock: 1})
		goOn := s.halt(s.attempt(0, 0, 1))
		second := s.attempt(1, 0, 1)
		second.Wait = 0
		s.told(s.buy(s.Context(), second), workload.GaveUp)
		s.told(s.buy(s.Context(), s.attempt(3, 0, 2)), workload.Sold)
		s.finishes(goOn, workload.SoldOut)
		s.holds(workload.ItemCount{Orders: 1})
	},
	"a buyer waits for the last segment that has stock": func(s *sale) {
		s.open(catalog.Lock(redislock.Lua()), wire.Sale{Stock: 3, Segments: 2, Precheck: wire.PrecheckStore})
		goOn := s.halt(s.attempt(0, 0, 2))
		s.told(s.buy(s.Context(), s.attempt(1, 0, 1)), workload.Sold)
		late := s.attempt(3, 0, 3)
		late.Wait = 0
		s.told(s.buy(s.Context(), late), workload.GaveUp)
		s.finishes(goOn, workload.Sold)
		late.Wait = time.Minute
		s.told(s.buy(s.Context(), late), workload.Sold)
		s.told(s.buy(s.Context(), s.attempt(5, 0, 3)), workload.SoldOut)
		s.holds(workload.ItemCount{Orders: 3})
	},
	"a fault's buyers meet at one segment": func(s *sale) {
		s.open(catalog.Lock(redislock.Lua()), wire.Sale{Stock: 8, Segments: 8})
		victim, rival := s.attempt(0, 0, 1), s.attempt(1, 0, 2)
		victim.Scripted, rival.Scripted, rival.Wait = true, true, 0
		goOn := s.halt(victim)
		s.told(s.buy(s.Context(), rival), workload.GaveUp)
		s.finishes(goOn, workload.Sold)
	},
	"the wait for a connection ends with --wait, and with the sale": func(s *sale) {
		s.open(catalog.Optimistic(), wire.Sale{Stock: 5})
		goOn := s.halt(s.attempt(0, 0, 0))
		s.givesUp(2)
		s.finishes(goOn, workload.Sold)
		s.holds(workload.ItemCount{Stock: 4, Orders: 1})
	},
}

// givesUp has a buyer who cannot be served wait briefly, and then until the sale ends.
func (s *sale) givesUp(buyer int) {
	s.Helper()
	impatient := s.attempt(buyer, 0, 0)
	impatient.Wait = 10 * time.Millisecond
	s.told(s.buy(s.Context(), impatient), workload.GaveUp)
	ending, cancel := context.WithTimeout(s.Context(), 10*time.Millisecond)
	defer cancel()
	s.told(s.buy(ending, s.attempt(buyer, 0, 0)), workload.GaveUp)
}

func (s *sale) session() *sqlconn.Session {
	s.Helper()
	dialect := map[strategies.Server]sqlconn.Dialect{strategies.MySQL: sqlconn.MySQL,
		strategies.Postgres: sqlconn.Postgres}[s.store]
	pool, err := dialect.Open(s.Context(), sqlconn.Config{Address: s.plan.StoreAddress})
	s.check(err)
	session, err := pool.Take(s.Context())
	s.check(err)
	s.Cleanup(func() {
		session.Return()
		_ = pool.Close()
	})
	return session
}

// lockRows keeps all rows of one of the sale's tables locked, until it rolls back.
func (s *sale) lockRows(table string) (rollBack func()) {
	s.Helper()
	session := s.session()
	exec := func(statement string) {
		_, err := session.Exec(s.Context(), statement)
		s.check(err)
	}
	exec("BEGIN")
	exec("DELETE FROM " + s.plan.Namespace + "_" + table)
	return func() { exec("ROLLBACK") }
}

// blocksTheOnlyConnection starts a write that waits for the stock's row.
func blocksTheOnlyConnection(entry catalog.Entry) func(*sale) {
	return func(s *sale) {
		s.open(entry, wire.Sale{Stock: 5})
		rollBack := s.lockRows("stock")
		first := make(chan workload.Outcome)
		go func() { first <- s.buy(s.Context(), s.attempt(0, 0, 0)) }()
		s.until(func() bool {
			sent, _ := s.workers[0].StoreMeter.Totals()
			return sent > 0
		})
		s.givesUp(2)
		rollBack()
		s.told(<-first, workload.Sold)
		s.told(s.buy(s.Context(), s.attempt(4, 0, 0)), workload.Sold)
		s.holds(workload.ItemCount{Stock: 3, Orders: 2})
	}
}

func (s *sale) until(happened func() bool) {
	s.Helper()
	for start := time.Now(); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			s.Fatal("still waiting")
		}
	}
}

var onSQL = map[string]func(*sale){
	"for-update sells exactly":             sellsExactly(catalog.ForUpdate(), 1),
	"for-update in segments sells exactly": sellsExactly(catalog.ForUpdate(), 3),
	"skip-locked sells exactly":            sellsExactly(catalog.SkipLocked(), 1),
	"queue sells exactly":                  sellsExactly(catalog.Queue(), 1),
	"batched sells exactly":                sellsExactly(catalog.Batched(), 1),
	"a lock with a row for each item gets one for each segment": func(s *sale) {
		if s.store == strategies.MySQL {
			sellsExactly(catalog.Lock(mysqllock.Row()), 3)(s)
		}
	},
	"atomic gives up":  blocksTheOnlyConnection(catalog.Atomic()),
	"batched gives up": blocksTheOnlyConnection(catalog.Batched()),
	"for-update gives up on the row": func(s *sale) {
		s.open(catalog.ForUpdate(), wire.Sale{Stock: 5})
		goOn := s.halt(s.attempt(0, 0, 0))
		once := s.attempt(1, 0, 0)
		once.Wait = 0
		s.told(s.buy(s.Context(), once), workload.GaveUp)
		s.givesUp(1)
		s.finishes(goOn, workload.Sold)
		s.told(s.buy(s.Context(), s.attempt(1, 0, 0)), workload.Sold)
		s.holds(workload.ItemCount{Stock: 3, Orders: 2})
	},
	"skip-locked is not sold out while a unit can come back": func(s *sale) {
		s.open(catalog.SkipLocked(), wire.Sale{Stock: 2, Precheck: wire.PrecheckStore})
		rollBack := s.lockRows("units WHERE item = 0 AND unit = 0")
		s.told(s.buy(s.Context(), s.attempt(0, 0, 0)), workload.Sold)
		s.givesUp(2)
		rollBack()
		s.told(s.buy(s.Context(), s.attempt(2, 0, 0)), workload.Sold)
		s.told(s.buy(s.Context(), s.attempt(4, 0, 0)), workload.SoldOut)
		s.holds(workload.ItemCount{Orders: 2})
	},
	"what a dead consumer had taken is stored once, whether or not it had committed": func(s *sale) {
		s.open(catalog.Queue(), wire.Sale{Stock: 5})
		s.drain() // these consumers end
		for buyer := range 3 {
			s.told(s.buy(s.Context(), s.attempt(buyer, 0, 0)), workload.Sold)
		}
		client, stream := s.redis(), s.plan.Namespace+":{queue}:stream"
		dead := &redis.XReadGroupArgs{Group: "orders", Consumer: "dead", Streams: []string{stream, ">"}, Block: -1}
		s.check(client.XReadGroup(s.Context(), dead).Err())
		for _, statement := range []string{"INSERT INTO %_orders (item, person, attempt) VALUES (0, 0, 'buyer-1')",
			"UPDATE %_stock SET units = 4, version = 1"} {
			_, err := s.session().Exec(s.Context(), strings.Replace(statement, "%", s.plan.Namespace, 1))
			s.check(err)
		}
		next, err := catalog.Queue().Connect(s.Context(), s.plan)
		s.check(err)
		defer next.Close()
		if since, err := next.Inner.(workload.Drainer).Drain(s.Context()); since < 0 || err != nil ||
			client.XLen(s.Context(), stream).Val() > 0 {
			s.Errorf("drained %s ago, %v", since, err)
		}
		s.holds(workload.ItemCount{Stock: 2, Orders: 3})

		s.told(s.buy(s.Context(), s.attempt(3, 0, 0)), workload.Sold) // with no consumer left
		s.holds(workload.ItemCount{Stock: 1, Orders: 4})
		s.check(client.Del(s.Context(), stream).Err())
		if outcome, _ := s.workers[0].Seller.Sell(s.Context(), s.attempt(4, 0, 0)); outcome != workload.Failed {
			s.Errorf("without the stream: %s", outcome)
		}
		s.holds(workload.ItemCount{Stock: 1, Orders: 4, Missing: true})
	},
}

func (s *sale) redis() redis.UniversalClient {
	client, err := redisconn.Open(s.Context(), redisconn.Config{Address: s.addresses[strategies.Redis]})
	s.check(err)
	s.Cleanup(func() { _ = client.Close() })
	return client
}

func TestSenselessSalesAreRefusedWithTheRemedy(t *testing.T) {
	steady := wire.Sale{Items: 1, Clients: 500, Procs: 4, Duration: 10 * time.Second}
	long, paced := steady, steady
	long.Duration, paced.Duration, paced.Rate = time.Hour, time.Hour, 100
	for _, c := range []struct {
		entry  catalog.Entry
		sale   wire.Sale
		remedy string
	}{
		{handoff, wire.Sale{Items: 1, Stock: 8, Segments: 8}, ""},
		{handoff, wire.Sale{Items: 1, Stock: 7, Segments: 8}, "lower --segments or raise --stock"},
		{catalog.ForUpdate(), wire.Sale{Items: 1_000_000, Segments: 2}, "lower --items or --segments"},
		{catalog.SkipLocked(), steady, ""},
		{catalog.SkipLocked(), paced, ""},
		{catalog.SkipLocked(), long, "give --stock or --rate"},
		{catalog.SkipLocked(), wire.Sale{Items: 3, Stock: 1_000_000}, "lower --stock"},
	} {
		err := c.entry.Refuse(wire.Plan{Sale: c.sale, StoreKind: strategies.MySQL})
		if (err == nil) != (c.remedy == "") || err != nil && !strings.Contains(err.Error(), c.remedy) {
			t.Errorf("%s, %+v: %v", c.entry.Name, c.sale, err)
		}
	}
}
