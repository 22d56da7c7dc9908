package servers_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// An sqlHost is a server with the unprivileged account ann, limited to 7 connections.
type sqlHost struct {
	kind     strategies.Server
	dialect  sqlconn.Dialect
	account  []string
	volatile string
	// In addresses, PLACE, PORT and DIR are filled in.
	plain, verified string
	others          []string
	spare           int
}

var sqlHosts = []sqlHost{
	{
		kind:    strategies.MySQL,
		dialect: sqlconn.MySQL,
		spare:   151,
		account: []string{
			"CREATE DATABASE shop",
			"CREATE USER ann IDENTIFIED BY 'se/cret' WITH MAX_USER_CONNECTIONS 7",
			"GRANT ALL ON shop.* TO ann",
		},
		volatile: "SET GLOBAL innodb_flush_log_at_trx_commit = 2",
		plain:    "mysql://ann:se%2Fcret@PLACE/shop",
		verified: "mysql://ann:se%2Fcret@PLACE/shop?ssl-mode=VERIFY_IDENTITY",
		others:   []string{"ann:se/cret@tcp(PLACE)/shop?tls=skip-verify", "ann:se/cret@unix(DIR/sock)/shop"},
	},
	{
		kind:     strategies.Postgres,
		dialect:  sqlconn.Postgres,
		spare:    97,
		account:  []string{"CREATE USER ann PASSWORD 'se/cret' CONNECTION LIMIT 7", "CREATE DATABASE shop OWNER ann"},
		volatile: "ALTER ROLE ann SET synchronous_commit = off",
		plain:    "postgres://ann:se%2Fcret@PLACE/shop",
		verified: "postgres://ann:se%2Fcret@PLACE/shop?sslmode=require",
		others: []string{
			"host=127.0.0.1 port=PORT user=ann password=se/cret dbname=shop sslmode=require",
			"host=DIR port=PORT user=ann password=se/cret dbname=shop",
		},
	},
}

func TestSQLServers(t *testing.T) {
	for _, host := range sqlHosts {
		t.Run(string(host.kind), func(t *testing.T) {
			t.Parallel()
			host.test(t)
		})
	}
}

func (h sqlHost) test(t *testing.T) {
	certificate, key := sqlCertificate(t)
	private, dir, err := servers.StartSQLHost(t.Context(), h.kind, certificate, key)
	if absent, ok := errors.AsType[servers.NotAtHand](err); ok {
		servertest.Missing(t, string(absent))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(private.Close)
	h.exec(t, private.Addresses[0], append(h.account, h.volatile)...)
	u, _ := url.Parse(private.Addresses[0])
	fill := strings.NewReplacer("PLACE", u.Host, "PORT", u.Port(), "DIR", dir).Replace
	join := func(address string, tlsCA []byte) (*servers.Service, func() error, error) {
		fleet := servers.NewFleet("lockbench_a1",
			servers.Options{Given: map[strategies.Server]string{h.kind: fill(address)}, TLSCA: tlsCA})
		service, err := fleet.Get(t.Context(), h.kind)
		return service, fleet.Close, err
	}

	t.Run("a private server has the default limit and durability", func(t *testing.T) {
		if info := private.Info; info.Version == "" || !strings.Contains(info.Durability, "commit=") ||
			!*info.Durable && !strings.Contains(info.Durability, "in memory") {
			t.Errorf("got %+v", info)
		}
		// The start-up's own connections may not have closed yet.
		if private.Spare >= h.spare || private.Spare < h.spare-4 || private.SpareSetting != "max_connections" {
			t.Errorf("%d connections are spare, by %s", private.Spare, private.SpareSetting)
		}
	})
	t.Run("a guest learns its own limit, and removes its own tables only", func(t *testing.T) {
		service, leave, err := join(h.plain, nil)
		if err != nil {
			t.Fatal(err)
		}
		if info := service.Info; info.Origin != results.OriginGuest || *info.Durable ||
			strings.Contains(fmt.Sprint(info), "cret") ||
			service.Spare != 6 ||
			service.SpareSetting == "max_connections" {
			t.Errorf("got %+v, with %d spare by %s", info, service.Spare, service.SpareSetting)
		}
		h.exec(t, fill(h.plain), "CREATE TABLE lockbench_a1_stock (n INT)", "CREATE TABLE lockbenchxa1 (n INT)",
			"CREATE TABLE lockbench_b2 (n INT)")
		if err := leave(); err != nil {
			t.Fatal(err)
		}
		h.exec(t, fill(h.plain), "CREATE TABLE lockbench_a1_stock (n INT)", "DROP TABLE lockbenchxa1",
			"DROP TABLE lockbench_b2")
	})
	if h.kind == strategies.Postgres {
		t.Run("through PgBouncer", func(t *testing.T) { h.testPooler(t, u) })
	} else {
		t.Run("a log of statements is named as the cause of a refused write",
			func(t *testing.T) { h.testStatementLog(t, private.Addresses[0]) })
	}
	t.Run("every form of address connects", func(t *testing.T) {
		for _, address := range append(h.others, h.verified, h.plain) {
			var tlsCA []byte
			if strings.Contains(address, "://") {
				tlsCA = certificate
			}
			_, leave, err := join(address, tlsCA)
			if err := errors.Join(err, leave()); err != nil {
				t.Errorf("%s: %v", address, err)
			}
		}
	})
	t.Run("a refusal names its remedy in one line, without the password", func(t *testing.T) {
		stranger, _ := sqlCertificate(t)
		for address, remedy := range map[string]string{
			strings.Replace(h.plain, "cret", "cret2", 1):    "check the user and password",
			strings.Replace(h.plain, "shop", "absent", 1):   "name a database that exists",
			strings.Replace(h.others[1], "DIR", "DIR/x", 1): "start it or correct the address",
			h.verified: "--tls-ca",
			h.plain:    "--tls-ca",
		} {
			var tlsCA []byte
			if remedy == "--tls-ca" {
				tlsCA = stranger
			}
			_, leave, err := join(address, tlsCA)
			if text := fmt.Sprint(err); !strings.Contains(text, remedy) || strings.Contains(text, "cret") ||
				strings.Contains(text, "\n") {
				t.Errorf("%s: %v", address, err)
			}
			_ = leave()
		}
	})
}

func (h sqlHost) exec(t *testing.T, address string, statements ...string) {
	t.Helper()
	pool, err := h.dialect.Open(t.Context(), sqlconn.Config{Address: address})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pool.Close() }()
	for _, statement := range statements {
		if err := pool.With(t.Context(), func(session *sqlconn.Session) error {
			_, err := session.Exec(t.Context(), statement)
			return err
		}); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// sqlCertificate is self-signed, for 127.0.0.1.
func sqlCertificate(t *testing.T) (certificate, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{
			CommonName: rand.Text(),
		},
		NotAfter:              time.Now().Add(time.Hour),
		NotBefore:             time.Now().Add(-time.Hour),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certificateErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(
		&pem.Block{Type: "CERTIFICATE", Bytes: certificate},
	), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}
