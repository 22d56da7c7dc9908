package servers_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/handofflock"
	"github.com/lockbench/lockbench/strategies/locktest"
	"github.com/lockbench/lockbench/strategies/redislock"
)

func redisFleet(address string, ca []byte) *servers.Fleet {
	return servers.NewFleet("lockbench_test",
		servers.Options{Given: map[strategies.Server]string{strategies.Redis: address}, TLSCA: ca})
}

// The locks that place several keys run on a cluster. redis_long_test.go runs them on every kind.
func TestAConfinedGuestCanUseEveryKindOfRedis(t *testing.T) { visitEveryRedis(t, false) }

func visitEveryRedis(t *testing.T, everyLock bool) {
	var running sync.WaitGroup // they mostly wait, and t.Parallel would run only one for each core
	for name, start := range map[string]func(*testing.T) redisSetup{
		"TLS": singleRedis, "socket": socketRedis, "Sentinel": sentinelRedis, "Cluster": clusterRedis,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { visitRedis(t, start(t), everyLock) }) })
	}
	running.Wait()
}

func visitRedis(t *testing.T, setup redisSetup, everyLock bool) {
	fleet := redisFleet(setup.address, setup.ca)
	service, err := fleet.Get(t.Context(), strategies.Redis)
	must(t, err)
	config := redisconn.Config{Address: service.Addresses[0], TLSCA: setup.ca, Connections: 5}

	t.Run("it is described without its passwords", func(t *testing.T) {
		info := service.Info
		if strings.Contains(fmt.Sprint(info), "s3cret") || info.Version == "" || info.Nodes != len(setup.masters) ||
			strings.HasSuffix(info.Product, "Cluster") != (info.Nodes > 1) {
			t.Errorf("described as %+v", info)
		}
	})
	t.Run("no proxy pretends to stand before it", func(t *testing.T) {
		_, err := service.Reroute(func(hostPort string) (string, error) { return hostPort, nil })
		if _, refused := errors.AsType[servers.NotAtHand](err); !refused {
			t.Errorf("got %v", err)
		}
	})
	t.Run("an adapter gets an address that a plain client reads", func(t *testing.T) {
		addresses, err := service.AdapterAddresses(t.Context())
		must(t, err)
		options, err := redis.ParseURL(addresses[0])
		must(t, err)
		if options.TLSConfig != nil {
			options.TLSConfig.RootCAs = x509.NewCertPool()
			options.TLSConfig.RootCAs.AppendCertsFromPEM(setup.ca)
		}
		client := redis.NewClient(options)
		defer func() { _ = client.Close() }()
		if hello := redisconn.Hello(t.Context(), client); hello["role"] != "master" {
			t.Errorf("%s is %v", addresses[0], hello)
		}
	})
	t.Run("a connection that the server closed while idle is replaced", func(t *testing.T) {
		client := openRedis(t, config)
		for _, master := range setup.masters {
			must(t, master.ClientKillByFilter(t.Context(), "USER", "guest").Err())
		}
		time.Sleep(2 * time.Millisecond) // a socket that has only just answered is not looked at
		must(t, client.Exists(t.Context(), "lockbench_test_nothing").Err())
	})
	t.Run("every master is warm and has the scripts", func(t *testing.T) { checkRedisWarm(t, setup, config) })
	for _, config.Pipeline = range []bool{false, true} {
		t.Run(fmt.Sprint("nothing is resent, pipeline ", config.Pipeline),
			func(t *testing.T) { checkRedisSendsOnce(t, setup, config) })
		t.Run(fmt.Sprint("each command is metered once, pipeline ", config.Pipeline),
			func(t *testing.T) { checkRedisMeter(t, config) })
	}
	var running sync.WaitGroup
	locks := []strategies.Strategy{handofflock.Strategy()}
	if everyLock || len(setup.masters) > 1 {
		locks = append(locks, redislock.Watchdog(), redislock.Fenced(), redislock.BSM())
	}
	for _, lock := range locks {
		running.Go(func() {
			t.Run(lock.Name, func(t *testing.T) {
				locktest.Run(t, lock,
					locktest.Config{Servers: service.Addresses, TLSCA: setup.ca, Pipeline: len(setup.masters) > 1})
			})
		})
	}
	running.Wait()
	t.Run("rueidis", func(t *testing.T) {
		if strings.Contains(setup.address, "+sentinel") { // it confirms the master with ROLE, a dangerous command
			must(t, setup.masters[0].Do(t.Context(), "ACL", "SETUSER", "guest", "+role").Err())
		}
		locktest.Run(t, servertest.Nudged(redislock.Rueidis()),
			locktest.Config{Servers: service.Addresses, TLSCA: setup.ca})
	})
	if len(setup.masters) > 1 {
		t.Run("keys that move are still read", func(t *testing.T) { moveRedisKeys(t, setup, config) })
	}
	t.Run("the sweep removes the run's keys and no others",
		func(t *testing.T) { checkRedisSweep(t, setup, config, fleet) })
}

