//go:build matrix

package servers_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

// Most drivers use TLS wherever it is offered, and check cannot read what they then send.
// Only newer servers than Debian's offer it unasked, so scripts/test-servers.sh runs this too.
func expectNoTLS(t *testing.T, service *servers.Service) {
	t.Helper()
	config := sqlconn.Config{Address: strings.Replace(service.Addresses[0], "=DISABLED", "=PREFERRED", 1)}
	var name, cipher string
	must(t, sqlconn.MySQL.Visit(t.Context(), config, func(session *sqlconn.Session) error {
		return session.Row(t.Context(), "SHOW SESSION STATUS LIKE 'Ssl_cipher'").Scan(&name, &cipher)
	}))
	if cipher != "" || !strings.HasSuffix(config.Address, "=PREFERRED") {
		t.Errorf("a driver that prefers TLS got the cipher %q", cipher)
	}
}

// The pool must reconnect by itself each time.
func TestASQLServerForgetsWhatEachBreakageShouldAndNoMore(t *testing.T) {
	t.Parallel()
	for _, host := range sqlHosts {
		t.Run(string(host.kind), func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			service := servertest.StartBreakable(t, host.kind, servers.Restart, servers.Failover)
			pool, err := host.dialect.Open(ctx, sqlconn.Config{Address: service.Addresses[0], Connections: 2})
			must(t, err)
			defer func() { _ = pool.Close() }()
			write := func() error {
				return pool.Run(ctx, "INSERT INTO orders VALUES (1)")
			}
			count := func() (rows int64) {
				t.Helper()
				read := func(s *sqlconn.Session) error { return s.Row(ctx, "SELECT COUNT(*) FROM orders").Scan(&rows) }
				must(t, pool.With(ctx, read))
				if host.kind == strategies.MySQL {
					expectNoTLS(t, service)
				}
				return rows
			}
			must(t, pool.With(ctx, func(s *sqlconn.Session) error { return s.Create(ctx, "orders", "n INT") }),
				service.ConfirmCommits(ctx), write())
			undergo(t, service, servers.Restart)
			if rows := count(); rows != 1 {
				t.Fatalf("a restart left %d rows of 1", rows)
			}

			must(t, write(), service.FreezeReplica(ctx), write(), write())
			undergo(t, service, servers.Failover)
			if rows := count(); rows != 2 {
				t.Fatalf("the frozen replica has %d rows, and had received 2", rows)
			}

			// The next replica confirms every commit again, so one that it cannot get is never confirmed.
			must(t, write(), service.ConfirmCommits(ctx), write())
			servers.CutReplicaOff(service)
			unconfirmed := make(chan error)
			go func() { unconfirmed <- write() }()
			select {
			case err := <-unconfirmed:
				t.Fatalf("a commit did not wait for the replica: %v", err)
			case <-time.After(300 * time.Millisecond):
			}
			undergo(t, service, servers.Failover)
			if err := <-unconfirmed; err == nil {
				t.Error("a commit that the replica never got was confirmed")
			}
			if rows := count(); rows != 4 {
				t.Fatalf("the synchronous replica has %d rows of 4", rows)
			}
		})
	}
}
