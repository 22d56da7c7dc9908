package sqlconn

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lockbench/lockbench/internal/conn"
)

// Postgres is the dialect of PostgreSQL.
var Postgres = Dialect{
	Normalize:          normalizePostgres,
	connector:          postgresConnector,
	setup:              postgresSetup,
	begin:              "BEGIN ISOLATION LEVEL READ COMMITTED",
	requireOwnSessions: requireOwnPostgresSessions,
	numbered:           true,
}

// PostgresCode is the SQLSTATE of a server's error, or empty for any other.
func PostgresCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func postgresConnector(address string, tlsCA []byte) (driver.Connector, error) {
	config, err := postgresConfig(address)
	if err != nil {
		return nil, err
	}
	if err := trust(&config.Config, tlsCA); err != nil {
		return nil, err
	}
	// One request for each statement, with nothing to prepare on first use.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	shouldPing := func(_ context.Context, idle stdlib.ShouldPingParams) bool {
		raw, err := conn.Raw(idle.Conn.PgConn().Conn())
		return err != nil || mayBeClosed(raw, idle.IdleDuration)
	}
	return stdlib.GetConnector(*config, stdlib.OptionShouldPing(shouldPing)), nil
}

// trust makes --tls-ca act as sslrootcert does, wherever TLS is not optional.
func trust(config *pgconn.Config, tlsCA []byte) error {
	roots, err := conn.Authorities(tlsCA)
	if roots == nil {
		return err
	}
	attempts := []*tls.Config{config.TLSConfig}
	for _, fallback := range config.Fallbacks {
		attempts = append(attempts, fallback.TLSConfig)
	}
	if slices.Contains(attempts, nil) {
		return nil
	}
	for _, attempt := range attempts {
		if attempt.RootCAs == nil {
			attempt.RootCAs = roots
			if attempt.InsecureSkipVerify {
				verifyChainOnly(attempt)
			}
		}
	}
	return nil
}

// ErrSharedSessions refuses what would outlast a transaction on a session that
// then goes to somebody else.
const ErrSharedSessions = conn.NotAtHand("the address is a pooler in transaction mode, such as PgBouncer, which " +
	"would hand a session and its lock to other clients; give the server's own address, or the address of a pool in " +
	"session mode")

// RequireOwnSessions fails with ErrSharedSessions if the address is a pooler that lends the
// server's sessions for one transaction at a time. It changes nothing to find out.
func (d Dialect) RequireOwnSessions(ctx context.Context, config Config) error {
	connector, err := d.connectorOf(config)
	if err != nil || d.requireOwnSessions == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return d.requireOwnSessions(ctx, connector)
}

// postgresSetup changes only a session that is this connection's own: a pooler
// greets its clients with a process id that it has made up.
func postgresSetup(c driver.Conn) []string {
	const own = "SELECT set_config('default_transaction_isolation', 'read committed', false) WHERE pg_backend_pid() " +
		"= %d"
	return []string{fmt.Sprintf(own, pgxOf(c).PgConn().PID())}
}

func pgxOf(c driver.Conn) *pgx.Conn { return c.(*stdlib.Conn).Conn() }

// requireOwnPostgresSessions has two clients take turns to ask who serves them.
// Whichever free session a pooler prefers, one client then meets two, or both meet one.
func requireOwnPostgresSessions(ctx context.Context, connector driver.Connector) error {
	var clients [2]*pgx.Conn
	var servedBy [2]uint32
	for _, i := range []int{0, 0, 1, 1, 0, 1, 0, 0, 1, 1} {
		if clients[i] == nil {
			c, err := connector.Connect(ctx)
			if err != nil {
				return oneLine{err}
			}
			defer c.Close()
			clients[i] = pgxOf(c)
		}
		var pid uint32
		err := clients[i].QueryRow(ctx, "SELECT pg_backend_pid()").Scan(&pid)
		if err != nil || pid == clients[i].PgConn().PID() {
			return err
		}
		if pid == servedBy[1-i] || servedBy[i] != 0 && servedBy[i] != pid {
			return ErrSharedSessions
		}
		servedBy[i] = pid
	}
	return nil
}