func openRedis(t *testing.T, config redisconn.Config, scripts ...*redis.Script) redis.UniversalClient {
	t.Helper()
	client, err := redisconn.Open(t.Context(), config, scripts...)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func checkRedisWarm(t *testing.T, setup redisSetup, config redisconn.Config) {
	script := redis.NewScript("return 'warm'")
	openRedis(t, config, script)
	for _, master := range setup.masters {
		if guests := strings.Count(master.ClientList(t.Context()).Val(), "user=guest"); guests < config.Connections {
			t.Errorf("%d connections, want %d", guests, config.Connections)
		}
		must(t, script.EvalSha(t.Context(), master, nil).Err())
	}
}

// checkRedisSendsOnce cuts the connection under a command that the server is
// known to have received.
func checkRedisSendsOnce(t *testing.T, setup redisSetup, config redisconn.Config) {
	client := openRedis(t, config)
	ended := make(chan error, 1)
	go func() { ended <- client.Do(t.Context(), "blpop", "lockbench_test_nothing", 9).Err() }()
	must(t, servers.AwaitRedis(t.Context(), func(ctx context.Context) error {
		for _, master := range setup.masters {
			for line := range strings.Lines(master.ClientList(ctx).Val()) {
				if strings.Contains(line, "cmd=blpop") {
					return master.ClientKillByFilter(ctx, "ID",
						strings.TrimPrefix(strings.Fields(line)[0], "id=")).Err()
				}
			}
		}
		return errors.New("BLPOP has not arrived")
	}))
	if err := <-ended; err == nil || errors.Is(err, redis.Nil) {
		t.Errorf("got %v: the command was sent again and ran to its end", err)
	}
}

func checkRedisMeter(t *testing.T, config redisconn.Config) {
	config.Meter = new(strategies.Meter)
	client, ctx, key := openRedis(t, config), t.Context(), "lockbench_test_metered"
	must(t, client.Set(ctx, key, 1, 0).Err())
	must(t, client.Watch(ctx, func(tx *redis.Tx) error {
		_, err := tx.TxPipelined(ctx, func(multi redis.Pipeliner) error { return multi.Incr(ctx, key).Err() })
		return err
	}, key))
	// SET, WATCH, MULTI, INCR and EXEC; go-redis may add an UNWATCH.
	if sent, _ := config.Meter.Totals(); sent != 5 && sent != 6 {
		t.Errorf("metered %d commands", sent)
	}
}

// moveRedisKeys leaves a key ahead of its slot, as a reshard under way does, and
// another whose slot has followed it.
func moveRedisKeys(t *testing.T, setup redisSetup, config redisconn.Config) {
	client, ctx := followRedirects(t, config), t.Context()
	from, to := setup.masters[0], setup.masters[1]
	fromID, toID := from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	// both of the first master
	for key, finish := range map[string]bool{"lockbench_test_{b}": false, "lockbench_test_{f}": true} {
		slot := from.ClusterKeySlot(ctx, key).Val()
		must(t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID).Err(),
			from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID).Err())
		_, err := to.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			return errors.Join(pipe.Do(ctx, "ASKING").Err(), pipe.Set(ctx, key, 1, 0).Err())
		})
		must(t, err)
		if finish {
			must(t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", toID).Err(),
				from.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", toID).Err())
		}
		_, err = client.Pipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Get(ctx, key).Err() })
		must(t, err)
	}
}

