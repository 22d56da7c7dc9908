// Package pglock has the lock that PostgreSQL offers.
package pglock

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/internal/sessionlock"
)

// Advisory is pg-advisory: an advisory lock at the level of the session.
func Advisory() strategies.Strategy {
	return strategies.Strategy{
		Name:    "pg-advisory",
		Summary: "an advisory lock on a PostgreSQL session",
		Explanation: strategies.Explanation{
			Mechanism: "The lock is a 64-bit number, here a hash of its name, that a session takes in the server's " +
				"memory. Holder and waiters each occupy a connection, which is a process on the server; buyers " +
				"beyond the pool queue for one in their own process. Nothing expires: a slow or frozen holder keeps " +
				"the lock, and it is freed when a crashed holder's socket closes. The server counts how often one " +
				"session has taken it.",
			Commands: []string{
				"SELECT pg_try_advisory_lock(number)",
				"if refused: SELECT pg_advisory_lock(number), with lock_timeout set to what is left of --wait",
				"SELECT pg_advisory_unlock(number)",
			},
			Breaks: "A restart, a failover or a dropped connection frees the lock without a word to the holder, " +
				"whose write to another connection or store still goes through. Everyone waits for a frozen or " +
				"cut-off holder until its connection ends. A pool, or PgBouncer in transaction mode, sends the " +
				"unlock to the wrong session and lets two callers in. Under REPEATABLE READ the locking SELECT takes " +
				"its snapshot before it waits, so a read in that transaction sees the old stock. Waiters use up " +
				"max_connections.",
			Instead: "If the data is in the same database, take pg_advisory_xact_lock in the transaction that " +
				"writes, or use a conditional UPDATE (atomic). If it is elsewhere, use a lock whose fencing token " +
				"the store checks (fenced, handoff).",
			Show: "lockbench faults --strategy pg-advisory --fault pause,restart",
		},
		Needs:       strategies.Postgres,
		Reentrant:   true,
		Connections: sessionlock.Connections,
		Prepare: func(ctx context.Context, env strategies.Env) error {
			return sqlconn.Postgres.RequireOwnSessions(ctx, sqlconn.Config{Address: env.Servers[0], TLSCA: env.TLSCA})
		},
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			return sessionlock.Open(ctx, env, sessionlock.Primitive{
				Dialect: sqlconn.Postgres,
				Setup:   []string{"SET statement_timeout = 0", noticeDeadWaiters},
				Name:    lockNumber,
				Try:     "SELECT pg_try_advisory_lock(?)",
				Wait:    lockWithin,
				Refused: func(err error) bool { return sqlconn.PostgresCode(err) == lockNotAvailable },
				Unlock:  "SELECT pg_advisory_unlock(?)",
				Evict:   evict,
			})
		},
	}
}

const lockNotAvailable = "55P03"

// noticeDeadWaiters has the server drop a waiter whose process was killed. The
// setting exists from version 14, and not on Windows.
const noticeDeadWaiters = `SELECT set_config(name, '1s', false) FROM pg_settings
	WHERE name = 'client_connection_check_interval' AND version() ILIKE '%linux%'`

func lockNumber(key string) any {
	sum := sha256.Sum256([]byte(key))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// lockWithin sets the limit in FROM, which runs first, for this statement alone.
func lockWithin(limit time.Duration) string {
	return fmt.Sprintf("SELECT pg_advisory_lock(?) IS NOT NULL FROM set_config('lock_timeout', '%d', true)",
		sqlconn.WholeMs(limit))
}

func evict(ctx context.Context, session *sqlconn.Session, pattern string) error {
	_, err := session.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE ?", pattern)
	return err
}
