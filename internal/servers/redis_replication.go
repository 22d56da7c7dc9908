package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// redisReplication has a Sentinel promote the replica.
type redisReplication struct {
	program  string
	sentinel *node
}

const primaryName = "lockbench"

func replicateRedis(ctx context.Context, d *deployment, program string) (*replicated, error) {
	sentinel, err := newNode(ctx, redisRecipe(program, "--sentinel"))
	if err != nil {
		return nil, err
	}
	d.cleanups = append(d.cleanups, sentinel.remove)
	if err := sentinel.start(ctx); err != nil {
		return nil, err
	}
	d.mendAhead = true // FreezeReplica must not wait for a replica
	return replicate(ctx, d, redisReplication{program, sentinel})
}

func (r redisReplication) follow(ctx context.Context, primary *node, link string) (*node, error) {
	host, port, _ := net.SplitHostPort(link)
	replica, err := newNode(ctx, redisRecipe(r.program, "--replicaof", host, port))
	if err != nil {
		return nil, err
	}
	if err := replica.start(ctx); err != nil {
		return replica, err
	}
	replica.recipe = primary.recipe // for a restart after its promotion
	if err := awaitRedisInfo(ctx, replica, "master_link_status", "up"); err != nil {
		return replica, err
	}
	return replica, r.withSentinel(func(sentinel *redis.SentinelClient) error { return monitor(ctx, sentinel, primary) })
}

// monitor has Sentinel learn of the pair and leave it alone until promote: a busy
// machine must not set it off, nor may it lead the replica round the link.
func monitor(ctx context.Context, sentinel *redis.SentinelClient, primary *node) error {
	_ = sentinel.Remove(ctx, primaryName) // the pair before, if there was one
	err := errors.Join(sentinel.Monitor(ctx, primaryName, "127.0.0.1", strconv.Itoa(primary.port), "1").Err(),
		setPatience(ctx, sentinel, "2000000000", "2000000000"))
	if err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		replicas, err := sentinel.Replicas(ctx, primaryName).Result()
		if err == nil && (len(replicas) == 0 || replicas[0]["runid"] == "") {
			err = errors.New("the replica is not known to Sentinel")
		}
		return err
	})
}

func setPatience(ctx context.Context, sentinel *redis.SentinelClient, downAfterMs, failoverMs string) error {
	return errors.Join(sentinel.Set(ctx, primaryName, "failover-timeout", failoverMs).Err(),
		sentinel.Set(ctx, primaryName, "down-after-milliseconds", downAfterMs).Err())
}

func (redisReplication) catchUp(ctx context.Context, primary, _ *node) error {
	return withRedis(primary, func(client *redis.Client) error {
		// WAIT covers the stream up to its own connection's last write.
		var caughtUp *redis.Cmd
		_, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			pipe.Publish(ctx, primaryName, "")
			caughtUp = pipe.Do(ctx, "WAIT", 1, (redisconn.Timeout / 2).Milliseconds())
			return nil
		})
		if err == nil && caughtUp.Val() != int64(1) {
			err = errors.New("the replica did not catch up")
		}
		return err
	})
}

func (r redisReplication) promote(ctx context.Context, replica *node, _ *proxy.Proxy) error {
	return r.withSentinel(func(sentinel *redis.SentinelClient) error {
		// The second limit is how soon Sentinel tries again if the replica was slow to answer.
		if err := setPatience(ctx, sentinel, "300", "1000"); err != nil {
			return err
		}
		if err := awaitRedisInfo(ctx, replica, "role", "master"); err != nil {
			return err
		}
		return sentinel.Remove(ctx, primaryName).Err()
	})
}

func (r redisReplication) withSentinel(do func(*redis.SentinelClient) error) error {
	sentinel := redis.NewSentinelClient(ownOptions(r.sentinel))
	return errors.Join(do(sentinel), sentinel.Close())
}

func awaitRedisInfo(ctx context.Context, n *node, field, want string) error {
	return withRedis(n, func(client *redis.Client) error {
		return await(ctx, func(ctx context.Context) error {
			info, err := redisInfo(ctx, client, "replication")
			if err == nil && info[field] != want {
				err = fmt.Errorf("its %s is still %s", field, info[field])
			}
			return err
		})
	})
}