func checkRedisSweep(t *testing.T, setup redisSetup, config redisconn.Config, fleet *servers.Fleet) {
	const each = 50
	client := followRedirects(t, config)
	for i := range each {
		must(t, client.Set(t.Context(), fmt.Sprint("wrapped:lockbench_test:", i), 1, 0).Err())
		must(t, client.Set(t.Context(), fmt.Sprint("lockbench_other:", i), 1, time.Hour).Err())
	}
	must(t, fleet.Close())
	var left []string
	for _, master := range setup.masters {
		left = append(left, master.Keys(t.Context(), "*").Val()...)
	}
	if len(left) != each || strings.Contains(fmt.Sprint(left), "lockbench_test") {
		t.Errorf("left %v", left)
	}
}

func TestARedisThatCannotBeUsedIsRefusedInOneLineWithItsRemedy(t *testing.T) {
	t.Parallel()
	_, tls := redisAuthority(t)
	master := startSecureRedis(t, tls)
	master.admitGuest(t)
	replica := startPlainRedis(t)
	replica.do(t, "REPLICAOF "+spaced(master.plain))
	sentinel, locked := startPlainRedis(t, "--sentinel"), startPlainRedis(t, "--sentinel")
	sentinel.do(t, "SENTINEL MONITOR shop "+spaced(master.plain)+" 1")
	locked.do(t, "ACL SETUSER default >s3cret2")
	bare := startPlainRedis(t, "--cluster-enabled", "yes", "--cluster-port", servers.SparePort(t))
	keyProxy := miniredis.RunT(t)
	keyProxy.Server().SetPreHook(func(peer *server.Peer, command string, _ ...string) bool {
		if command == "HELLO" {
			peer.Close()
		}
		return command == "HELLO"
	})
	nobody := "127.0.0.1:" + servers.SparePort(t)

	for address, remedy := range map[string]string{
		"redis://guest:s3cret-not@" + master.plain:     "check the user and password",
		"redis://" + redisGuest + "@" + nobody:         "start it or correct the address",
		"rediss://" + redisGuest + "@" + master.secure: "--tls-ca",
		"redis://" + redisGuest + "@" + master.secure:  "rediss://",
		keyProxy.Addr():                    "as twemproxy does",
		replica.plain:                      "give the address of its primary",
		sentinel.plain:                     "redis+sentinel://",
		master.plain + "," + replica.plain: "use --redlock",
		bare.plain:                         "--cluster create",
		bare.plain + "/1":                  "leave the database number out",
		"redis+sentinel://" + sentinel.plain + "/other": `no master named "other"`,
		"redis+sentinel://" + master.plain + "/shop":    "it is not a sentinel",
		"redis+sentinel://" + locked.plain + "/shop":    "sentinel_password=",

		"redis+sentinel://" + locked.plain + "/shop?sentinel_password=s3cret-not": "sentinel_password=...",
		"redis+sentinel://guest:s3cret-not@" + sentinel.plain + "/shop":           "check the user and password",
		"redis+sentinel://" + nobody + ",127.0.0.1:" + servers.SparePort(t) +
			"/shop": "start it or correct the address",
		"redis+sentinel://" + nobody + "," + sentinel.plain + "/other": `no master named "other"`,
	} {
		_, err := redisFleet(address, nil).Get(t.Context(), strategies.Redis)
		if text := fmt.Sprint(err); !strings.Contains(text, remedy) || strings.Contains(text, "s3cret") ||
			strings.Contains(text, "\n") {
			t.Errorf("%s: got %q, want one line with %q", address, text, remedy)
		}
	}
}

