package servers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/redisconn"
	"github.com/lockbench/lockbench/results"
)

func joinRedis(ctx context.Context, address string, options Options) (*Service, error) {
	address, err := redisconn.Normalize(address)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	service, err := connectRedis(ctx, address, options.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("cannot use Redis at %s: %w; %s", u.Redacted(), err, redisRemedy(err))
	}
	service.Info.Origin, service.Info.Address = results.OriginGuest, u.Redacted()
	return service, nil
}

func redisRemedy(err error) string {
	var dial *net.OpError
	var certificate *tls.CertificateVerificationError
	switch {
	case redis.IsAuthError(err):
		return "check the user and password in redis://user:password@host:port"
	case errors.As(err, &certificate):
		return "give its authority's certificate with --tls-ca, and use a host name that the certificate covers"
	case errors.As(err, &dial) && dial.Op == "dial":
		return "start it or correct the address, or leave the flag out to use a private server"
	}
	return "check the address, and whether it needs rediss:// for TLS"
}

// connectRedis describes a running Redis. It needs no INFO, which ACLs count
// among the dangerous commands.
func connectRedis(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: address, TLSCA: tlsCA, Connections: 1})
	if err != nil {
		return nil, err
	}
	service := &Service{
		Addresses: []string{address},
		Info:      results.Server{Product: "Redis", Nodes: 1, Durability: "not told"},
		Spare:     Unlimited,
		Ping:      func(ctx context.Context) error { return client.Ping(ctx).Err() },
		Sweep:     func(ctx context.Context, run string) error { return sweepRedis(ctx, client, run) },
		Close:     func() { _ = client.Close() },
	}
	if hello, err := client.Do(ctx, "HELLO", 2).Slice(); err == nil && len(hello) >= 4 {
		service.Info.Version = fmt.Sprint(hello[3])
		if hello[1] == "valkey" {
			service.Info.Product = "Valkey"
		}
	}
	info, err := redisInfo(ctx, client, "default")
	if err != nil {
		return service, nil //nolint:nilerr // a guest may be denied INFO
	}
	if limit, err := strconv.Atoi(info["maxclients"]); err == nil {
		connected, _ := strconv.Atoi(info["connected_clients"])
		service.Spare, service.SpareSetting = limit-connected, "maxclients"
	}
	if _, tells := info["used_cpu_user"]; tells {
		service.CPU = func(ctx context.Context) (time.Duration, error) { return redisCPU(ctx, client) }
	}
	describeRedisDurability(ctx, client, info["aof_enabled"], &service.Info)
	return service, nil
}

func describeRedisDurability(ctx context.Context, client redis.UniversalClient, aofEnabled string, info *results.Server) {
	switch aofEnabled {
	case "0":
		info.Durable, info.Durability = new(false), "appendonly=no"
	case "1":
		info.Durability = "appendonly=yes"
		if policy := client.ConfigGet(ctx, "appendfsync").Val()["appendfsync"]; policy != "" {
			info.Durable, info.Durability = new(policy == "always"), "appendonly=yes appendfsync="+policy
		}
	}
}

func redisInfo(ctx context.Context, client redis.Cmdable, section string) (map[string]string, error) {
	text, err := client.Info(ctx, section).Result()
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields, err
}

func redisCPU(ctx context.Context, client redis.Cmdable) (time.Duration, error) {
	info, err := redisInfo(ctx, client, "cpu")
	user, userErr := time.ParseDuration(info["used_cpu_user"] + "s")
	system, systemErr := time.ParseDuration(info["used_cpu_sys"] + "s")
	return user + system, errors.Join(err, userErr, systemErr)
}

// sweepRedis matches anywhere in the name, since libraries wrap a lock's name
// in prefixes of their own.
func sweepRedis(ctx context.Context, client redis.Cmdable, run string) error {
	for cursor := uint64(0); ; {
		keys, next, err := client.Scan(ctx, cursor, "*"+run+"*", 1000).Result()
		if err != nil {
			return err
		}
		if _, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, key := range keys {
				pipe.Unlink(ctx, key)
			}
			return nil
		}); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}
