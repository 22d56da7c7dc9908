package servers

import (
	"context"
	"net"
	"strconv"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// postgresReplication is streaming replication to a hot standby.
type postgresReplication struct {
	installedPostgres
	login sqlLogin
}

func (r postgresReplication) follow(ctx context.Context, primary *node, link string) (*node, error) {
	host, port, _ := net.SplitHostPort(link)
	standby := primary.recipe
	standby.install = func(ctx context.Context, n *node) error {
		// The slot keeps the log that the standby needs through a restart of the primary.
		backup := r.command(n, "pg_basebackup", "--dbname=sslmode=disable gssencmode=disable", "--host="+host, "--port="+port, "--username=lockbench",
			"--no-password", "--write-recovery-conf", "--create-slot", "--slot=standby_"+strconv.Itoa(n.port), "--checkpoint=fast", "--no-sync")
		backup.Env = append(backup.Env, "PGPASSWORD="+r.login.password)
		return installPostgres(ctx, n, r.login.password, backup)
	}
	replica, err := newNode(ctx, standby)
	if err != nil {
		return nil, err
	}
	if err := replica.start(ctx); err != nil {
		return replica, err
	}
	return replica, r.login.with(ctx, primary, func(session *sqlconn.Session) error {
		return awaitTrue(ctx, session, "the replica did not begin to stream", "SELECT count(*) > 0 FROM pg_stat_replication WHERE state = 'streaming'")
	})
}

func (r postgresReplication) catchUp(ctx context.Context, primary, _ *node) error {
	return r.login.with(ctx, primary, func(session *sqlconn.Session) error {
		var position string
		if err := session.Row(ctx, "SELECT pg_current_wal_flush_lsn()::text").Scan(&position); err != nil {
			return err
		}
		return awaitTrue(ctx, session, "the replica did not catch up", "SELECT count(*) > 0 FROM pg_stat_replication WHERE flush_lsn >= ?::pg_lsn", position)
	})
}

func (r postgresReplication) setSynchronous(ctx context.Context, primary *node, on bool) error {
	standbys, state := "''", "async"
	if on {
		standbys, state = "'*'", "sync"
	}
	return r.login.with(ctx, primary, func(session *sqlconn.Session) error {
		if err := execAll(ctx, session, "ALTER SYSTEM SET synchronous_standby_names = "+standbys, "SELECT pg_reload_conf()"); err != nil {
			return err
		}
		if err := awaitTrue(ctx, session, "the replica did not become "+state, "SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = ?", state); err != nil {
			return err
		}
		// Sessions learn of the setting from the checkpointer, which reads it before it takes a request.
		return execAll(ctx, session, "CHECKPOINT")
	})
}

// promote has the standby replay all that it has received first, as pg_promote always does.
func (r postgresReplication) promote(ctx context.Context, replica *node, link *proxy.Proxy) error {
	link.Close()
	return r.login.with(ctx, replica, func(session *sqlconn.Session) error {
		if err := execAll(ctx, session, "SELECT pg_promote(wait => false)"); err != nil {
			return err
		}
		return awaitTrue(ctx, session, "it is still in recovery", "SELECT NOT pg_is_in_recovery()")
	})
}
