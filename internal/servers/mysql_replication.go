package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/sys/process"
)

// MySQL replicates rows, with global transaction IDs (GTIDs). Every node logs what it
// applies, so a new replica replays the whole history and needs no backup.

// olderWords turns MySQL 8.0.26's names into those of MariaDB and of earlier MySQL.
var olderWords = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE", "MASTER", "source", "master",
	"REPLICA", "SLAVE", "replica", "slave", "Replica", "Slave")

func (m mysqlServer) say(text string) string {
	if m.usesOlderWords {
		return olderWords.Replace(text)
	}
	return text
}

// either picks the words of MySQL or those of MariaDB.
func (m mysqlServer) either(mysql, mariaDB string) string {
	if m.isMariaDB() {
		return mariaDB
	}
	return mysql
}

func (m mysqlServer) replicationArguments(n *node) []string {
	if !m.replicated {
		return nil
	}
	arguments := "--server-id=" + n.port +
		" --log-bin=binlog --relay-log=relay --binlog-format=ROW --sync-binlog=1 --log-replica-updates" +
		m.either(" --gtid-mode=ON --enforce-gtid-consistency=ON --plugin-load-add=semisync_source.so "+
			"--plugin-load-add=semisync_replica.so", "")
	if runtime.GOOS == "windows" {
		arguments = strings.ReplaceAll(arguments, ".so", ".dll")
	}
	return strings.Fields(m.say(arguments))
}

func (m mysqlServer) follow(ctx context.Context, primary *node, port string) (*node, error) {
	replica, err := startNode(ctx, primary.recipe)
	if err != nil {
		return replica, err
	}
	// Without the plugin only setSynchronous must fail.
	_ = m.run(ctx, replica, m.say("SET GLOBAL rpl_semi_sync_replica_enabled = ON"))
	change := m.say("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %s, " +
		"SOURCE_USER = 'lockbench', SOURCE_PASSWORD = '%s', SOURCE_SSL = 0, SOURCE_CONNECT_RETRY = 1, " +
		m.either("SOURCE_AUTO_POSITION = 1", "SOURCE_USE_GTID = slave_pos"))
	// Until it is promoted the replica spares the disk, which it shares with the primary here.
	err = m.run(ctx, replica, fmt.Sprintf(change, port, m.password),
		"SET GLOBAL innodb_flush_log_at_trx_commit = 2, GLOBAL sync_binlog = 0", m.say("START REPLICA"))
	if err != nil {
		return replica, err
	}
	return replica, m.catchUp(ctx, primary, replica)
}

func (m mysqlServer) catchUp(ctx context.Context, primary, replica *node) error {
	row, err := m.ask(ctx, primary, "SELECT @@GLOBAL."+m.either("gtid_executed", "gtid_binlog_pos")+" AS written")
	if err != nil {
		return err
	}
	written := row["written"]
	err = process.Await(ctx, startTimeout, func(ctx context.Context) error {
		status, err := m.ask(ctx, replica, m.say("SHOW REPLICA STATUS"))
		receives := status[m.say("Replica_IO_Running")] == "Yes"
		if err != nil || receives && (!m.isMariaDB() || sequenceOf(status["Gtid_IO_Pos"]) >= sequenceOf(written)) {
			return err
		}
		cause := cmp.Or(status["Last_SQL_Error"], status["Last_IO_Error"], status[m.say("Replica_IO_State")])
		return errors.New(replicaLags + ": " + cause)
	})
	if err != nil || m.isMariaDB() {
		return err
	}
	return m.awaitTrue(ctx, replica, replicaLags,
		"SELECT GTID_SUBSET(?, received_transaction_set) FROM performance_schema.replication_connection_status",
		written)
}

// sequenceOf reads MariaDB's DOMAIN-SERVER-SEQUENCE. It is zero before the first transaction.
func sequenceOf(gtid string) uint64 {
	sequence, _ := strconv.ParseUint(gtid[strings.LastIndex(gtid, "-")+1:], 10, 64)
	return sequence
}

// setSynchronous uses lossless semi-synchronous replication, with a timeout so long that
// the primary never falls back to asynchronous replication.
func (m mysqlServer) setSynchronous(ctx context.Context, primary *node, on bool) error {
	const unknownVariable = 1193
	err := m.run(ctx, primary, m.say("SET GLOBAL rpl_semi_sync_source_timeout = 86400000, "+
		"GLOBAL rpl_semi_sync_source_wait_point = AFTER_SYNC, "+
		"GLOBAL rpl_semi_sync_source_enabled = "+strconv.FormatBool(on)))
	if sqlconn.MySQLCode(err) == unknownVariable {
		return NotAtHand("a failover with no lag needs MySQL's semisync plugins, which this installation lacks; " +
			"install them, or use MariaDB")
	}
	if err != nil || !on {
		return err
	}
	return awaitThat(ctx, "the replica did not begin to confirm commits", func(ctx context.Context) (bool, error) {
		clients, err := m.ask(ctx, primary, m.say("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_clients'"))
		return clients["Value"] != "0", err
	})
}

func (m mysqlServer) promote(ctx context.Context, replica *node, link *proxy.Proxy) error {
	link.Close() // or the replica would wait on it to say goodbye
	if err := m.run(ctx, replica, m.say("STOP REPLICA IO_THREAD")); err != nil {
		return err
	}
	status, err := m.ask(ctx, replica, m.say("SHOW REPLICA STATUS"))
	if err != nil {
		return err
	}
	received := status[m.either("Retrieved_Gtid_Set", "Gtid_IO_Pos")]
	applied := m.either("SELECT GTID_SUBSET(?, @@GLOBAL.gtid_executed)", "SELECT MASTER_GTID_WAIT(?, 1) = 0")
	err = m.awaitTrue(ctx, replica, "it did not apply all that it had received: "+received, applied, received)
	if err != nil {
		return err
	}
	return m.run(ctx, replica, m.say("STOP REPLICA"), m.say("RESET REPLICA ALL"),
		"SET GLOBAL innodb_flush_log_at_trx_commit = 1, GLOBAL sync_binlog = 1")
}
