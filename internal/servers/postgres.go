package servers

import (
	"context"
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

var postgresDriver = sqlDriver{
	name:       "PostgreSQL",
	dialect:    sqlconn.Postgres,
	privateURL: "postgres://lockbench:%s@%s/postgres?sslmode=disable",
	find:       findPostgres,
	inspect:    inspectPostgres,
	remedy:     postgresRemedy,
	schema:     "current_schema()",
	quote:      `"`,
}

func postgresRemedy(err error) string {
	switch sqlconn.PostgresCode(err) {
	case "28P01":
		return "check the user and password in postgres://user:password@host:port/database, PGPASSWORD or ~/.pgpass"
	case "28000":
		return "check the user, the sslmode and the server's pg_hba.conf"
	case "3D000":
		return "name a database that exists, as in postgres://user:password@host:port/database"
	case "53300":
		return "close some of its connections or raise its limit"
	}
	return "check the address and its sslmode"
}

// postgresFacts counts the sessions that take a slot. A user without privileges
// sees the database and role of others' sessions, but not their type.
const postgresFacts = `
WITH sessions AS (SELECT datid, usesysid FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL)
SELECT current_setting('server_version'), current_setting('fsync'), current_setting('synchronous_commit'),
	current_setting('wal_sync_method'), version(),
	current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
		- coalesce(current_setting('reserved_connections', true)::int, 0) - (SELECT count(*) FROM sessions),
	CASE WHEN rolsuper OR rolconnlimit < 0 THEN ?::bigint
		ELSE rolconnlimit - (SELECT count(*) FROM sessions WHERE usesysid = r.oid) END,
	CASE WHEN rolsuper OR datconnlimit < 0 THEN ?::bigint
		ELSE datconnlimit - (SELECT count(*) FROM sessions WHERE datid = d.oid) END
FROM pg_roles r, pg_database d WHERE rolname = session_user AND datname = current_database()`

func inspectPostgres(ctx context.Context, session *sqlconn.Session, service *Service) error {
	var version string
	var disk postgresDisk
	var spare, ofRole, ofDatabase int
	err := session.Row(ctx, postgresFacts, Unlimited, Unlimited).
		Scan(&version, &disk.fsync, &disk.commit, &disk.method, &disk.build, &spare, &ofRole, &ofDatabase)
	service.Info.Version, _, _ = strings.Cut(version, " ")
	durable, settings := disk.durability()
	service.Info.Durable, service.Info.Durability = &durable, settings
	service.limitTo(spare, "max_connections")
	service.limitTo(ofRole, "the role's CONNECTION LIMIT")
	service.limitTo(ofDatabase, "the database's CONNECTION LIMIT")
	return err
}

// macOSDurableSync is the only wal_sync_method that makes macOS flush the drive's cache.
const macOSDurableSync = "fsync_writethrough"

// A postgresDisk has the settings that decide whether a commit survives a loss of power.
type postgresDisk struct{ fsync, commit, method, build string }

func (d postgresDisk) durability() (durable bool, settings string) {
	durable = d.fsync == "on" && d.commit != "off"
	settings = fmt.Sprintf("fsync=%s synchronous_commit=%s", d.fsync, d.commit)
	if strings.Contains(d.build, "darwin") {
		return durable && d.method == macOSDurableSync, settings + " wal_sync_method=" + d.method
	}
	return durable, settings
}
