// Package mysqllock has the locks that MySQL and MariaDB offer.
package mysqllock

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/internal/sessionlock"
)

// GetLock is mysql-getlock: the server's named locks.
func GetLock() strategies.Strategy {
	return strategies.Strategy{
		Name:    "mysql-getlock",
		Summary: "GET_LOCK on a MySQL or MariaDB session",
		Explanation: strategies.Explanation{
			Mechanism: "A named lock that belongs to a session. The holder keeps one connection to itself until it " +
				"releases, and so does every waiter that the server has queued; the rest queue for a connection in " +
				"their process. There is no lease: the lock lasts until it is released or the session ends, so a " +
				"slow or frozen holder keeps it and a crashed one frees it at once. The same session may take it " +
				"again, and must release it as often.",
			Commands: []string{
				"SELECT GET_LOCK(name, 0)",
				"if refused: SELECT GET_LOCK(name, seconds), with a statement time limit of what is left of --wait",
				"SELECT RELEASE_LOCK(name)",
			},
			Breaks: "The holder is not told when its session ends. After a restart, a failover or a dropped " +
				"connection the lock is free while the holder still works, and its write to another connection or " +
				"store goes through. A frozen or cut-off holder stalls everyone for as long as its connection lives. " +
				"Sent through a connection pool or a proxy that shares sessions, it lets two callers in. Waiters use " +
				"up max_connections.",
			Instead: "If the data is in the same database, write on the session that holds the lock, or use a " +
				"conditional UPDATE (atomic). If it is elsewhere, use a lock whose fencing token the store checks " +
				"(fenced, handoff).",
			Show: "lockbench faults --strategy mysql-getlock --fault pause,restart",
		},
		Needs:       strategies.MySQL,
		Reentrant:   true,
		Connections: sessionlock.Connections,
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			return sessionlock.Open(ctx, env, sessionlock.Primitive{
				Dialect: sqlconn.MySQL,
				Name:    lockName,
				Try:     "SELECT GET_LOCK(?, 0)",
				Wait: func(limit time.Duration) string {
					// MySQL takes whole seconds here, so the statement's limit comes first.
					return sqlconn.MySQLSelectWithin(limit, fmt.Sprintf("GET_LOCK(?, %d)", limit/time.Second+1))
				},
				Refused: sqlconn.MySQLGaveUp,
				Unlock:  "SELECT RELEASE_LOCK(?)",
				Evict:   evict,
			})
		},
	}
}

// MySQL refuses names of over 64 characters, and ignores case.
var plainName = regexp.MustCompile(`^[a-z0-9_:]{1,64}$`)

func lockName(key string) any {
	if plainName.MatchString(key) {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("lockbench#%x", sum[:24])
}

// evict needs no privilege: users see and may end their own sessions.
func evict(ctx context.Context, session *sqlconn.Session, pattern string) error {
	var id uint64
	err := session.Row(ctx, "SELECT id FROM information_schema.processlist WHERE info LIKE ?", pattern).Scan(&id)
	if err != nil {
		return err
	}
	_, err = session.Exec(ctx, "KILL ?", id)
	return err
}
