// Package mysqllock has the locks that MySQL and MariaDB offer.
package mysqllock

import (
	"context"
	"slices"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// The errors of a lock that was not granted in time.
const (
	lockWaitTimeout  = 1205 // also MariaDB's answer to NOWAIT
	mariadbTimeLimit = 1969
	mysqlTimeLimit   = 3024
	mysqlNoWait      = 3572
)

func refused(err error) bool {
	return slices.Contains([]int{lockWaitTimeout, mariadbTimeLimit, mysqlTimeLimit, mysqlNoWait}, sqlconn.MySQLCode(err))
}

// evict needs no privilege: users see and may end their own sessions.
func evict(ctx context.Context, session *sqlconn.Session, pattern string) error {
	var id uint64
	if err := session.Row(ctx, "SELECT id FROM information_schema.processlist WHERE info LIKE ?", pattern).Scan(&id); err != nil {
		return err
	}
	_, err := session.Exec(ctx, "KILL ?", id)
	return err
}
