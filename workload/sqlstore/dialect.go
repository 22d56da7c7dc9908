package sqlstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// A dialect is the SQL that differs between the servers.
type dialect struct {
	sqlconn.Dialect
	// serial is the type of a column that numbers its rows.
	serial string
	// uniqueAttempt is what a unique index of the orders' ids covers.
	uniqueAttempt string
	// insertNew makes an INSERT leave out the rows that a unique key refuses.
	insertNew func(insert string) string
	// lockWithin returns how to begin a transaction and to lock the selected row in it,
	// so that the select waits for the row for as long as wait and no longer.
	lockWithin func(wait time.Duration, selection string) (begin, query string)

	// The server's codes of errors.
	code                                      func(error) string
	noTable, noSyntax, lockTimeout, unsettled []string
}

var mysql = &dialect{
	Dialect:       sqlconn.MySQL,
	serial:        "BIGINT AUTO_INCREMENT",
	uniqueAttempt: "attempt(100)",
	insertNew:     func(insert string) string { return strings.Replace(insert, "INSERT", "INSERT IGNORE", 1) },
	lockWithin:    mysqlLockWithin,
	code: func(err error) string {
		if code := sqlconn.MySQLCode(err); code != 0 {
			return strconv.Itoa(code)
		}
		return ""
	},
	noTable: []string{"1146"}, noSyntax: []string{"1064"}, lockTimeout: []string{"1205", "1969", "3024", "3572"},
	unsettled: []string{"1040", "1053", "1927", "4031"},
}

// mysqlLockWithin limits the statement, since the lock timeouts know only whole
// seconds. Each server runs the comments that it knows, and skips the others.
func mysqlLockWithin(wait time.Duration, selection string) (begin, query string) {
	selection += " FOR UPDATE"
	if wait == 0 {
		wait, selection = time.Second, selection+" /*!80001 NOWAIT */ /*M!100300 NOWAIT */"
	}
	ms := wholeMs(wait)
	return "BEGIN", fmt.Sprintf("/*M! SET STATEMENT max_statement_time = %d.%03d FOR */ SELECT /*+ MAX_EXECUTION_TIME(%d) */ %s", ms/1000, ms%1000, ms, selection)
}

var postgres = &dialect{
	Dialect:       sqlconn.Postgres,
	serial:        "BIGINT GENERATED ALWAYS AS IDENTITY",
	uniqueAttempt: "attempt",
	insertNew:     func(insert string) string { return insert + " ON CONFLICT DO NOTHING" },
	lockWithin:    postgresLockWithin,
	code:          sqlconn.PostgresCode,
	noTable:       []string{"42P01"}, noSyntax: []string{"42601"}, lockTimeout: []string{"55P03", "57014"},
	unsettled: []string{"53300", "57P01", "57P02", "57P03", "57P05"},
}

// postgresLockWithin limits the statement, since lock_timeout starts again each time the
// row changes hands. The select lifts the limit for the rest of the transaction, which
// does not stop its own timer.
func postgresLockWithin(wait time.Duration, selection string) (begin, query string) {
	if wait == 0 {
		return "BEGIN", "SELECT " + selection + " FOR UPDATE NOWAIT"
	}
	return fmt.Sprintf("BEGIN; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = %d", min(wholeMs(wait), 1<<31-1)),
		"SELECT " + selection + " AND set_config('statement_timeout', '0', true) IS NOT NULL FOR UPDATE"
}

func (d *dialect) is(err error, codes []string) bool { return slices.Contains(codes, d.code(err)) }

// mayPass tells whether a new connection, a moment later, may fare better.
func (d *dialect) mayPass(err error) bool { return d.code(err) == "" || d.is(err, d.unsettled) }

// wholeMs rounds up, and to at least one: to the servers zero means no limit.
func wholeMs(limit time.Duration) int64 {
	return max(1, int64((limit+time.Millisecond-1)/time.Millisecond))
}
