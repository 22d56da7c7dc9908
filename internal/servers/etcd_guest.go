package servers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/etcdconn"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
)

func joinEtcd(ctx context.Context, address string, options Options) (*Service, error) {
	list, err := etcdconn.Parse(address)
	if err != nil {
		return nil, err
	}
	service, err := connectEtcd(ctx, list, options.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("cannot use etcd at %s: %w", secret.ShownAddress(list.String()), err)
	}
	service.Info.Origin, service.Info.Address = results.OriginGuest, secret.ShownAddress(list.String())
	return service, nil
}

// connectEtcd describes a running etcd, which has no limit on connections.
func connectEtcd(ctx context.Context, list hostlist.List, tlsCA []byte) (*Service, error) {
	clients, err := reachAny(list.Hosts, func(host string) (*clientv3.Client, error) { return openEtcdMember(ctx, list.Only(host), tlsCA) })
	if err != nil {
		return nil, err
	}
	service := &Service{
		Addresses: []string{list.String()},
		Info:      results.Server{Product: "etcd", Nodes: len(list.Hosts), Durability: "not told; by default fsync on every commit"},
		Spare:     Unlimited,
		Ping: func(ctx context.Context) error {
			return onEach(clients, func(client *clientv3.Client) error { return pingEtcd(ctx, client) })
		},
		Sweep: func(ctx context.Context, run string) error { return sweepEtcd(ctx, list, tlsCA, run) },
		Close: func() { _ = onEach(clients, (*clientv3.Client).Close) },
	}
	// A user with a narrow role may be denied either answer.
	ctx, cancel := context.WithTimeout(ctx, bounded.Timeout)
	defer cancel()
	if status, err := etcdStatus(ctx, clients[0]); err == nil {
		service.Info.Version = status.Version
	}
	if cluster, err := clients[0].MemberList(ctx); err == nil {
		service.Info.Nodes = len(cluster.Members)
	}
	return service, nil
}

// pingEtcd makes a read that needs a quorum and the user's permission. It waits
// behind pending writes, so it shows the stall of a server that still answers
// health checks. Unlike the client's Get it is never retried.
func pingEtcd(ctx context.Context, client *clientv3.Client) error {
	_, err := etcdserverpb.NewKVClient(client.ActiveConnection()).Range(ctx, &etcdserverpb.RangeRequest{Key: []byte("lockbench")})
	return clientv3.ContextError(ctx, err)
}

func openEtcdMember(ctx context.Context, member hostlist.List, tlsCA []byte) (*clientv3.Client, error) {
	client, err := etcdconn.Open(ctx, member, tlsCA)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, bounded.Timeout)
	defer cancel()
	if err = pingEtcd(ctx, client); err == nil {
		return client, nil
	}
	_ = client.Close()
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("it served no read in %s; check that most of its members are up", bounded.Timeout)
	}
	return nil, etcdconn.Explain(err)
}

// etcdStatus uses the client's connection; the client's own Status makes another.
func etcdStatus(ctx context.Context, client *clientv3.Client) (*etcdserverpb.StatusResponse, error) {
	return etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
}

// etcdKeysSearched bounds the search for a prefixed name. Every page of a listing
// walks the server's whole index, so a large keyspace is not paged through.
const etcdKeysSearched = 10_000

// sweepEtcd matches anywhere in the name, since a user's lock may add a prefix.
// It connects afresh, to whichever host is still up.
func sweepEtcd(ctx context.Context, list hostlist.List, tlsCA []byte, run string) error {
	client, err := etcdconn.Open(ctx, list, tlsCA)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	if _, err := client.Delete(ctx, run, clientv3.WithPrefix()); err != nil {
		return etcdconn.Explain(err)
	}
	page, err := client.Get(ctx, "\x00", clientv3.WithFromKey(), clientv3.WithKeysOnly(), clientv3.WithLimit(etcdKeysSearched))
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
