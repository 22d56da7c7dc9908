package servers

import (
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
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
)

func joinZooKeeper(ctx context.Context, address string, _ Options) (*Service, error) {
	list, err := zkconn.Parse(address)
	if err != nil {
		return nil, err
	}
	service, err := connectZooKeeper(ctx, list)
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		err = fmt.Errorf("%w; start it or correct the address, or leave the flag out to use a private server", err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use ZooKeeper at %s: %w", secret.ShownAddress(list.String()), err)
	}
	service.Info.Origin, service.Info.Address = results.OriginGuest, secret.ShownAddress(list.String())
	return service, nil
}

// connectZooKeeper describes a running ZooKeeper. By default it answers srvr
// alone of the four-letter commands, so it tells its version but not its limit.
func connectZooKeeper(ctx context.Context, list hostlist.List) (*Service, error) {
	conns, err := reachAny(list.Hosts, func(host string) (*zkconn.Conn, error) {
		return zkconn.Open(ctx, list.Only(host), 30*time.Second)
	})
	if err != nil {
		return nil, err
	}
	service := &Service{
		Addresses: []string{list.String()},
		Info: results.Server{
			Product: "ZooKeeper", Nodes: len(list.Hosts), Durability: "not told; by default forceSync=yes",
			Version: versionNumber.FindString(askZooKeeper(ctx, conns[0].Server(), "srvr").field("Zookeeper version:")),
		},
		Spare: Unlimited,
		Ping: func(ctx context.Context) error {
			return onEach(conns, func(conn *zkconn.Conn) error { return pingZooKeeper(ctx, conn) })
		},
		Sweep: func(ctx context.Context, run string) error { return sweepZooKeeper(ctx, list, run) },
		Close: func() { _ = onEach(conns, func(conn *zkconn.Conn) error { conn.Close(); return nil }) },
	}
	if err := checkZooKeeperRoot(ctx, conns[0]); err != nil {
		service.Close()
		return nil, err
	}
	for _, conn := range conns {
		if spare := spareZooKeeperConnections(ctx, conn.Server()); spare < service.Spare {
			service.Spare, service.SpareSetting = spare, "maxClientCnxns"
		}
	}
	return service, nil
}

var versionNumber = regexp.MustCompile(`^\d+(\.\d+)+`)

func pingZooKeeper(ctx context.Context, conn *zkconn.Conn) error {
	return bounded.Call(ctx, func() error {
		_, _, err := conn.Exists(conn.Root)
		return err
	})
}

// checkZooKeeperRoot lists it, as the sweep will: some versions let anyone ask
// whether a node exists.
func checkZooKeeperRoot(ctx context.Context, conn *zkconn.Conn) error {
	return bounded.Call(ctx, func() error {
		_, _, err := conn.Children(conn.Root)
		if errors.Is(err, zk.ErrNoNode) {
			return fmt.Errorf("the chroot %s does not exist; create it, or leave it out of the address", conn.Root)
		}
		return conn.Explain(err)
	})
}

// A zookeeperAnswer is the reply to a four-letter command, empty if there was none.
type zookeeperAnswer struct {
	text string
	// asker is the IP address that the question came from.
	asker string
}

func askZooKeeper(ctx context.Context, host, command string) zookeeperAnswer {
	// A server that is still starting may accept a connection and never answer.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return zookeeperAnswer{}
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, command)
	text, _ := io.ReadAll(io.LimitReader(conn, 16<<20))
	asker, _, _ := net.SplitHostPort(conn.LocalAddr().String())
	return zookeeperAnswer{string(text), asker}
}

func (a zookeeperAnswer) field(label string) string {
	for line := range strings.Lines(a.text) {
		if value, found := strings.CutPrefix(line, label); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func spareZooKeeperConnections(ctx context.Context, host string) int {
	limit, _ := strconv.Atoi(askZooKeeper(ctx, host, "conf").field("maxClientCnxns="))
	if limit <= 0 {
		return Unlimited
	}
	// The question's own connection is listed too. The one kept for Ping is in
	// use even where the server does not list it.
	connections := askZooKeeper(ctx, host, "cons")
	return limit - max(1, strings.Count(connections.text, "/"+connections.asker+":")-1)
}

// sweepDepth finds a user's lock under a prefix such as /app/locks, without
// reading the whole of a large tree.
const sweepDepth = 3

// sweepZooKeeper opens a session of its own, on whichever host is still up.
func sweepZooKeeper(ctx context.Context, list hostlist.List, run string) error {
	conn, err := zkconn.Open(ctx, list, 30*time.Second)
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

func sweepNodes(conn *zkconn.Conn, parent, run string, depth int) error {
	children, _, err := conn.Children(parent)
	if errors.Is(err, zk.ErrNoNode) || (errors.Is(err, zk.ErrNoAuth) && parent != conn.Root) {
		return nil // someone else's
	}
	if err != nil {
		return err
	}
	return onChildren(parent, children, func(node string) error {
		switch {
		case strings.Contains(path.Base(node), run):
			return deleteNodes(conn, node)
		case depth > 1:
			return sweepNodes(conn, node, run, depth-1)
		}
		return nil
	})
}

func deleteNodes(conn *zkconn.Conn, node string) error {
	err := conn.Delete(node, -1)
	for errors.Is(err, zk.ErrNotEmpty) {
		var children []string
		if children, _, err = conn.Children(node); err == nil {
			err = onChildren(node, children, func(child string) error { return deleteNodes(conn, child) })
		}
		if err == nil {
			err = conn.Delete(node, -1)
		}
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return err
}

// onChildren overlaps requests, so that many deletions share one sync to disk.
func onChildren(parent string, children []string, do func(node string) error) error {
	var all errgroup.Group
	all.SetLimit(16)
	for _, child := range children {
		all.Go(func() error { return do(path.Join(parent, child)) })
	}
	return all.Wait()
}
