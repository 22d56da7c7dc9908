package servers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
)

// A misfit is a server that answers but is not what its address says. Its text
// has the remedy.
type misfit string

func (e misfit) Error() string { return string(e) }

const (
	errClusterNode = misfit("it is a node of a cluster")
	errKeyProxy    = misfit("it answers PING but hangs up on HELLO, as twemproxy does; such a proxy does not pass on SCAN, WATCH or SUBSCRIBE, " +
		"which lockbench needs, so give the address of a Redis behind it")
)

func joinRedis(ctx context.Context, typed string, options Options) (*Service, error) {
	address, err := redisconn.Normalize(typed)
	if err != nil {
		return nil, err
	}
	target, err := redisconn.Parse(address, options.TLSCA)
	if err != nil {
		return nil, err
	}
	shown := secret.ShownAddress(address)
	service, err := connectRedis(ctx, address, options.TLSCA)
	if errors.Is(err, errClusterNode) {
		if address, err = redisconn.AsCluster(address); err != nil {
			return nil, fmt.Errorf("cannot use Redis at %s: %w", shown, err)
		}
		service, err = connectRedis(ctx, address, options.TLSCA)
	}
	if hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET); hungUp && target.AnswersPing(ctx) {
		err = errKeyProxy
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use Redis at %s: %w", shown, explainRedis(err, target))
	}
	service.Info.Origin, service.Info.Address = results.OriginGuest, shown
	return service, nil
}

// explainRedis gives an error its remedy, on one line.
func explainRedis(err error, target redisconn.Target) error {
	if _, explained := errors.AsType[misfit](err); explained {
		return err
	}
	fromSentinels := target.Master != "" && strings.Contains(err.Error(), "all sentinels")
	if fromSentinels {
		err = mostTelling(err)
	}
	var dial *net.OpError
	var certificate *tls.CertificateVerificationError
	remedy := "check the address, and whether it needs rediss:// for TLS"
	switch {
	case fromSentinels && errors.Is(err, redis.Nil):
		return fmt.Errorf("the sentinels know no master named %q; `SENTINEL MASTERS` lists the names", target.Master)
	case fromSentinels && (redis.IsAuthError(err) || redis.HasErrorPrefix(err, "AUTH")):
		remedy = "give the sentinels' own credentials, if they have any, as ?sentinel_username=...&sentinel_password=..."
	case fromSentinels && redis.HasErrorPrefix(err, "unknown command"):
		return errors.New("it is not a sentinel; give the sentinels' addresses, or this one as redis://host:port")
	case redis.HasErrorPrefix(err, "This instance has cluster support disabled"):
		return errors.New("a list of addresses means a Redis Cluster, but this server is not in one; give one address, or use --redlock for independent servers")
	case errors.Is(err, redisconn.ErrNoSlots):
		remedy = "finish setting it up with `redis-cli --cluster create`"
	case redis.HasErrorPrefix(err, "SELECT is not allowed"), redis.HasErrorPrefix(err, "DB index is out of range"):
		remedy = "leave the database number out"
	case redis.IsAuthError(err):
		remedy = "check the user and password in redis://user:password@host:port"
	case redis.IsPermissionError(err):
		remedy = "allow that command in the user's ACL"
	case errors.As(err, &certificate):
		remedy = "give its authority's certificate with --tls-ca, and use a host name that the certificate covers"
	case errors.As(err, &dial) && dial.Op == "dial":
		remedy = "start it or correct the address, or leave the flag out to use a private server"
	}
	return fmt.Errorf("%w; %s", err, remedy)
}

// mostTelling picks one from the errors of all sentinels, which go-redis calls
// unreachable whatever they said: an answer, if any gave one.
func mostTelling(err error) error {
	if answer, ok := errors.AsType[redis.Error](err); ok {
		return answer
	}
	var joined interface{ Unwrap() []error }
	for errors.As(err, &joined) {
		err = joined.Unwrap()[0]
	}
	return err
}

// connectRedis describes a running Redis. It needs no INFO, which ACLs count
// among the dangerous commands.
func connectRedis(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: address, TLSCA: tlsCA, Connections: 1})
	if err != nil {
		return nil, err
	}
	service, err := describeMasters(ctx, client)
	if cluster, ok := client.(*redis.ClusterClient); ok && err == nil {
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

func describeMasters(ctx context.Context, client redis.UniversalClient) (*Service, error) {
	masters, err := redisconn.Masters(ctx, client)
	if err != nil {
		return nil, err
	}
	if _, cluster := client.(*redis.ClusterClient); !cluster {
		return describeRedis(ctx, masters[0], false)
	}
	service, err := openGroup(len(masters), func(i int) (*Service, error) { return describeRedis(ctx, masters[i], true) })
	if err == nil {
		service.Info.Product += " Cluster"
	}
	return service, err
}

func describeRedis(ctx context.Context, client *redis.Client, inCluster bool) (*Service, error) {
	service := &Service{
		Info:   results.Server{Product: "Redis", Nodes: 1, Durability: "not told"},
		Spare:  Unlimited,
		Ping:   func(ctx context.Context) error { return client.Ping(ctx).Err() },
		Close:  func() {},
		gauges: []gauge{func(ctx context.Context) (reading, error) { return readRedis(ctx, client) }},
	}
	hello := redisconn.Hello(ctx, client)
	info, err := redisInfo(ctx, client, "default")
	if len(hello) == 0 {
		hello = map[string]string{"mode": info["redis_mode"], "version": info["redis_version"], "role": strings.Replace(info["role"], "slave", "replica", 1)}
	}
	switch {
	case hello["mode"] == "cluster" && !inCluster:
		return nil, errClusterNode
	case hello["mode"] == "sentinel":
		return nil, misfit("it is a sentinel; name its master, as in redis+sentinel://host:port/mymaster")
	case hello["role"] == "replica":
		return nil, misfit("it is a replica, which takes no writes; give the address of its primary")
	}
	service.Info.Version = hello["version"]
	if hello["server"] == "valkey" {
		service.Info.Product = "Valkey"
	}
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
	return infoFields(text), err
}

func infoFields(text string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields
}

func redisCPU(ctx context.Context, client redis.Cmdable) (time.Duration, error) {
	info, err := redisInfo(ctx, client, "cpu")
	user, userErr := time.ParseDuration(info["used_cpu_user"] + "s")
	system, systemErr := time.ParseDuration(info["used_cpu_sys"] + "s")
	return user + system, errors.Join(err, userErr, systemErr)
}
