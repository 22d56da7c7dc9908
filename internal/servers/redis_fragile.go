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
	"github.com/lockbench/lockbench/results"
)

const errStandInUnbreakable = NotAtHand("the embedded stand-in is no process that could die; install redis-server, and leave out --embedded")

func breakableRedis(options Options) (string, error) {
	program, installed := findRedis()
	if options.Embedded || !installed {
		return "", errStandInUnbreakable
	}
	return program, nil
}

func fragileRedis(ctx context.Context, options Options, breakage Breakage) (*Service, error) {
	program, err := breakableRedis(options)
	if err != nil {
		return nil, err
	}
	if breakage == Failover {
		return startReplicated(ctx, program)
	}
	return startFragileNode(ctx, program, breakage)
}

// fragileRedlock is a group whose first node breaks.
func fragileRedlock(ctx context.Context, options Options, breakage Breakage) (*Service, error) {
	program, err := breakableRedis(options)
	if err != nil {
		return nil, err
	}
	var first *Service
	group, err := openGroup(redlockNodes, func(i int) (node *Service, err error) {
		if node, err = startFragileNode(ctx, program, breakage); i == 0 {
			first = node
		}
		return node, err
	})
	if err != nil {
		return nil, err
	}
	group.Break = func(ctx context.Context) (string, error) {
		story, err := first.Break(ctx)
		return "of the five nodes, " + story, err
	}
	return group, nil
}

// startFragileNode is a lone node, which under Failover stays down.
func startFragileNode(ctx context.Context, program string, breakage Breakage) (*Service, error) {
	node, err := startRedisNode(ctx, program)
	if err != nil {
		return nil, err
	}
	service, err := node.service(ctx)
	if err != nil {
		return nil, err
	}
	service.CPU = nil
	service.Break = func(ctx context.Context) (string, error) {
		node.process.Kill()
		if breakage == Failover {
			service.Ping = func(context.Context) error { return nil }
			return "one server was killed and stays down", nil
		}
		if err := node.start(ctx); err != nil {
			return "", err
		}
		return "one server was killed and came back empty", await(ctx, service.Ping)
	}
	return service, nil
}

// A replicated Redis is a primary, a replica and a Sentinel. Clients connect to a
// front that follows Sentinel's choice, as a virtual IP or a managed endpoint
// would, so a lock needs no Sentinel support to undergo a failover.
type replicated struct {
	primary, replica, sentinel *redisNode
	replication, front         *proxy.Proxy
	undo                       []func()
}

const primaryName = "lockbench"

func startReplicated(ctx context.Context, program string) (*Service, error) {
	r := &replicated{}
	stop := func() {
		for _, undo := range r.undo {
			undo()
		}
	}
	if err := r.start(ctx, program); err != nil {
		stop()
		return nil, err
	}
	service, err := ownRedis(ctx, "redis://"+r.front.Address(), results.OriginPrivate, stop)
	if err != nil {
		return nil, err
	}
	service.CPU, service.Info.Nodes = nil, 2
	service.BeforeLocking = r.startLag
	service.Break = func(ctx context.Context) (string, error) {
		if err := r.failOver(ctx); err != nil {
			return "", err
		}
		return "the primary was killed, and Sentinel promoted a replica that had not received the lock", await(ctx, service.Ping)
	}
	return service, nil
}

func (r *replicated) start(ctx context.Context, program string) (err error) {
	node := func(arguments ...string) (*redisNode, error) {
		n, err := startRedisNode(ctx, program, arguments...)
		if err == nil {
			r.undo = append(r.undo, n.stop)
		}
		return n, err
	}
	if r.primary, err = node("--repl-diskless-sync", "no"); err != nil {
		return err
	}
	for _, p := range []**proxy.Proxy{&r.replication, &r.front} {
		if *p, err = proxy.Start(loopback(r.primary.port), proxy.Options{}); err != nil {
			return err
		}
		r.undo = append(r.undo, (*p).Close)
	}
	host, port, _ := net.SplitHostPort(r.replication.Address())
	if r.replica, err = node("--replicaof", host, port); err != nil {
		return err
	}
	if err := awaitRedisInfo(ctx, r.replica, "master_link_status", "up"); err != nil {
		return err
	}
	if r.sentinel, err = node("--sentinel"); err != nil {
		return err
	}
	return r.withSentinel(func(sentinel *redis.SentinelClient) error {
		// Sentinel starts to suspect the primary only in failOver, so that a busy
		// machine cannot set it off early.
		if err := sentinel.Monitor(ctx, primaryName, "127.0.0.1", strconv.Itoa(r.primary.port), "1").Err(); err != nil {
			return err
		}
		return await(ctx, func(ctx context.Context) error {
			replicas, err := sentinel.Replicas(ctx, primaryName).Result()
			if err == nil && (len(replicas) == 0 || replicas[0]["runid"] == "") {
				err = errors.New("the replica is not known to Sentinel")
			}
			return err
		})
	})
}

// startLag lets the replica receive all that has been written, and nothing more.
func (r *replicated) startLag(ctx context.Context) error {
	primary := r.primary.client()
	defer func() { _ = primary.Close() }()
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
	r.replication.Replies.Shut()
	return err
}

func (r *replicated) failOver(ctx context.Context) error {
	r.primary.process.Kill()
	err := r.withSentinel(func(sentinel *redis.SentinelClient) error {
		return sentinel.Set(ctx, primaryName, "down-after-milliseconds", "300").Err()
	})
	if err != nil {
		return err
	}
	if err := awaitRedisInfo(ctx, r.replica, "role", "master"); err != nil {
		return fmt.Errorf("the replica was not promoted: %w", err)
	}
	return r.front.Redirect(loopback(r.replica.port))
}

func (r *replicated) withSentinel(do func(*redis.SentinelClient) error) error {
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: loopback(r.sentinel.port), Protocol: 2, DisableIdentity: true})
	return errors.Join(do(sentinel), sentinel.Close())
}

func (n *redisNode) client() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: loopback(n.port), Protocol: 2, DisableIdentity: true, ReadTimeout: redisconn.Timeout})
}

func awaitRedisInfo(ctx context.Context, node *redisNode, field, want string) error {
	client := node.client()
	defer func() { _ = client.Close() }()
	return await(ctx, func(ctx context.Context) error {
		info, err := redisInfo(ctx, client, "replication")
		if err == nil && info[field] != want {
			err = fmt.Errorf("its %s is still %s", field, info[field])
		}
		return err
	})
}