func TestTheSweepFollowsAClusterWhoseGivenNodeHasDied(t *testing.T) {
	t.Parallel()
	ctx, bus := t.Context(), servers.SparePort(t)
	master := startPlainRedis(t, "--cluster-enabled", "yes", "--cluster-port", bus)
	replica := startPlainRedis(t, "--cluster-enabled", "yes", "--cluster-port", servers.SparePort(t))
	master.do(t, "CLUSTER ADDSLOTSRANGE 0 16383")
	replica.do(t, "CLUSTER MEET "+spaced(master.plain)+" "+bus)
	id := master.admin.ClusterMyID(ctx).Val()
	must(
		t,
		servers.AwaitRedis(ctx,
			func(ctx context.Context) error { return replica.admin.ClusterReplicate(ctx, id).Err() }),
	)
	must(
		t,
		servers.AwaitRedis(ctx,
			func(ctx context.Context) error { return master.admin.Set(ctx, "lockbench_test_stock", 1, 0).Err() }),
	)
	awaitRedisText(t, "keys=1",
		func(ctx context.Context) *redis.StringCmd { return replica.admin.Info(ctx, "keyspace") })
	must(t, servers.AwaitRedis(ctx, func(ctx context.Context) error {
		slots := master.admin.ClusterSlots(ctx).Val() //nolint:staticcheck // its successor needs Redis 7
		if len(slots) == 0 || len(slots[0].Nodes) < 2 {
			return errors.New("the master does not list its replica")
		}
		return nil
	}))
	fleet := redisFleet(master.plain, nil)
	service, err := fleet.Get(ctx, strategies.Redis)
	must(t, err)

	_ = master.admin.ShutdownNoSave(ctx) // it hangs up
	replica.do(t, "CLUSTER FAILOVER TAKEOVER")
	openRedis(t, redisconn.Config{Address: service.Addresses[0]}) // as the count of the orders does
	must(t, fleet.Close())
	if left := replica.admin.Keys(ctx, "*").Val(); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestARedisNearItsLimitRefusesARunAndTellsOfEvictions(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cache := startPlainRedis(t, "--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru")
	cache.admitGuest(t)
	health := func(address string) (*servers.Service, servers.Health) {
		fleet := redisFleet(address, nil)
		t.Cleanup(func() { _ = fleet.Close() })
		service, err := fleet.Get(ctx, strategies.Redis)
		must(t, err)
		health, err := service.Health(ctx)
		must(t, err)
		return service, health
	}
	service, before := health(cache.plain)
	if before != (servers.Health{}) {
		t.Errorf("an idle server is %+v", before)
	}
	must(t, service.Fits(ctx, servers.Need{Keys: 100, Connections: 8}))
	err := service.Fits(ctx, servers.Need{Keys: 100_000})
	if !strings.Contains(fmt.Sprint(err), "maxmemory of 4.0 MB, and when that is full it will evict") {
		t.Errorf("got %v", err)
	}
	for i := range 500 {
		must(t, cache.admin.Set(ctx, fmt.Sprint(i), make([]byte, 10_000), 0).Err())
	}
	if _, full := health(cache.plain); full.Evicted == 0 || !strings.Contains(full.Short, "running out of memory") {
		t.Errorf("a full server is %+v", full)
	}
	if _, confined := health("redis://" + redisGuest + "@" + cache.plain); !strings.Contains(confined.Untold, "+info") {
		t.Errorf("without INFO it is %+v", confined)
	}
}

// followRedirects opens a client for the test's own commands, which may run twice.
func followRedirects(t *testing.T, config redisconn.Config) redis.UniversalClient {
	config.Pipeline = false
	client := openRedis(t, config)
	if cluster, ok := client.(*redis.ClusterClient); ok {
		options := *cluster.Options()
		options.MaxRedirects = 8
		client = redis.NewClusterClient(&options)
		t.Cleanup(func() { _ = client.Close() })
	}
	return client
}
