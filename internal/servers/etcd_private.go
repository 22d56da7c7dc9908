package servers

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/lockbench/lockbench/internal/conn/etcdconn"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

// An installedEtcd runs with etcd's default timing, whose shortest lease is 2 s.
type installedEtcd struct{ program string }

func findEtcd() (installedEtcd, error) {
	program, found := findProgram([]string{"etcd"})
	if !found {
		return installedEtcd{}, NotAtHand("etcd is not installed: install it (apt install etcd-server, brew install etcd), or give --etcd host:port")
	}
	return installedEtcd{program}, nil
}

func etcdName(m *member) string    { return filepath.Base(m.dir) }
func etcdPeerURL(m *member) string { return "http://" + loopback(m.peerPort) }

func (e installedEtcd) command(members []*member, index int) (*exec.Cmd, error) {
	cluster := make([]string, len(members))
	for i, peer := range members {
		cluster[i] = etcdName(peer) + "=" + etcdPeerURL(peer)
	}
	m := members[index]
	cmd := exec.Command(e.program, "--name", etcdName(m), "--data-dir", m.dir,
		"--listen-client-urls", "http://"+m.host(), "--advertise-client-urls", "http://"+m.host(),
		"--listen-peer-urls", etcdPeerURL(m), "--initial-advertise-peer-urls", etcdPeerURL(m),
		"--initial-cluster", strings.Join(cluster, ","), "--initial-cluster-token", etcdName(members[0]),
		// Every lock and unlock is a revision, and a long run would fill the quota.
		"--auto-compaction-mode", "periodic", "--auto-compaction-retention", "10m",
		"--logger", "zap", "--log-level", "error")
	// etcd 3.4 runs on arm64 only when told to.
	cmd.Env = append(environWithout("ETCD_"), "ETCD_UNSUPPORTED_ARCH="+runtime.GOARCH)
	return cmd, nil
}

func (installedEtcd) leads(ctx context.Context, m *member) (bool, error) {
	// A request that went to a dead leader is never answered.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	client, err := etcdconn.Open(ctx, hostlist.List{Scheme: "http", Hosts: []string{m.host()}}, nil)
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
		if peer.ID == status.Header.MemberId && peer.Name == etcdName(m) {
			return status.Leader == peer.ID, nil
		}
	}
	return false, errors.New("another server took its port")
}

func (installedEtcd) connect(ctx context.Context, hosts []string) (*Service, error) {
	service, err := connectEtcd(ctx, hostlist.List{Scheme: "http", Hosts: hosts}, nil)
	if err == nil {
		service.Info.Durability = "fsync on every commit"
	}
	return service, err
}
