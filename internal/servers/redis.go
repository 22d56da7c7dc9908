package servers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/results"
)

type redisDriver struct{}

func (redisDriver) normalize(address string, _ bool) (string, error) {
	return redisconn.Normalize(address)
}

func (redisDriver) reroute(address string, via Via) (string, error) {
	target, err := redisconn.Parse(address, nil)
	u, _ := url.Parse(address)
	// Behind Sentinel and in a cluster, the server tells its clients whom to connect to.
	if err != nil || !target.Single() || u.Scheme != "redis" {
		return "", NotAtHand("network faults and --add-rtt go through a TCP proxy, so they do not work with TLS, a " +
			"Unix socket, Sentinel or Cluster")
	}
	u.Host, err = via(u.Host)
	return u.String(), err
}

func (redisDriver) join(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	target, err := redisconn.Parse(address, tlsCA)
	if err != nil {
		return nil, err
	}
	service, err := connectRedis(ctx, address, tlsCA)
	if errors.Is(err, errClusterNode) {
		cluster, refusal := redisconn.AsCluster(address)
		if refusal != nil {
			return asGuest("Redis", address, nil, refusal)
		}
		service, err = connectRedis(ctx, cluster, tlsCA)
	}
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
	if hungUp && target.AnswersPing(ctx) {
		err = errKeyProxy
	} else if err != nil {
		err = explainRedis(err, target)
	}
	return asGuest("Redis", address, service, err)
}

// connectRedis describes a running Redis. It needs no INFO, which ACLs count
// among the dangerous commands.
func connectRedis(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: address, TLSCA: tlsCA})
	if err != nil {
		return nil, err
	}
	cluster, inCluster := client.(*redis.ClusterClient)
	var service *Service
	masters, err := redisconn.Masters(ctx, client)
	if err == nil {
		service, err = openGroup(masters, func(master *redis.Client) (*Service, error) {
			return describeRedis(ctx, master, inCluster)
		})
	}
	if err == nil && inCluster {
		service.Info.Product += " Cluster"
		// The one node that the user gave may be the one that fails.
		address, err = redisconn.AsCluster(address, clusterNodes(ctx, cluster)...)
	}
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	service.Addresses = []string{address}
	service.Sweep = func(ctx context.Context, run string) error { return sweepRedis(ctx, client, run) }
	service.Close = func() { _ = client.Close() }
	return service, nil
}

func clusterNodes(ctx context.Context, cluster *redis.ClusterClient) (nodes []string) {
	for _, slots := range cluster.ClusterSlots(ctx).Val() { //nolint:staticcheck // its successor needs Redis 7
		for _, node := range slots.Nodes {
			// A node that does not know its own host name leaves it out.
			if _, err := redisconn.Normalize(node.Addr); err == nil && !strings.HasPrefix(node.Addr, ":") {
				nodes = append(nodes, node.Addr)
			}
		}
	}
	return nodes
}

func describeRedis(ctx context.Context, client *redis.Client, inCluster bool) (*Service, error) {
	hello := redisconn.Hello(ctx, client)
	ask := func(ctx context.Context) (redisFacts, error) { return redisInfo(ctx, client) }
	info, _ := ask(ctx) // a guest may be denied it
	mode, role := cmp.Or(hello["mode"], info["redis_mode"]), cmp.Or(hello["role"], info["role"])
	switch {
	case mode == "cluster" && !inCluster:
		return nil, errClusterNode
	case mode == "sentinel":
		return nil, misfit("it is a sentinel; name its master, as in redis+sentinel://host:port/mymaster")
	case role == "replica", role == "slave":
		return nil, misfit("it is a replica, which takes no writes; give the address of its primary")
	}
	service := &Service{
		Info:  results.Server{Product: "Redis", Nodes: 1, Version: cmp.Or(hello["version"], info["redis_version"])},
		Spare: Unlimited,
		Ping:  func(ctx context.Context) error { return client.Ping(ctx).Err() },
		Close: func() {},
	}
	service.watched = append(service.watched, ask)
	if hello["server"] == "valkey" {
		service.Info.Product = "Valkey"
	}
	service.Info.Durable, service.Info.Durability = redisDurability(ctx, client, info["aof_enabled"])
	if limit := info.number("maxclients"); limit > 0 {
		service.limitTo(int(limit-info.number("connected_clients")), "maxclients")
	}
	if info["used_cpu_user"] != "" {
		service.CPU = func(ctx context.Context) (time.Duration, error) {
			info, err := ask(ctx)
			used, unreadable := time.ParseDuration(info["used_cpu_user"] + "s" + info["used_cpu_sys"] + "s")
			return used, cmp.Or(err, unreadable)
		}
	}
	return service, nil
}

func redisDurability(ctx context.Context, client *redis.Client, aofEnabled string) (durable *bool, settings string) {
	switch aofEnabled {
	case "0":
		return new(false), "appendonly=no"
	case "1":
		if policy := client.ConfigGet(ctx, "appendfsync").Val()["appendfsync"]; policy != "" {
			return new(policy == "always"), "appendonly=yes appendfsync=" + policy
		}
		return nil, "appendonly=yes"
	}
	return nil, "not told"
}

// redisFacts are the fields of INFO.
type redisFacts map[string]string

func redisInfo(ctx context.Context, client *redis.Client) (redisFacts, error) {
	text, err := client.Info(ctx).Result()
	facts := redisFacts{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		facts[name] = value
	}
	return facts, err
}

// number is zero for a field that is not told.
func (f redisFacts) number(name string) int64 {
	n, _ := strconv.ParseInt(f[name], 10, 64)
	return n
}
