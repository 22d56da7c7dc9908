package sqlconn

import (
	"context"
	"database/sql/driver"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lockbench/lockbench/internal/conn"
)

// ErrSharedSessions refuses what would outlast a transaction on a session that
// then goes to somebody else.
const ErrSharedSessions = conn.NotAtHand("the address is a pooler in transaction mode, such as PgBouncer, which would hand a session and its lock " +
	"to other clients; give the server's own address, or the address of a pool in session mode")

// SharesSessions tells whether an address is a pooler that lends the server's
// sessions for one transaction at a time. It changes nothing to find out.
func (d Dialect) SharesSessions(ctx context.Context, config Config) (bool, error) {
	if d.sharesSessions == nil {
		return false, nil
	}
	connector, err := d.connectorOf(config)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return d.sharesSessions(ctx, connector)
}

// RequireOwnSessions fails with ErrSharedSessions where SharesSessions is true.
func (d Dialect) RequireOwnSessions(ctx context.Context, config Config) error {
	shared, err := d.SharesSessions(ctx, config)
	if shared {
		return ErrSharedSessions
	}
	return err
}

// postgresSetup changes only a session that is this connection's own: a pooler
// greets its clients with a process id that it has made up.
func postgresSetup(c driver.Conn) []string {
	return []string{fmt.Sprintf("SELECT set_config('default_transaction_isolation', 'read committed', false) WHERE pg_backend_pid() = %d", pgxOf(c).PgConn().PID())}
}

func pgxOf(c driver.Conn) *pgx.Conn { return c.(*stdlib.Conn).Conn() }

// postgresSharesSessions has two clients take turns to ask who serves them.
// Whichever free session a pooler prefers, one client then meets two, or both meet one.
func postgresSharesSessions(ctx context.Context, connector driver.Connector) (bool, error) {
	var clients [2]*pgx.Conn
	var servedBy [2]uint32
	for _, i := range []int{0, 0, 1, 1, 0, 1, 0, 0, 1, 1} {
		if clients[i] == nil {
			c, err := connector.Connect(ctx)
			if err != nil {
				return false, oneLine{err}
			}
			defer func() { _ = c.Close() }()
			clients[i] = pgxOf(c)
		}
		var pid uint32
		if err := clients[i].QueryRow(ctx, "SELECT pg_backend_pid()").Scan(&pid); err != nil || pid == clients[i].PgConn().PID() {
			return false, err
		}
		if pid == servedBy[1-i] || servedBy[i] != 0 && servedBy[i] != pid {
			return true, nil
		}
		servedBy[i] = pid
	}
	return false, nil
}
