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

// A replicated Redis gives a deployment's one node a replica and a Sentinel.
// Clients connect to a front that follows Sentinel's choice, as a virtual IP or a
// managed endpoint would, so a lock needs no Sentinel support to undergo a failover.
type replicated struct {
	*deployment
	program  string
	sentinel *node
	front    *proxy.Proxy
	// replica follows the primary through link. Both are nil from a breakage until mended.
	replica *node
	link    *proxy.Proxy
	frozen  bool
}

const primaryName = "lockbench"

func replicate(ctx context.Context, d *deployment, program string) (_ *replicated, err error) {
	r := &replicated{deployment: d, program: program}
	d.mend, d.mendAhead = r.addReplica, true // FreezeReplica must not wait for one
	if r.front, err = proxy.Start(r.primary().host(), proxy.Options{}); err != nil {
		return nil, err
	}
	d.cleanups = append(d.cleanups, r.front.Close, r.dropReplica)
	if r.sentinel, err = newNode(ctx, redisRecipe(program, "--sentinel")); err != nil {
		return nil, err
	}
	d.cleanups = append(d.cleanups, r.sentinel.remove)
	if err := r.sentinel.start(ctx); err != nil {
		return nil, err
	}
	return r, r.addReplica(ctx)
}

func (r *replicated) primary() *node { return r.nodes[0] }

func (r *replicated) addReplica(ctx context.Context) (err error) {
	if r.replica != nil {
		return nil
	}
	defer func() {
		if err != nil {
			r.dropReplica()
		}
	}()
	if r.link, err = proxy.Start(r.primary().host(), proxy.Options{}); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(r.link.Address())
	if r.replica, err = newNode(ctx, redisRecipe(r.program, "--replicaof", host, port)); err != nil {
		return err
	}
	if err := r.replica.start(ctx); err != nil {
		return err
	}
	r.replica.recipe = r.primary().recipe // for a restart after its promotion
	if err := awaitRedisInfo(ctx, r.replica, "master_link_status", "up"); err != nil {
		return err
	}
	return r.withSentinel(func(sentinel *redis.SentinelClient) error { return r.monitor(ctx, sentinel) })
}

// monitor has Sentinel learn of the pair and leave it alone until failOver: a busy
// machine must not set it off, nor may it lead the replica round the link.
func (r *replicated) monitor(ctx context.Context, sentinel *redis.SentinelClient) error {
	_ = sentinel.Remove(ctx, primaryName) // the pair before, if there was one
	err := errors.Join(sentinel.Monitor(ctx, primaryName, "127.0.0.1", strconv.Itoa(r.primary().port), "1").Err(),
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

func (r *replicated) dropReplica() {
	if r.replica != nil {
		r.replica.remove()
	}
	if r.link != nil {
		r.link.Close()
	}
	r.replica, r.link, r.frozen = nil, nil, false
}

func (r *replicated) freeze(ctx context.Context) error {
	if r.frozen {
		return nil
	}
	r.frozen = true
	defer r.link.Replies.Shut()
	return withRedis(r.primary(), func(primary *redis.Client) error {
		// WAIT covers the stream up to its own connection's last write.
		var caughtUp *redis.Cmd
		_, err := primary.Pipelined(ctx, func(pipe redis.Pipeliner) error {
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

func (r *replicated) failOver(ctx context.Context) (string, error) {
	story := "the primary was killed, and Sentinel promoted its replica"
	if r.frozen {
		story = "the primary was killed, and Sentinel promoted a replica that had not received the last writes"
	}
	r.primary().kill()
	// The second limit is how soon Sentinel tries again if the replica was slow to answer.
	if err := r.withSentinel(func(sentinel *redis.SentinelClient) error { return setPatience(ctx, sentinel, "300", "1000") }); err != nil {
		return "", err
	}
	if err := awaitRedisInfo(ctx, r.replica, "role", "master"); err != nil {
		return "", fmt.Errorf("the replica was not promoted: %w", err)
	}
	r.nodes[0], r.replica = r.replica, r.primary()
	defer r.dropReplica()
	err := r.withSentinel(func(sentinel *redis.SentinelClient) error { return sentinel.Remove(ctx, primaryName).Err() })
	return story, errors.Join(err, r.front.Redirect(r.primary().host()), r.reconnect(ctx))
}

func (r *replicated) withSentinel(do func(*redis.SentinelClient) error) error {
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
