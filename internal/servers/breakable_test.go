package servers_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func undergo(t *testing.T, service *servers.Service, breakage servers.Breakage) {
	t.Helper()
	_, err := service.Undergo(t.Context(), breakage)
	must(t, err, service.Ping(t.Context()))
}

func TestRedisForgetsWhatEachBreakageShouldAndNoMore(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	service := servertest.StartBreakable(t, strategies.Redis, servers.Failover, servers.Restart)
	client := openRedis(t, redisconn.Config{Address: service.Addresses[0]}) // which must reconnect by itself
	write := func(text string) { t.Helper(); must(t, client.Append(ctx, "log", text).Err()) }
	expect := func(want string) {
		t.Helper()
		if got, err := client.Get(ctx, "log").Result(); got != want || err != nil && !errors.Is(err, redis.Nil) {
			t.Fatalf("the server has %q (%v), want %q", got, err, want)
		}
	}
	for _, kept := range []string{"a", "aa"} {
		write("a")
		must(t, service.FreezeReplica(ctx))
		write("lost")
		undergo(t, service, servers.Failover)
		expect(kept)
	}
	undergo(t, service, servers.Restart)
	expect("")
	write("b")
	must(t, service.Persist(ctx))
	write("lost")
	var both sync.WaitGroup
	for _, breakage := range []servers.Breakage{servers.Restart, servers.Restart} {
		both.Go(func() {
			if _, err := service.Undergo(ctx, breakage); err != nil {
				t.Error(err)
			}
		})
	}
	both.Wait()
	expect("b")
	must(t, service.FreezeReplica(ctx))
	undergo(t, service, servers.Failover)
	expect("b")
}

func TestADeadRedlockNodeComesBackWithItsLocksBeforeTheNextDies(t *testing.T) {
	t.Parallel()
	service := servertest.StartBreakable(t, strategies.Redlock, servers.Failover, servers.Restart)
	var clients []redis.UniversalClient
	for _, address := range service.Addresses {
		clients = append(clients, openRedis(t, redisconn.Config{Address: address}))
		must(t, clients[len(clients)-1].Set(t.Context(), "lock", "x", time.Hour).Err())
	}
	for _, step := range []struct {
		breakage servers.Breakage
		want     string
	}{{servers.Failover, "down x x x x"}, {servers.Failover, "x down x x x"}, {servers.Restart, "empty x x x x"}} {
		undergo(t, service, step.breakage)
		var states []string
		for _, client := range clients {
			state, err := client.Get(t.Context(), "lock").Result()
			if errors.Is(err, redis.Nil) {
				state = "empty"
			} else if err != nil {
				state = "down"
			}
			states = append(states, state)
		}
		if got := strings.Join(states, " "); got != step.want {
			t.Fatalf("the nodes are %q, want %q", got, step.want)
		}
	}
}
