package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// mysqlReplication is row-based replication with global transaction IDs (GTIDs). Every node
// logs what it applies, so a new replica replays the whole history and needs no backup.
type mysqlReplication struct {
	installedMySQL
	login sqlLogin
}

// olderWords turns MySQL 8.0.26's names into those of MariaDB and of earlier MySQL.
var olderWords = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE", "MASTER", "source", "master",
	"REPLICA", "SLAVE", "replica", "slave", "Replica", "Slave")

func (m installedMySQL) say(text string) string {
	if m.usesOlderWords {
		return olderWords.Replace(text)
	}
	return text
}

func (m installedMySQL) replicationArguments(n *node) []string {
	arguments := []string{
		"--server-id=" + strconv.Itoa(n.port), "--log-bin=binlog", "--relay-log=relay", "--binlog-format=ROW", "--sync-binlog=1", m.say("--log-replica-updates"),
	}
	if m.isMariaDB() {
		return arguments
	}
	library := ".so"
	if runtime.GOOS == "windows" {
		library = ".dll"
	}
	return append(arguments, "--gtid-mode=ON", "--enforce-gtid-consistency=ON",
		m.say("--plugin-load-add=semisync_source"+library), m.say("--plugin-load-add=semisync_replica"+library))
}

func (r mysqlReplication) follow(ctx context.Context, primary *node, link string) (*node, error) {
	replica, err := newNode(ctx, primary.recipe)
	if err != nil {
		return nil, err
	}
	if err := replica.start(ctx); err != nil {
		return replica, err
	}
	host, port, _ := net.SplitHostPort(link)
	position := "SOURCE_AUTO_POSITION = 1"
	if r.isMariaDB() {
		position = "SOURCE_USE_GTID = slave_pos"
	}
	err = r.login.with(ctx, replica, func(session *sqlconn.Session) error {
		_, err := session.Exec(ctx, r.say("CHANGE REPLICATION SOURCE TO SOURCE_HOST = ?, SOURCE_PORT = "+port+
			", SOURCE_USER = 'lockbench', SOURCE_PASSWORD = ?, SOURCE_SSL = 0, SOURCE_CONNECT_RETRY = 1, "+position), host, r.login.password)
		if err != nil {
			return err
		}
		// Without the plugin only setSynchronous must fail.
		_, _ = session.Exec(ctx, r.say("SET GLOBAL rpl_semi_sync_replica_enabled = ON"))
		// Until it is promoted the replica spares the disk, which it shares with the primary here.
		if err := execAll(ctx, session, "SET GLOBAL innodb_flush_log_at_trx_commit = 2, GLOBAL sync_binlog = 0", r.say("START REPLICA")); err != nil {
			return err
		}
		return r.awaitStatus(ctx, session, func(status map[string]string) bool { return status[r.say("Replica_IO_Running")] == "Yes" })
	})
	if err != nil {
		return replica, err
	}
	return replica, r.catchUp(ctx, primary, replica)
}

func (r mysqlReplication) awaitStatus(ctx context.Context, replica *sqlconn.Session, holds func(status map[string]string) bool) error {
	return await(ctx, func(ctx context.Context) error {
		status, err := replica.Fields(ctx, r.say("SHOW REPLICA STATUS"))
		if err == nil && !holds(status) {
			err = errors.New("the replica did not catch up: " + cmp.Or(status["Last_SQL_Error"], status["Last_IO_Error"], status[r.say("Replica_IO_State")]))
		}
		return err
	})
}

// mysqlReceived is the set of the whole transactions that have reached a replica.
const mysqlReceived = "(SELECT received_transaction_set FROM performance_schema.replication_connection_status)"

func (r mysqlReplication) catchUp(ctx context.Context, primary, replica *node) error {
	written, query := "", "SELECT @@GLOBAL.gtid_executed"
	if r.isMariaDB() {
		query = "SELECT @@GLOBAL.gtid_binlog_pos"
	}
	if err := r.login.with(ctx, primary, func(session *sqlconn.Session) error { return session.Row(ctx, query).Scan(&written) }); err != nil {
		return err
	}
	return r.login.with(ctx, replica, func(session *sqlconn.Session) error {
		if r.isMariaDB() {
			return r.awaitStatus(ctx, session, func(status map[string]string) bool { return sequenceOf(status["Gtid_IO_Pos"]) >= sequenceOf(written) })
		}
		return awaitTrue(ctx, session, "the replica did not catch up", "SELECT GTID_SUBSET(?, "+mysqlReceived+")", written)
	})
}

// sequenceOf reads MariaDB's DOMAIN-SERVER-SEQUENCE. It is zero before the first transaction.
func sequenceOf(gtid string) uint64 {
	sequence, _ := strconv.ParseUint(gtid[strings.LastIndex(gtid, "-")+1:], 10, 64)
	return sequence
}

// setSynchronous uses lossless semi-synchronous replication, with a timeout so long that
// the primary never falls back to asynchronous replication.
func (r mysqlReplication) setSynchronous(ctx context.Context, primary *node, on bool) error {
	const unknownVariable = 1193
	return r.login.with(ctx, primary, func(session *sqlconn.Session) error {
		_, err := session.Exec(ctx, r.say("SET GLOBAL rpl_semi_sync_source_timeout = 86400000, GLOBAL rpl_semi_sync_source_wait_point = AFTER_SYNC, "+
			"GLOBAL rpl_semi_sync_source_enabled = "+strconv.FormatBool(on)))
		if sqlconn.MySQLCode(err) == unknownVariable {
			return NotAtHand("a failover with no lag needs MySQL's semisync plugins, which this installation lacks; install them, or use MariaDB")
		}
		if err != nil || !on {
			return err
		}
		return await(ctx, func(ctx context.Context) error {
			clients, err := session.Fields(ctx, r.say("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_clients'"))
			if err == nil && clients["Value"] == "0" {
				err = errors.New("the replica did not begin to confirm commits")
			}
			return err
		})
	})
}

func (r mysqlReplication) promote(ctx context.Context, replica *node, link *proxy.Proxy) error {
	link.Close() // or the replica would wait on it to say goodbye
	return r.login.with(ctx, replica, func(session *sqlconn.Session) error {
		if err := execAll(ctx, session, r.say("STOP REPLICA IO_THREAD")); err != nil {
			return err
		}
		status, err := session.Fields(ctx, r.say("SHOW REPLICA STATUS"))
		if err != nil {
			return err
		}
		applied, received := "SELECT GTID_SUBSET(?, @@GLOBAL.gtid_executed)", status["Retrieved_Gtid_Set"]
		if r.isMariaDB() {
			applied, received = "SELECT MASTER_GTID_WAIT(?, 1) = 0", status["Gtid_IO_Pos"]
		}
		if err := awaitTrue(ctx, session, fmt.Sprintf("it did not apply all that it had received (%s)", received), applied, received); err != nil {
			return err
		}
		return execAll(ctx, session, r.say("STOP REPLICA"), r.say("RESET REPLICA ALL"), "SET GLOBAL innodb_flush_log_at_trx_commit = 1, GLOBAL sync_binlog = 1")
	})
}
