package zklock

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbench/lockbench/internal/conn/zkconn"
	"github.com/lockbench/lockbench/strategies"
)

// The server appends ten digits to a name, so numbers compare as text.
const numberSeparator = "-lock-"

// A ticket is one contender's place in the queue of a lock.
type ticket struct {
	*zkconn.Conn
	// queue is the lock's node. The contender's node in it is named prefix and a number.
	queue, prefix string
	// node is the path of that node, if it is known to have been created.
	node string
	// session is the one in which the node was last seen.
	session int64
	// unanswered is set once a creation's reply has been lost. From then on only
	// the prefix tells which nodes are this ticket's.
	unanswered bool
}

// awaitTurn returns nil when the ticket is first in the queue. After an error it
// must be withdrawn.
func (t *ticket) awaitTurn(ctx context.Context, req strategies.Request) error {
	deadline := time.Now().Add(req.Wait)
	waiting := sync.OnceFunc(req.Waiting)
	for ctx.Err() == nil {
		before, err := t.findPlace()
		if err == nil && before == "" {
			return nil
		}
		if err == nil {
			err = t.outwait(ctx, before, deadline, waiting)
		}
		if err != nil && !errors.Is(err, errNotListed) && !t.Interrupted(err) {
			return err
		}
	}
	return ctx.Err()
}

// errNotListed means that the node went with its session, or was never created.
// Having nobody ahead then proves nothing, and the ticket must queue again.
var errNotListed = errors.New("own node is not listed")

// findPlace joins the queue if need be, and names the node just ahead, if any.
func (t *ticket) findPlace() (before string, err error) {
	if t.node == "" {
		if err := t.join(); err != nil {
			return "", err
		}
	}
	names, _, err := t.Children(t.queue)
	if err != nil {
		return "", err
	}
	own, before := place(names, t.prefix)
	if own == "" {
		t.node = ""
		return "", errNotListed
	}
	t.node = t.queue + "/" + own
	t.session = t.SessionID()
	return before, nil
}

// place finds the lowest name with the prefix, and the name just below it. There
// are two with the prefix if a creation given up for lost got through after all.
func place(names []string, prefix string) (own, before string) {
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && (own == "" || name < own) {
			own = name
		}
	}
	for _, name := range names {
		if n := number(name); n < number(own) && n > number(before) {
			before = name
		}
	}
	return own, before
}

func number(name string) string {
	_, digits, _ := strings.Cut(name, numberSeparator)
	return digits
}

func (t *ticket) join() error {
	if t.unanswered {
		nodes, err := t.search()
		if err != nil {
			return err
		}
		if len(nodes) > 0 {
			t.node = nodes[0]
			return nil
		}
	}
	node, err := t.Create(t.queue+"/"+t.prefix, nil, zk.FlagEphemeralSequential, t.ACL)
	switch {
	case err == nil:
		t.node = node
	case t.Interrupted(err):
		t.unanswered = true
	case errors.Is(err, zk.ErrNoNode):
		for _, parent := range []string{path.Dir(t.queue), t.queue} {
			_, err := t.Create(parent, nil, zk.FlagPersistent, t.ACL)
			if err != nil && !errors.Is(err, zk.ErrNodeExists) {
				return err
			}
		}
		return errNotListed
	}
	return err
}

// search finds the ticket's nodes by their prefix.
func (t *ticket) search() (nodes []string, err error) {
	// The new connection's server may lag behind the one that took the creation.
	if _, err := t.Sync(t.queue); err != nil {
		return nil, err
	}
	names, _, err := t.Children(t.queue)
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil
	}
	for _, name := range names {
		if strings.HasPrefix(name, t.prefix) {
			nodes = append(nodes, t.queue+"/"+name)
		}
	}
	return nodes, err
}

// outwait returns nil when the queue is worth another look.
func (t *ticket) outwait(ctx context.Context, before string, deadline time.Time, waiting func()) error {
	if !time.Now().Before(deadline) {
		return strategies.ErrNotAcquired
	}
	// Unlike exists, getData leaves no watch behind on a node that is already gone.
	_, _, changed, err := t.GetW(t.queue + "/" + before)
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	if err != nil {
		return err
	}
	waiting()
	select {
	case <-changed:
		return nil
	case <-time.After(time.Until(deadline)):
		return strategies.ErrNotAcquired
	case <-ctx.Done():
		return ctx.Err()
	}
}

// withdraw deletes the ticket's node, however many connections that takes: left
// in a living session, it would block everyone behind it for good.
func (t *ticket) withdraw() error {
	for repeated := false; ; repeated = true {
		err := t.deleteNodes()
		switch {
		case t.Interrupted(err):
		case !errors.Is(err, zk.ErrNoNode):
			return err
		case repeated && t.SessionID() == t.session:
			return nil // the deletion whose reply was lost had run
		default:
			return strategies.ErrNotHeld
		}
	}
}

func (t *ticket) deleteNodes() error {
	if t.unanswered {
		nodes, err := t.search()
		if err != nil {
			return err
		}
		for _, node := range nodes {
			if node == t.node {
				continue
			}
			if err := t.Delete(node, -1); err != nil && !errors.Is(err, zk.ErrNoNode) {
				return err
			}
		}
	}
	if t.node == "" {
		return nil
	}
	return t.Delete(t.node, -1)
}
