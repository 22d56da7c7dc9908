package mysqllock

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/internal/sessionlock"
)

// Row is mysql-row: a transaction that locks one row of a table of locks.
func Row() strategies.Strategy {
	return strategies.Strategy{
		Name:    "mysql-row",
		Summary: "SELECT ... FOR UPDATE on a row of a lock table in MySQL or MariaDB",
		Explanation: strategies.Explanation{
			Mechanism: "A table has one row for each lock. The holder locks the row in a transaction and releases by " +
				"committing. It keeps one connection to itself meanwhile, and so does every waiter that InnoDB has " +
				"queued; the rest queue for a connection in their process. There is no lease: a slow or frozen " +
				"holder keeps the lock, and a crashed one is rolled back at once. The same transaction may lock the " +
				"row again, and only its end frees it. The stock is read and written on other connections, as under " +
				"every lock.",
			Commands: []string{
				"once for each session: SET autocommit = 0",
				"SELECT 1 FROM locks WHERE name = ? FOR UPDATE NOWAIT",
				"if refused: the same without NOWAIT, with a statement time limit of what is left of --wait",
				"COMMIT",
			},
			Breaks: "The holder is not told when its transaction is rolled back. After a restart, a failover or a " +
				"dropped connection the row is free while the holder still works, and its write to another " +
				"connection or store goes through. A frozen or cut-off holder stalls everyone for as long as its " +
				"connection lives. A missing row locks nobody out. Under REPEATABLE READ, a transaction that read " +
				"anything before it got the lock goes on seeing the old stock. Waiters use up max_connections.",
			Instead: "If the data is in the same database, lock the stock's own row and write in that transaction, " +
				"or use a conditional UPDATE (atomic). If it is elsewhere, use a lock whose fencing token the store " +
				"checks (fenced, handoff).",
			Show: "lockbench faults --strategy mysql-row --fault pause,restart",
		},
		Needs:       strategies.MySQL,
		Reentrant:   true,
		Connections: sessionlock.Connections,
		Prepare:     createLockTable,
		Open:        openRow,
	}
}

func createLockTable(ctx context.Context, env strategies.Env) error {
	table, err := sqlconn.Table(env.Namespace, lockTable)
	if err != nil {
		return err
	}
	config := sqlconn.Config{Address: env.Servers[0], TLSCA: env.TLSCA}
	return sqlconn.MySQL.Visit(ctx, config, func(session *sqlconn.Session) error {
		if err := session.Create(ctx, table, "name VARBINARY(255) PRIMARY KEY"); err != nil {
			return err
		}
		// Better refused here than in every attempt.
		if err := session.Run(ctx, "SELECT 1 FROM "+table+" FOR UPDATE NOWAIT"); err != nil {
			return err
		}
		return session.Fill(ctx, table, env.Items, func(item int) string { return "'" + env.Key(item) + "'" })
	})
}

func openRow(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
	table, err := sqlconn.Table(env.Namespace, lockTable)
	if err != nil {
		return nil, err
	}
	lockRow := "1 FROM " + table + " WHERE name = ? FOR UPDATE"
	return sessionlock.Open(ctx, env, sessionlock.Primitive{
		Dialect: sqlconn.MySQL,
		Setup:   []string{"SET autocommit = 0"},
		Name:    func(key string) any { return key },
		Try:     "SELECT " + lockRow + " NOWAIT",
		Wait:    func(limit time.Duration) string { return sqlconn.MySQLSelectWithin(limit, lockRow) },
		Refused: sqlconn.MySQLGaveUp,
		Evict:   evict,
	})
}

const lockTable = "locks"
