// Package etcdconn opens etcd clients that are silent, connected before the clock
// starts, and quick to say why they cannot connect.
package etcdconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

// gRPC's default pause before it reconnects starts at a second and grows to two
// minutes, which would be taken for the lock's own time to recover.
var reconnect = grpc.ConnectParams{
	Backoff: backoff.Config{
		BaseDelay:  50 * time.Millisecond,
		Multiplier: 1.6,
		Jitter:     0.2,
		MaxDelay:   time.Second,
	},
	MinConnectTimeout: bounded.Timeout,
}

// Open returns a client that has reached a server and logged in. It uses the
// listed endpoints and never looks for others.
func Open(
	ctx context.Context,
	address hostlist.List,
	tlsCA []byte,
	options ...grpc.DialOption,
) (*clientv3.Client, error) {
	config := clientv3.Config{
		Logger:      zap.NewNop(),
		DialTimeout: bounded.Timeout,
		DialOptions: append([]grpc.DialOption{grpc.WithConnectParams(reconnect)}, options...),
	}
	for _, host := range address.Hosts {
		config.Endpoints = append(config.Endpoints, address.Scheme+"://"+host)
	}
	if address.Scheme == "https" {
		roots, err := conn.Authorities(tlsCA)
		if err != nil {
			return nil, err
		}
		config.TLS = &tls.Config{RootCAs: roots}
	}
	// Logging in waits out its timeout for a server that is not there, and does
	// not tell why, so an anonymous client goes first.
	client, err := connect(ctx, config)
	if err != nil || address.User == "" {
		return client, err
	}
	_ = client.Close()
	config.Username, config.Password = address.User, address.Password
	client, err = connect(ctx, config)
	if err == nil {
		client.Auth = &lastLogin{Auth: client.Auth}
		client.Watcher = markingWatcher{client.Watcher}
	}
	return client, err
}

func connect(ctx context.Context, config clientv3.Config) (*clientv3.Client, error) {
	client, err := clientv3.New(config)
	if err != nil {
		return nil, Explain(err)
	}
	ctx, cancel := context.WithTimeout(ctx, bounded.Timeout)
	defer cancel()
	// This round trip needs no permission. Unlike the client's own calls it fails at once where there is no connection.
	_, err = grpc_health_v1.NewHealthClient(client.ActiveConnection()).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	cause := status.Convert(err).Message()
	if err != nil && cause != "unknown service grpc.health.v1.Health" { // as etcd's gRPC proxy answers
		_ = client.Close()
		return nil, explainUnreachable(cause)
	}
	return client, nil
}

// explainUnreachable works on text, which is all that gRPC keeps of the cause.
func explainUnreachable(cause string) error {
	cause = strings.Trim(strings.TrimPrefix(cause, "connection error: desc = "), `"`)
	if _, dial, found := strings.Cut(cause, "while dialing: "); found {
		return errors.New(dial + "; " + conn.StartIt)
	}
	if strings.Contains(cause, "x509:") {
		return errors.New(cause + "; " + conn.TrustIt)
	}
	return fmt.Errorf("%s; check that this is etcd's client port, whether it takes http:// or https://, and that it "+
		"asks for no client certificate", cause)
}

// Explain adds the remedy to a refusal.
func Explain(err error) error {
	refusal := rpctypes.Error(err)
	switch {
	case errors.Is(refusal, rpctypes.ErrAuthFailed), errors.Is(refusal, rpctypes.ErrUserEmpty):
		return fmt.Errorf("%w; check the user and password in user:password@host:port", refusal)
	case errors.Is(refusal, rpctypes.ErrPermissionDenied):
		return fmt.Errorf(
			`%w; give a user, as user:password@host:port, whose role has readwrite on the prefix "lockbench"`, refusal)
	}
	return err
}

// Parse reads a list of endpoints, whose Scheme is then http or https. Its
// errors never quote it.
func Parse(address string) (hostlist.List, error) {
	list, err := hostlist.Parse(address, "2379")
	list.Scheme = cmp.Or(list.Scheme, "http")
	switch {
	case err != nil:
	case list.Scheme != "http" && list.Scheme != "https":
		err = errors.New("its scheme is neither http:// nor https://")
	case list.Path != "":
		err = errors.New("an endpoint has no path")
	default:
		return list, nil
	}
	return hostlist.List{}, fmt.Errorf("not an etcd address: %w; write [http[s]://][user:password@]host:port,host:port",
		err)
}
