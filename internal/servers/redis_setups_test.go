package servers_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
)

// A redisSetup is a user's Redis as a careful operator would run it: TLS from a
// private authority, and an ACL user confined to lockbench's names.
type redisSetup struct {
	address string
	ca      []byte
	// masters are the operator's own connections.
	masters []*redis.Client
}

const redisGuest = "guest:s3cret"

type redisProcess struct {
	admin         *redis.Client
	plain, secure string
}

// redisAuthority writes a self-signed certificate for the names, or else for 127.0.0.1,
// and returns it with the arguments that make a server use it.
func redisAuthority(t *testing.T, names ...string) (ca []byte, arguments []string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = fmt.Sprint("lockbench test", names)
	if len(names) > 0 {
		template.IPAddresses, template.DNSNames = nil, names
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	file := filepath.Join(t.TempDir(), "server.pem")
	must(t,
		os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), ca...), 0o600))
	return ca, []string{
		"--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", file, "--tls-auth-clients", "no",
	}
}

func startPlainRedis(t *testing.T, arguments ...string) redisProcess {
	t.Helper()
	address, installed := servers.StartRedisWith(t, arguments...)
	if !installed {
		servertest.Missing(t, "redis-server")
	}
	admin := redis.NewClient(&redis.Options{Addr: address, Protocol: 2})
	t.Cleanup(func() { _ = admin.Close() })
	return redisProcess{admin: admin, plain: address}
}

func startSecureRedis(t *testing.T, tls []string, arguments ...string) redisProcess {
	t.Helper()
	port := servers.SparePort(t)
	node := startPlainRedis(t, append(append([]string{"--tls-port", port}, tls...), arguments...)...)
	node.secure = "127.0.0.1:" + port
	return node
}

func (p redisProcess) do(t *testing.T, command string) {
	t.Helper()
	var words []any
	for word := range strings.FieldsSeq(command) {
		words = append(words, word)
	}
	must(t, p.admin.Do(t.Context(), words...).Err())
}

func (p redisProcess) admitGuest(t *testing.T) {
	t.Helper()
	p.do(t, "ACL SETUSER guest on >s3cret resetchannels ~*lockbench* &*lockbench* +@all -@dangerous")
}

func spaced(hostPort string) string { return strings.Replace(hostPort, ":", " ", 1) }

func singleRedis(t *testing.T) redisSetup {
	ca, tls := redisAuthority(t)
	node := startSecureRedis(t, tls)
	node.admitGuest(t)
	return redisSetup{"rediss://" + redisGuest + "@" + node.secure, ca, []*redis.Client{node.admin}}
}

func socketRedis(t *testing.T) redisSetup {
	dir, err := os.MkdirTemp("", "lockbench") // t.TempDir can be too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "redis.sock")
	node := startPlainRedis(t, "--unixsocket", socket)
	node.admitGuest(t)
	return redisSetup{"unix://" + redisGuest + "@" + socket, nil, []*redis.Client{node.admin}}
}

// sentinelRedis lists a sentinel that is down before one that is up. The master's
// certificate does not cover the sentinels' name.
func sentinelRedis(t *testing.T) redisSetup {
	ca, tls := redisAuthority(t)
	master := startSecureRedis(t, tls)
	master.admitGuest(t)
	sentinelCA, tls := redisAuthority(t, "localhost")
	ca = append(ca, sentinelCA...)
	trusted := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(trusted, ca, 0o600))
	sentinel := startSecureRedis(t, tls, "--tls-ca-cert-file", trusted, "--tls-replication", "yes", "--sentinel")
	sentinel.do(t, "SENTINEL MONITOR shop "+spaced(master.secure)+" 1")
	sentinel.do(t, "ACL SETUSER watcher on >s3cret2 allchannels +@all")
	address := fmt.Sprintf(
		"rediss+sentinel://%s@localhost:%s,%s/shop?sentinel_username=watcher&sentinel_password=s3cret2",
		redisGuest, servers.SparePort(t), strings.Replace(sentinel.secure, "127.0.0.1", "localhost", 1))
	return redisSetup{address, ca, []*redis.Client{master.admin}}
}

// clusterRedis gives the address of one node only.
func clusterRedis(t *testing.T) redisSetup {
	ca, tls := redisAuthority(t)
	setup := redisSetup{ca: ca}
	var meet string
	for i, slots := range []string{"0 5460", "5461 10922", "10923 16383"} {
		bus := servers.SparePort(t)
		node := startSecureRedis(t, tls, "--cluster-enabled", "yes", "--cluster-port", bus, "--tls-cluster", "yes")
		node.admitGuest(t)
		node.do(t, "CLUSTER ADDSLOTSRANGE "+slots)
		node.do(t, fmt.Sprint("CLUSTER SET-CONFIG-EPOCH ", i+1))
		if i > 0 {
			node.do(t, meet)
		}
		meet = "CLUSTER MEET " + spaced(node.secure) + " " + bus
		setup.address, setup.masters = "rediss://"+redisGuest+"@"+node.secure, append(setup.masters, node.admin)
	}
	for _, master := range setup.masters {
		awaitRedisText(t, "cluster_state:ok",
			func(ctx context.Context) *redis.StringCmd { return master.ClusterInfo(ctx) })
	}
	return setup
}

func awaitRedisText(t *testing.T, want string, ask func(context.Context) *redis.StringCmd) {
	t.Helper()
	must(t, servers.AwaitRedis(t.Context(), func(ctx context.Context) error {
		text, err := ask(ctx).Result()
		if err == nil && !strings.Contains(text, want) {
			err = fmt.Errorf("no %s in %s", want, text)
		}
		return err
	}))
}
