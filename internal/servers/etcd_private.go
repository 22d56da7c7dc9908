package servers

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/lockbench/lockbench/internal/conn/etcdconn"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

// etcdRecipe keeps etcd's default timing, whose shortest lease is 2 s.
func etcdRecipe() (recipe, error) {
	program, found := findProgram([]string{"etcd"})
	if !found {
		return recipe{}, NotAtHand("etcd is not installed: install it (apt install etcd-server, brew install etcd), or give --etcd host:port")
	}
	return recipe{
		command: func(n *node) (*exec.Cmd, error) { return etcdCommand(program, n), nil },
		serves:  etcdServes,
		connect: func(ctx context.Context, nodes []*node) (*Service, error) {
			service, err := connectEtcd(ctx, hostlist.List{Scheme: "http", Hosts: hostsOf(nodes)}, nil)
			if err == nil {
				service.Info.Durable, service.Info.Durability = new(true), "fsync on every commit"
			}
			return service, err
		},
	}, nil
}

func etcdName(n *node) string    { return filepath.Base(n.dir) }
func etcdPeerURL(n *node) string { return "http://" + loopback(n.peerPort) }

func etcdCommand(program string, n *node) *exec.Cmd {
	cluster := make([]string, len(n.peers))
	for i, peer := range n.peers {
		cluster[i] = etcdName(peer) + "=" + etcdPeerURL(peer)
	}
	cmd := exec.Command(program, "--name", etcdName(n), "--data-dir", n.dir,
		"--listen-client-urls", "http://"+n.host(), "--advertise-client-urls", "http://"+n.host(),
		"--listen-peer-urls", etcdPeerURL(n), "--initial-advertise-peer-urls", etcdPeerURL(n),
		"--initial-cluster", strings.Join(cluster, ","), "--initial-cluster-token", etcdName(n.peers[0]),
		// Every lock and unlock is a revision, and a long run would fill the quota.
		"--auto-compaction-mode", "periodic", "--auto-compaction-retention", "10m",
		// Or a member that comes back would call an election of its own.
		"--pre-vote",
		"--logger", "zap", "--log-level", "error")
	// etcd 3.4 runs on arm64 only when told to.
	cmd.Env = serverEnvironment("ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH)
	return cmd
}

func etcdServes(ctx context.Context, n *node) (leads bool, _ error) {
	// A request that went to a dead leader is never answered.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	client, err := etcdconn.Open(ctx, hostlist.List{Scheme: "http", Hosts: []string{n.host()}}, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = client.Close() }()
	status, err := etcdStatus(ctx, client)
	if err != nil {
		return false, err
	}
	cluster, err := etcdserverpb.NewClusterClient(client.ActiveConnection()).MemberList(ctx, &etcdserverpb.MemberListRequest{})
	if err != nil {
		return false, err
	}
	for _, peer := range cluster.Members {
		if peer.ID == status.Header.MemberId && peer.Name == etcdName(n) {
			return status.Leader == peer.ID, nil
		}
	}
	return false, errPortTaken
}
