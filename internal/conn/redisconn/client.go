// Package redisconn opens go-redis clients that are fit for measuring: they never
// send a command twice, and they are connected before the clock starts.
package redisconn

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/strategies"
)

// Timeout is the longest wait for one reply.
const Timeout = 10 * time.Second

// bufferSize is far below the default, which costs 64 KiB a connection.
const bufferSize = 4096

// ErrNoSlots is the error for a cluster that has not been set up.
var ErrNoSlots = errors.New("no node of the cluster serves any slots")

// Config describes a client.
type Config struct {
	// Address is a URL from Normalize.
	Address string
	TLSCA   []byte
	// Connections is the size of the pool, in a cluster for each master.
	Connections int
	// Pipeline sends the commands of concurrent callers together.
	Pipeline bool
	Meter    *strategies.Meter
}

// ForLock is the Config of a lock's client of one of its servers.
func ForLock(env strategies.Env, server int) Config {
	return Config{
		Address:     env.Servers[server],
		TLSCA:       env.TLSCA,
		Connections: env.Connections(),
		Pipeline:    env.Pipeline,
		Meter:       env.Meter,
	}
}

// Quiet stops go-redis from logging, in the whole process.
func Quiet() { logging.Disable() }

// Open returns a client whose whole pool has shaken hands and whose server has
// the scripts. In a cluster that holds for every master.
func Open(ctx context.Context, config Config, scripts ...*redis.Script) (redis.UniversalClient, error) {
	target, err := Parse(config.Address, config.TLSCA)
	if err != nil {
		return nil, err
	}
	client := newClient(target, config)
	masters, err := Masters(ctx, client)
	for _, master := range masters {
		if err == nil {
			err = warm(ctx, master, scripts)
		}
		// In a cluster, WATCH passes no hooks but the master's own.
		if config.Meter != nil {
			master.AddHook(counter{config.Meter})
			config.Meter.WatchPool(func() time.Duration { return time.Duration(master.PoolStats().WaitDurationNs) })
		}
	}
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	if config.Pipeline {
		return share(client, config.Connections), nil
	}
	return client, nil
}

func newClient(target Target, config Config) redis.UniversalClient {
	options := &redis.UniversalOptions{
		Addrs: target.Nodes, MasterName: target.Master,
		SentinelUsername: target.SentinelUsername, SentinelPassword: target.SentinelPassword,
		Username: target.Username, Password: target.Password, DB: target.DB,
		TLSConfig: target.TLSConfig, ClientName: target.ClientName, DialTimeout: target.DialTimeout,
		Dialer: target.dialForPool,

		// A command whose reply is late may have run. Sent again, SET NX would refuse
		// the caller its own lock, and a script would sell twice. A cluster client
		// resends under the name of redirects.
		MaxRetries: -1, MaxRedirects: -1, DialerRetries: 1,
		ContextTimeoutEnabled: true, ReadTimeout: Timeout, WriteTimeout: Timeout,

		PoolSize:         max(1, config.Connections),
		PoolTimeout:      time.Hour, // the callers' own limits apply
		PipelinePoolSize: -1, ConnMaxIdleTime: -1,
		ReadBufferSize: bufferSize, WriteBufferSize: bufferSize,

		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if config.Pipeline {
		options.ReadBufferSize, options.WriteBufferSize = batchBufferSize, batchBufferSize
	}
	switch {
	case target.Single():
		single := options.Simple()
		single.Network, single.Addr = target.Network, target.Addr
		return redis.NewClient(single)
	case target.Cluster():
		cluster := options.Cluster()
		cluster.DisableRoutingPolicies = true // they would fetch COMMAND during the sale
		return redis.NewClusterClient(cluster)
	}
	return redis.NewFailoverClient(options.Failover())
}

// Masters returns a client of each master of a cluster, and otherwise of the one
// server. They close with client, which is from Open, without Pipeline.
func Masters(ctx context.Context, client redis.UniversalClient) ([]*redis.Client, error) {
	cluster, ok := client.(*redis.ClusterClient)
	if !ok {
		return []*redis.Client{client.(*redis.Client)}, nil
	}
	var mu sync.Mutex
	living := map[string]*redis.Client{}
	err := cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		id, err := master.ClusterMyID(ctx).Result()
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			living[id] = master
		} else if conn.Is[redis.Error](err) { // a proxy that poses as a cluster
			living[master.Options().Addr] = master
			return nil
		}
		return err
	})
	masters := slices.Collect(maps.Values(living))
	if len(masters) == 0 {
		return nil, cmp.Or(err, ErrNoSlots)
	}
	// A master that died and was replaced is still listed as one, without slots.
	if err != nil && serveEverySlot(ctx, masters[0], living) {
		err = nil
	}
	return masters, err
}

func serveEverySlot(ctx context.Context, asked *redis.Client, masters map[string]*redis.Client) bool {
	slots := asked.ClusterSlots(ctx).Val() //nolint:staticcheck // its successor needs Redis 7
	unserved := func(slot redis.ClusterSlot) bool { return masters[slot.Nodes[0].ID] == nil }
	return len(slots) > 0 && !slices.ContainsFunc(slots, unserved)
}

// warm holds every connection at once: the handshake runs on first use.
func warm(ctx context.Context, client *redis.Client, scripts []*redis.Script) error {
	for _, script := range scripts {
		if err := script.Load(ctx, client).Err(); err != nil {
			return err
		}
	}
	for range client.Options().PoolSize {
		held := client.Conn()
		defer held.Close()
		if err := held.Ping(ctx).Err(); err != nil {
			return err
		}
	}
	return nil
}

// counter is a hook that meters commands.
type counter struct{ meter *strategies.Meter }

func (counter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c counter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() != "cluster" { // the client's own look at the topology
			c.meter.Sent(1)
		}
		return next(ctx, cmd)
	}
}

func (c counter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.meter.Sent(len(cmds))
		return next(ctx, cmds)
	}
}
