package servers

import (
	"cmp"
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// redisReplication has a Sentinel promote the replica.
type redisReplication struct {
	program  string
	sentinel *node
}

const primaryName = "lockbench"

// replicateRedis closes the deployment after an error.
func replicateRedis(ctx context.Context, d *deployment, program string) error {
	sentinel, err := startNode(ctx, redisRecipe(program, "--sentinel"))
	d.cleanups.add(sentinel.remove)
	if err != nil {
		d.Close()
		return err
	}
	r, err := replicate(ctx, d, redisReplication{program: program, sentinel: sentinel})
	d.mendAhead = true // FreezeReplica must not wait for a replica
	d.failOver = func(ctx context.Context) (string, error) {
		promoted := "its replica"
		if r.frozen {
			promoted = "a replica that had not received the last writes"
		}
		return "the primary was killed, and Sentinel promoted " + promoted, r.replacePrimary(ctx)
	}
	return err
}

func (r redisReplication) follow(ctx context.Context, primary *node, port string) (*node, error) {
	replica, err := startNode(ctx, redisRecipe(r.program, "--replicaof", "127.0.0.1", port))
	if err != nil {
		return replica, err
	}
	replica.recipe = primary.recipe // for a restart after its promotion
	if err := replica.awaitReply(ctx, "its link did not come up", "master_link_status:up", "INFO"); err != nil {
		return replica, err
	}
	return replica, r.monitor(ctx, primary)
}

// monitor has Sentinel learn of the pair and leave it alone until promote: a busy
// machine must not set it off, nor may it lead the replica round the link.
func (r redisReplication) monitor(ctx context.Context, primary *node) error {
	const never = 2_000_000_000
	_ = r.sentinel.tell(ctx, "SENTINEL", "REMOVE", primaryName) // the pair before, if there was one
	err := r.sentinel.tell(ctx, "SENTINEL", "MONITOR", primaryName, "127.0.0.1", primary.port, 1)
	if err := cmp.Or(err, r.setPatience(ctx, never, never)); err != nil {
		return err
	}
	return r.sentinel.awaitReply(ctx, "the replica is not known to Sentinel", `runid [0-9a-f]{40}`,
		"SENTINEL", "REPLICAS", primaryName)
}

func (r redisReplication) setPatience(ctx context.Context, downAfterMs, failoverMs int) error {
	return r.sentinel.tell(ctx, "SENTINEL", "SET", primaryName,
		"failover-timeout", failoverMs, "down-after-milliseconds", downAfterMs)
}

func (redisReplication) catchUp(ctx context.Context, primary, _ *node) error {
	client := redisOf(primary)
	defer client.Close()
	// WAIT covers the stream up to its own connection's last write.
	pipe := client.Pipeline()
	pipe.Publish(ctx, primaryName, "")
	caughtUp := pipe.Do(ctx, "WAIT", 1, redisconn.Timeout.Milliseconds()/2)
	if _, err := pipe.Exec(ctx); err != nil || caughtUp.Val() == int64(1) {
		return err
	}
	return errors.New(replicaLags)
}

func (r redisReplication) promote(ctx context.Context, replica *node, _ *proxy.Proxy) error {
	// The second limit is how soon Sentinel tries again if the replica was slow to answer.
	if err := r.setPatience(ctx, 300, 1000); err != nil {
		return err
	}
	if err := replica.awaitReply(ctx, "it did not become the master", "role:master", "INFO"); err != nil {
		return err
	}
	return r.sentinel.tell(ctx, "SENTINEL", "REMOVE", primaryName)
}
