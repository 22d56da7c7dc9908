package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
	"github.com/lockbench/lockbench/internal/conn/zkconn"
)

var zookeeperDriver = ensembleDriver{
	product:    "ZooKeeper",
	durability: "forceSync=yes",
	parse:      zkconn.Parse,
	member:     connectZooKeeper,
	sweep:      sweepZooKeeper,
	find:       findZooKeeper,
	warmUp:     warmZooKeeper,
}

const zookeeperSession = 30 * time.Second

// connectZooKeeper describes a running ZooKeeper. By default it answers srvr
// alone of the four-letter commands, so it tells its version but not its limit.
func connectZooKeeper(ctx context.Context, host hostlist.List, _ []byte) (*Service, error) {
	session, err := zkconn.Open(ctx, host, zookeeperSession)
	if err != nil {
		return nil, err
	}
	// The root is listed, as the sweep will do: some versions let anyone ask whether a node exists.
	err = bounded.Call(ctx, func() error {
		_, _, err := session.Children(session.Root)
		return session.Explain(err)
	})
	if errors.Is(err, zk.ErrNoNode) {
		err = fmt.Errorf("the chroot %s does not exist; create it, or leave it out of the address", session.Root)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	service := &Service{
		Spare: Unlimited,
		Ping: func(ctx context.Context) error {
			return bounded.Call(ctx, func() error {
				_, _, err := session.Exists(session.Root)
				return err
			})
		},
		Close: session.Close,
	}
	server := host.Hosts[0]
	service.Info.Version = askZooKeeperFor(ctx, server, "srvr", `Zookeeper version: *([\d.]+)`)
	if limit, _ := strconv.Atoi(askZooKeeperFor(ctx, server, "conf", `maxClientCnxns=(\d+)`)); limit > 0 {
		// The question's own connection is listed too. The one kept for Ping is in
		// use even where the server does not list it.
		connections, asker := askZooKeeper(ctx, server, "cons")
		service.limitTo(limit-max(1, strings.Count(connections, "/"+asker+":")-1), "maxClientCnxns")
	}
	return service, nil
}

// askZooKeeper returns the reply to a four-letter command, empty if there was none,
// and the IP address that the question came from.
func askZooKeeper(ctx context.Context, host, command string) (reply, asker string) {
	// A server that is still starting may accept a connection and never answer.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return "", ""
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	_, _ = io.WriteString(socket, command)
	text, _ := io.ReadAll(io.LimitReader(socket, 16<<20))
	asker, _, _ = net.SplitHostPort(socket.LocalAddr().String())
	return string(text), asker
}

// askZooKeeperFor returns the pattern's group in the reply, or "".
func askZooKeeperFor(ctx context.Context, host, command, pattern string) string {
	reply, _ := askZooKeeper(ctx, host, command)
	if match := regexp.MustCompile(pattern).FindStringSubmatch(reply); match != nil {
		return match[1]
	}
	return ""
}

// sweepDepth finds a user's lock under a prefix such as /app/locks, without
// reading the whole of a large tree.
const sweepDepth = 3

func sweepZooKeeper(ctx context.Context, list hostlist.List, _ []byte, run string) error {
	conn, err := zkconn.Open(ctx, list, zookeeperSession)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	if _, err := conn.Sync(conn.Root); err != nil {
		return err
	}
	return conn.Explain(sweepNodes(conn, conn.Root, run, sweepDepth))
}

// sweepNodes looks so many levels below a node for those that are named after the run, and deletes them
// with all that they hold.
func sweepNodes(conn *zkconn.Conn, node, run string, depth int) error {
	ours := strings.Contains(strings.TrimPrefix(node, conn.Root), run)
	if depth <= 0 && !ours {
		return nil
	}
	children, _, err := conn.Children(node)
	var below errgroup.Group
	below.SetLimit(16) // requests that overlap share one sync to disk
	for _, child := range children {
		below.Go(func() error { return sweepNodes(conn, path.Join(node, child), run, depth-1) })
	}
	err = cmp.Or(err, below.Wait())
	if err == nil && ours {
		err = conn.Delete(node, -1)
	}
	switch {
	case errors.Is(err, zk.ErrNotEmpty): // a child has come meanwhile
		return sweepNodes(conn, node, run, depth)
	case errors.Is(err, zk.ErrNoNode), errors.Is(err, zk.ErrNoAuth) && children == nil && !ours && node != conn.Root:
		return nil // it has gone, or is someone else's
	}
	return err
}
