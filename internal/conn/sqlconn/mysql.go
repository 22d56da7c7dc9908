package sqlconn

import (
	"cmp"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/lockbench/lockbench/internal/conn"
)

// MySQL is the dialect of MySQL and MariaDB.
var MySQL = Dialect{
	Normalize:    normalizeMySQL,
	tableOptions: " ENGINE=InnoDB",
	connector:    mysqlConnector,
	setup: func(driver.Conn) []string {
		// InnoDB's own limit, 50 s by default, would cut a longer --wait short, and
		// Oracle's MySQL does not let one statement raise it.
		return []string{
			"SET autocommit = 1, innodb_lock_wait_timeout = 31536000",
			"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
		}
	},
	begin: "BEGIN",
}

// explainMySQL gives a statement's error its cause, where MySQL does not. Any other error stays as it is.
func explainMySQL(statement string, err error) error {
	const syntax, statementLog = 1064, 1665
	code := MySQLCode(err)
	switch {
	case code == statementLog:
		return conn.NotAtHand("the server has binlog_format=STATEMENT, so InnoDB refuses writes at READ COMMITTED, " +
			"which lockbench uses; set it to MIXED or ROW, or, as a privileged user, add ?binlog_format=ROW to the " +
			"address")
	case code == syntax && (strings.Contains(statement, " NOWAIT") || strings.Contains(statement, " SKIP LOCKED")):
		return conn.NotAtHand(
			"the server does not know NOWAIT or SKIP LOCKED; both are in MySQL from 8.0 and in MariaDB from 10.6")
	}
	return err
}

// MySQLCode is the number of a server's error, or zero for any other.
func MySQLCode(err error) int {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return int(refusal.Number)
	}
	return 0
}

// MySQLGaveUp tells whether an error only means that a lock was not granted in time.
func MySQLGaveUp(err error) bool {
	// The lock wait timeout, which is also MariaDB's NOWAIT; each product's time limit; MySQL's NOWAIT.
	return slices.Contains([]int{1205, 1969, 3024, 3572}, MySQLCode(err))
}

// MySQLSelectWithin limits a SELECT to the millisecond, which the servers' own lock
// timeouts cannot. Each of the two reads one comment and skips the other.
func MySQLSelectWithin(limit time.Duration, rest string) string {
	ms := WholeMs(limit)
	return fmt.Sprintf("/*M! SET STATEMENT max_statement_time = %d.%03d FOR */ SELECT /*+ MAX_EXECUTION_TIME(%d) */ %s",
		ms/1000, ms%1000, ms, rest)
}

func mysqlConnector(address string, tlsCA []byte) (driver.Connector, error) {
	config, err := mysqlConfig(address, tlsCA)
	if err != nil {
		return nil, err
	}
	config.InterpolateParams = true // or each statement is prepared first: three requests for one
	config.CheckConnLiveness = true
	config.ReadTimeout, config.WriteTimeout = 0, 0 // either would cut a wait for a lock short
	config.Logger = &mysql.NopLogger{}
	return mysql.NewConnector(config)
}

func mysqlTLS(host string, query url.Values, tlsCA []byte) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, InsecureSkipVerify: true}
	var err error
	if file := query.Get("ssl-ca"); file != "" {
		tlsCA, err = os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read ssl-ca: %w", err)
		}
	}
	config.RootCAs, err = conn.Authorities(tlsCA)
	if err != nil {
		return nil, err
	}
	if file := query.Get("ssl-cert"); file != "" {
		certificate, err := tls.LoadX509KeyPair(file, cmp.Or(query.Get("ssl-key"), file))
		if err != nil {
			return nil, fmt.Errorf("cannot read ssl-cert and ssl-key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	mode := query.Get("ssl-mode")
	switch {
	case mode == verifyIdentity:
		config.InsecureSkipVerify = false
	case mode == verifyCA, mode == required && config.RootCAs != nil:
		verifyChainOnly(config)
	}
	return config, nil
}
