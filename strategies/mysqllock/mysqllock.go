// Package mysqllock has the locks that MySQL and MariaDB offer.
package mysqllock

import (
	"context"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// evict needs no privilege: users see and may end their own sessions.
func evict(ctx context.Context, session *sqlconn.Session, pattern string) error {
	var id uint64
	if err := session.Row(ctx, "SELECT id FROM information_schema.processlist WHERE info LIKE ?",
		pattern).Scan(&id); err != nil {
		return err
	}
	_, err := session.Exec(ctx, "KILL ?", id)
	return err
}
