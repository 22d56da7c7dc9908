// Package zklock is ZooKeeper's lock recipe, with a limit on the wait.
package zklock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/zkconn"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/strategies"
)

// Strategy is `zookeeper`: a queue of ephemeral sequential nodes, each watching
// the one before.
func Strategy() strategies.Strategy {
	return strategies.Strategy{
		Name:    "zookeeper",
		Summary: "ZooKeeper's lock recipe: each waiter has an ephemeral node, and watches the one before it",
		Explanation: strategies.Explanation{
			Mechanism: "Each contender creates a numbered node under the lock's own, and the lowest number holds the " +
				"lock. A waiter watches only the node before its own, so a release wakes one waiter, in order of " +
				"arrival. The nodes belong to the process's one session, which pings keep alive; they go when it " +
				"ends. The lease is the session timeout, which the server forces into its own range (4s to 40s as " +
				"shipped). A random prefix lets a contender find its node after a lost reply, and one that gives up " +
				"deletes its node, after reconnecting if need be.",
			Commands: []string{
				"create LOCK/RANDOM-lock- (ephemeral, sequential)",
				"getChildren LOCK: hold if the own node is listed, and lowest",
				"otherwise getData on the node before, with a watch; when it fires, list again",
				"release: delete the own node",
				"ping, three times in each session timeout (not counted as a command)",
			},
			Breaks: "A holder that is paused or cut off for longer than the session timeout loses its node without " +
				"being told, and writes alongside the next holder. The recipe is not reentrant: a holder that asks " +
				"again queues behind itself. Every acquire and release is a write synced to disk, and every waiter " +
				"lists the whole queue, so a long queue costs its length squared.",
			Instead: "Where a pause must not oversell, have the store check a rising token, as `fenced` and " +
				"`handoff` do; the node's number can be that token. For re-entry, count holds in the client, as " +
				"Curator's InterProcessMutex does.",
			Show: "lockbench faults --strategy zookeeper --fault slow,pause,nested",
		},
		Needs:       strategies.ZooKeeper,
		Renewed:     true,
		Prepare:     prepare,
		Open:        open,
		Connections: func(strategies.Env) int { return 1 },
	}
}

// A locker is one session, shared by all the contenders of a process.
type locker struct {
	*zkconn.Conn
	// home is the parent of every lock's node.
	home string
}

func open(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
	l, err := connect(ctx, env)
	if err != nil {
		return nil, err
	}
	l.CountWith(env.Meter)
	return l, nil
}

func connect(ctx context.Context, env strategies.Env) (*locker, error) {
	address, err := zkconn.Parse(env.Servers[0])
	if err != nil {
		return nil, err
	}
	conn, err := zkconn.Open(ctx, address, env.TTL)
	if err != nil {
		return nil, fmt.Errorf("cannot use ZooKeeper at %s: %w", secret.ShownAddress(address.String()), err)
	}
	return &locker{Conn: conn, home: path.Join(conn.Root, env.Namespace)}, nil
}

// preparedItems bounds what is stored ahead of need. The node of a later item
// is created by its first contender.
const preparedItems = 1000

// prepare creates the locks' nodes, so that doing so is not timed.
func prepare(ctx context.Context, env strategies.Env) error {
	env.TTL = bounded.Timeout // a short session could expire meanwhile
	l, err := connect(ctx, env)
	if err != nil {
		return err
	}
	defer l.Close()
	creations := []any{&zk.CreateRequest{Path: l.home, Acl: l.ACL}}
	for item := range min(env.Items, preparedItems) {
		creations = append(creations, &zk.CreateRequest{Path: l.nodeOf(env.Key(item)), Acl: l.ACL})
	}
	err = bounded.Call(ctx, func() error {
		_, err := l.Multi(creations...)
		return err
	})
	if err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return fmt.Errorf("cannot create ZooKeeper nodes: %w", l.Explain(err))
	}
	return nil
}

func (l *locker) nodeOf(key string) string { return l.home + "/" + url.PathEscape(key) }

func (l *locker) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	return bounded.Acquire(ctx, req.Wait, func(ctx context.Context) (strategies.Hold, error) {
		t := &ticket{Conn: l.Conn, queue: l.nodeOf(req.Key), prefix: rand.Text() + numberSeparator}
		if err := t.awaitTurn(ctx, req); err != nil {
			_ = t.withdraw() // there may be no node to delete
			return strategies.Hold{}, l.Explain(err)
		}
		return bounded.Hold(t.withdraw), nil
	})
}

func (l *locker) Lease() time.Duration { return l.Timeout() }

func (l *locker) Close() error {
	l.Conn.Close()
	return nil
}
