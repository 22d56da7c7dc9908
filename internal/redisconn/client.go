// Package redisconn opens go-redis clients that are fit for measuring: they never
// send a command twice, and they are connected before the clock starts.
package redisconn

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/lockbench/lockbench/strategies"
)

// Timeout is the longest wait for one reply.
const Timeout = 10 * time.Second

// bufferSize is far below the default, which costs 64 KiB a connection.
const bufferSize = 4096

// Config describes a client.
type Config struct {
	// Address is a URL from Normalize.
	Address     string
	TLSCA       []byte
	Connections int
	Pipeline    bool
	Meter       *strategies.Meter
}

// ForLock is the Config of a lock's client of one of its servers.
func ForLock(env strategies.Env, server int) Config {
	return Config{Address: env.Servers[server], TLSCA: env.TLSCA, Connections: env.Connections(), Pipeline: env.Pipeline, Meter: env.Meter}
}

// Quiet stops go-redis from logging, in the whole process.
func Quiet() { logging.Disable() }

// Open returns a client whose whole pool has shaken hands and whose server has
// the scripts.
func Open(ctx context.Context, config Config, scripts ...*redis.Script) (redis.UniversalClient, error) {
	options, err := Options(config.Address, config.TLSCA)
	if err != nil {
		return nil, err
	}
	// A command whose reply is late may have run. Sent again, SET NX would refuse
	// the caller its own lock, and a script would sell twice.
	options.MaxRetries = -1
	options.DialerRetries = 1
	options.ContextTimeoutEnabled = true
	options.ReadTimeout, options.WriteTimeout = Timeout, Timeout
	options.PoolSize = max(1, config.Connections)
	options.PoolTimeout = time.Hour // the callers' own limits apply
	options.PipelinePoolSize = -1
	options.ConnMaxIdleTime = -1
	options.ReadBufferSize, options.WriteBufferSize = bufferSize, bufferSize
	options.Protocol = 2
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	client := redis.NewClient(options)
	if err := warm(ctx, client, scripts); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	if config.Meter != nil {
		client.AddHook(counter{config.Meter})
		config.Meter.WatchPool(func() time.Duration { return time.Duration(client.PoolStats().WaitDurationNs) })
	}
	return client, nil
}

// warm holds every connection at once: the handshake runs on first use.
func warm(ctx context.Context, client *redis.Client, scripts []*redis.Script) error {
	for _, script := range scripts {
		if err := script.Load(ctx, client).Err(); err != nil {
			return err
		}
	}
	for range client.Options().PoolSize {
		conn := client.Conn()
		defer func() { _ = conn.Close() }()
		if err := conn.Ping(ctx).Err(); err != nil {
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
		c.meter.Sent(1)
		return next(ctx, cmd)
	}
}

func (c counter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.meter.Sent(len(cmds))
		return next(ctx, cmds)
	}
}
