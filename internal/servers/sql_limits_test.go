package servers_test

import (
	"errors"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/mysqllock"
	"github.com/lockbench/lockbench/strategies/pglock"
)

func (h sqlHost) testPooler(t *testing.T, server *url.URL) {
	ctx := t.Context()
	h.exec(t, server.String(), "CREATE USER bob PASSWORD 'x'",
		"ALTER USER bob SET default_transaction_isolation = serializable")
	behind := "host=127.0.0.1 user=bob password=x dbname=postgres port=" + server.Port()
	pooler, installed := servers.StartPgBouncer(t,
		"shared = pool_mode=transaction pool_size=1 "+behind+"\nown = pool_mode=session "+behind)
	if !installed {
		servertest.Missing(t, "pgbouncer")
	}
	for address, shared := range map[string]bool{
		pooler + "/shared": true, pooler + "/own": false, server.Host + "/postgres": false,
	} {
		fleet := servers.NewFleet("lockbench_a1",
			servers.Options{Given: map[strategies.Server]string{h.kind: "postgres://bob:x@" + address}})
		service, err := fleet.Get(ctx, h.kind)
		must(t, err)
		env := strategies.Env{Servers: service.Addresses, Namespace: "lockbench_a1", Items: 1, Contenders: 1}
		locker, openErr := pglock.Advisory().Open(ctx, env)
		if openErr == nil {
			must(t, locker.(io.Closer).Close())
		}
		for _, err := range []error{openErr, pglock.Advisory().Prepare(ctx, env)} {
			if service.Pooler != shared || errors.Is(err, sqlconn.ErrSharedSessions) != shared ||
				!shared && err != nil {
				t.Errorf("%s: a pooler is %v, and the lock says %v", address, service.Pooler, err)
			}
		}

		pool, err := h.dialect.Open(ctx, sqlconn.Config{Address: service.Addresses[0]})
		must(t, err)
		var within, beyond string
		must(t, pool.With(ctx, func(s *sqlconn.Session) error {
			exec := func(statement string) error { _, err := s.Exec(ctx, statement); return err }
			const isolation = "SHOW transaction_isolation"
			return errors.Join(exec("BEGIN"), s.Row(ctx, isolation).Scan(&within), exec("COMMIT"),
				s.Row(ctx, isolation).Scan(&beyond))
		}), pool.Close(), fleet.Close())
		if within != "read committed" || shared && beyond != "serializable" ||
			address == server.Host+"/postgres" && beyond != within {
			t.Errorf("%s: a transaction is %s, and the session %s", address, within, beyond)
		}
	}
}

func (h sqlHost) testStatementLog(t *testing.T, address string) {
	env := strategies.Env{Servers: []string{address + "&binlog_format=STATEMENT"}, Namespace: "lockbench_a1", Items: 1}
	if err := mysqllock.Row().Prepare(t.Context(), env); !errors.As(err, new(servers.NotAtHand)) ||
		!strings.Contains(err.Error(), "set it to MIXED or ROW") {
		t.Errorf("got %v", err)
	}
	env.Servers[0] = address + "&binlog_format=ROW"
	must(t, mysqllock.Row().Prepare(t.Context(), env))
}
