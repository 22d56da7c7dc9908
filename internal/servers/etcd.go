package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/etcdconn"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

var etcdDriver = ensembleDriver{
	product:    "etcd",
	durability: "fsync on every commit",
	parse:      etcdconn.Parse,
	member:     connectEtcd,
	sweep:      sweepEtcd,
	find:       findEtcd,
}

// connectEtcd describes a running etcd, which has no limit on connections.
func connectEtcd(ctx context.Context, host hostlist.List, tlsCA []byte) (*Service, error) {
	client, err := etcdconn.Open(ctx, host, tlsCA)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, bounded.Timeout)
	defer cancel()
	service := &Service{
		Spare: Unlimited,
		// This read needs a quorum and the user's permission. It waits behind pending writes, so it shows the
		// stall of a server that still answers health checks. Unlike the client's Get it is never retried.
		Ping: func(ctx context.Context) error {
			kv := etcdserverpb.NewKVClient(client.ActiveConnection())
			_, err := kv.Range(ctx, &etcdserverpb.RangeRequest{Key: []byte("lockbench")})
			return clientv3.ContextError(ctx, err)
		},
		Close: func() { _ = client.Close() },
	}
	if err := service.Ping(ctx); err != nil {
		service.Close()
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("it served no read in %s; check that most of its members are up", bounded.Timeout)
		}
		return nil, etcdconn.Explain(err)
	}
	status, members, _ := askEtcd(ctx, client) // a user with a narrow role may be denied either answer
	service.Info.Version = status.GetVersion()
	service.Info.Nodes = len(members)
	return service, nil
}

// askEtcd needs no quorum, and uses the client's connection; the client's own Status makes another.
func askEtcd(
	ctx context.Context,
	client *clientv3.Client,
) (*etcdserverpb.StatusResponse, []*etcdserverpb.Member, error) {
	link := client.ActiveConnection()
	status, statusErr := etcdserverpb.NewMaintenanceClient(link).Status(ctx, &etcdserverpb.StatusRequest{})
	cluster, clusterErr := etcdserverpb.NewClusterClient(link).MemberList(ctx, &etcdserverpb.MemberListRequest{})
	return status, cluster.GetMembers(), cmp.Or(statusErr, clusterErr)
}

// etcdKeysSearched bounds the search for a prefixed name. Every page of a listing
// walks the server's whole index, so a large keyspace is not paged through.
const etcdKeysSearched = 10_000

// sweepEtcd matches anywhere in the name, since a user's lock may add a prefix.
func sweepEtcd(ctx context.Context, list hostlist.List, tlsCA []byte, run string) error {
	client, err := etcdconn.Open(ctx, list, tlsCA)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.Delete(ctx, run, clientv3.WithPrefix()); err != nil {
		return etcdconn.Explain(err)
	}
	page, err := client.Get(ctx, "\x00", clientv3.WithFromKey(), clientv3.WithKeysOnly(),
		clientv3.WithLimit(etcdKeysSearched))
	if errors.Is(err, rpctypes.ErrPermissionDenied) {
		return nil // the user's role ends at the prefix
	}
	if err != nil {
		return err
	}
	for _, entry := range page.Kvs {
		if key := string(entry.Key); strings.Contains(key, run) {
			if _, err := client.Delete(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// findEtcd keeps etcd's default timing, whose shortest lease is 2 s.
func findEtcd() (recipe, error) {
	program := findProgram("etcd")
	if program == "" {
		return recipe{}, NotAtHand(
			"etcd is not installed: install it (apt install etcd-server, brew install etcd), or give --etcd host:port")
	}
	command := func(n *node) (*exec.Cmd, error) {
		peers := *n.peers
		var cluster []string
		for _, peer := range peers {
			cluster = append(cluster, peer.name()+"=http://"+loopback(peer.peerPort))
		}
		forClients, forPeers := "http://"+n.Address, "http://"+loopback(n.peerPort)
		// etcd 3.4 runs on arm64 only when told to.
		return n.run("ETCD_UNSUPPORTED_ARCH="+runtime.GOARCH, program, "--name", n.name(), "--data-dir", n.dir,
			"--listen-client-urls", forClients, "--advertise-client-urls", forClients,
			"--listen-peer-urls", forPeers, "--initial-advertise-peer-urls", forPeers,
			"--initial-cluster", strings.Join(cluster, ","), "--initial-cluster-token", peers[0].name(),
			// Every lock and unlock is a revision, and a long run would fill the quota.
			"--auto-compaction-mode=periodic", "--auto-compaction-retention=10m",
			// Or a member that comes back would call an election of its own.
			"--pre-vote",
			"--logger=zap", "--log-level=error"), nil
	}
	return recipe{command: command, serves: etcdServes}, nil
}

func etcdServes(ctx context.Context, n *node) (leads bool, _ error) {
	// A request that went to a dead leader is never answered.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	client, err := etcdconn.Open(ctx, hostlist.List{Scheme: "http", Hosts: []string{n.Address}}, nil)
	if err != nil {
		return false, err
	}
	defer client.Close()
	status, members, err := askEtcd(ctx, client)
	for _, member := range members {
		if member.ID == status.GetHeader().GetMemberId() && member.Name == n.name() {
			return status.Leader == member.ID, nil
		}
	}
	return false, cmp.Or(err, errPortTaken)
}
