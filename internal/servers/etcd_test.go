package servers

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/lockbench/lockbench/internal/conn/etcdconn"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/etcdlock"
)

// withTLS also serves https, on the port that etcd has no other use for.
func withTLS(t *testing.T, plain recipe) (secure recipe, certificate []byte) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	secure, certificate = plain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	secure.command = func(n *node) (*exec.Cmd, error) {
		file := n.path("tls.pem")
		cmd, _ := plain.command(n)
		cmd.Args = append(cmd.Args, "--cert-file", file, "--key-file", file, "--bcrypt-cost", "4",
			"--listen-client-urls", "http://"+n.Address+",https://"+loopback(n.electionPort))
		return cmd, os.WriteFile(file,
			append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate...), 0o600)
	}
	return secure, certificate
}

// requireLogin admits root to everything, and ann to the keys that start with lockbench.
func requireLogin(ctx context.Context, client *clientv3.Client) error {
	failure := func(_ any, err error) error { return err }
	var errs []error
	for _, name := range []string{"root", "ann"} {
		errs = append(errs, failure(client.RoleAdd(ctx, name)), failure(client.UserAdd(ctx, name, "s3cret,@")),
			failure(client.UserGrantRole(ctx, name, name)))
	}
	return errors.Join(
		errors.Join(errs...),
		failure(client.UserAdd(ctx, "bob", "s3cret")),
		failure(
			client.RoleGrantPermission(ctx, "ann", "lockbench", clientv3.GetPrefixRangeEnd("lockbench"),
				clientv3.PermissionType(clientv3.PermReadWrite)),
		),
		failure(client.AuthEnable(ctx)),
	)
}

func TestEtcdAsAGuest(t *testing.T) {
	t.Parallel()
	server, certificate := withTLS(t, installedReplicated(t, strategies.Etcd))
	e, private := startTestEnsemble(t, strategies.Etcd, server)
	plain, secure := e.nodes[0].Address, loopback(e.nodes[0].electionPort)
	root, err := etcdconn.Open(t.Context(),
		hostlist.List{Scheme: "http", Hosts: []string{plain}, User: "root", Password: "s3cret,@"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Close() }()
	for _, key := range []string{"/locks/lockbench_mine_2", "lockbench_other", "shop"} {
		if _, err := root.Put(t.Context(), key, ""); err != nil {
			t.Fatal(err)
		}
	}
	if err := requireLogin(t.Context(), root); err != nil {
		t.Fatal(err)
	}

	for _, test := range []struct{ user, left string }{
		{"ann", "[/locks/lockbench_mine_2 lockbench_other shop]"},
		{"root", "[lockbench_other shop]"},
	} {
		t.Run(
			"a run over TLS, with one host down, removes what it can see of its own keys as "+test.user,
			func(t *testing.T) {
				guest, err := joinReplicated(t, strategies.Etcd,
					fmt.Sprintf("https://%s:s3cret%%2C@@%s,%s", test.user, unusedHost(t), secure), certificate)
				if err != nil {
					t.Fatal(err)
				}
				if info := guest.Info; info.Origin != results.OriginGuest || strings.Contains(info.Address, "s3cret") ||
					(test.user == "root" && info.Version != private.Info.Version) {
					t.Errorf("it is described as %+v", info)
				}
				env := sessionLockEnv(guest)
				env.TLSCA = certificate
				if _, err := takeSessionLock(t, etcdlock.Strategy(), env); err != nil {
					t.Fatal(err)
				}
				if err := errors.Join(guest.Ping(t.Context()), guest.Sweep(t.Context(), "lockbench_mine")); err != nil {
					t.Fatal(err)
				}
				all, err := root.Get(t.Context(), "", clientv3.WithPrefix())
				if err != nil {
					t.Fatal(err)
				}
				var left []string
				for _, entry := range all.Kvs {
					left = append(left, string(entry.Key))
				}
				if fmt.Sprint(left) != test.left {
					t.Errorf("%v are left, want %s", left, test.left)
				}
			},
		)
	}
	t.Run("watches do not log in again", func(t *testing.T) {
		var logins atomic.Int64
		count := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
			invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			if strings.HasSuffix(method, "/Authenticate") {
				logins.Add(1)
			}
			return invoke(ctx, method, request, reply, conn, options...)
		}
		client, err := etcdconn.Open(t.Context(),
			hostlist.List{Scheme: "http", Hosts: []string{plain}, User: "ann", Password: "s3cret,@"}, nil,
			grpc.WithChainUnaryInterceptor(count))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = client.Close() }()
		for i := range 10 {
			// Its own metadata gives each a stream, as the pauses between waits for a lock do.
			ctx := metadata.AppendToOutgoingContext(t.Context(), "watch", fmt.Sprint(i))
			if first := <-client.Watch(ctx, "lockbench", clientv3.WithCreatedNotify()); !first.Created ||
				first.Err() != nil {
				t.Fatalf("got %+v", first)
			}
		}
		if logins.Load() > 2 {
			t.Errorf("%d logins", logins.Load())
		}
	})
	t.Run("each refusal comes with its remedy", func(t *testing.T) {
		for address, advice := range map[string]string{
			plain:                          "check the user and password",
			"ann:not-s3cret@" + plain:      "check the user and password",
			"bob:s3cret@" + plain:          "readwrite on the prefix",
			"https://ann:s3cret@" + secure: "--tls-ca",
			"https://ann:s3cret@" + plain:  "http:// or https://",
			"ann:s3cret@" + secure:         "http:// or https://",
		} {
			_, err := joinReplicated(t, strategies.Etcd, address, nil)
			expectAdvice(t, err, advice)
		}
	})
}

func TestWithoutEtcdTheMessageSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := etcdDriver.start(t.Context(), Options{}, nil)
	if !errors.As(err, new(NotAtHand)) {
		t.Errorf("got %v", err)
	}
	expectAdvice(t, err, "etcd-server")
}
