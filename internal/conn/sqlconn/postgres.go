package sqlconn

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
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
