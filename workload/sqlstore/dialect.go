package sqlstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
)

// A dialect is the SQL that differs between the servers.
type dialect struct {
	sqlconn.Dialect
	// serial is the type of a column that numbers its rows.
	serial string
	// uniqueAttempt is what a unique index of the orders' ids covers.
	uniqueAttempt string
	// insertNew is the format of an INSERT that leaves out the rows that a unique key refuses.
	insertNew string
	// lockWithin returns how to begin a transaction and to lock the selected row in it,
	// so that the select waits for the row for as long as wait and no longer.
	lockWithin func(wait time.Duration, selection string) (begin, query string)

	// The server's codes of errors, with commas. Unsettled also has the code of an error that is not the server's.
	code                            func(error) string
	noTable, lockTimeout, unsettled string
}

var dialects = map[strategies.Server]*dialect{
	strategies.MySQL: {
		Dialect:       sqlconn.MySQL,
		serial:        "BIGINT AUTO_INCREMENT",
		uniqueAttempt: "attempt(100)",
		insertNew:     "INSERT IGNORE INTO %s",
		lockWithin:    mysqlLockWithin,
		code:          func(err error) string { return strconv.Itoa(sqlconn.MySQLCode(err)) },
		noTable:       "1146",
		lockTimeout:   "1205,1969,3024,3572",
		unsettled:     "0,1040,1053,1927,4031",
	},
	strategies.Postgres: {
		Dialect:       sqlconn.Postgres,
		serial:        "BIGINT GENERATED ALWAYS AS IDENTITY",
		uniqueAttempt: "attempt",
		insertNew:     "INSERT INTO %s ON CONFLICT DO NOTHING",
		lockWithin:    postgresLockWithin,
		code:          sqlconn.PostgresCode,
		noTable:       "42P01",
		lockTimeout:   "55P03,57014",
		unsettled:     ",53300,57P01,57P02,57P03,57P05",
	},
}

func mysqlLockWithin(wait time.Duration, selection string) (begin, query string) {
	selection += " FOR UPDATE"
	if wait == 0 {
		wait = time.Second
		selection += " /*!80001 NOWAIT */ /*M!100300 NOWAIT */" // each server runs the comment that it knows
	}
	return "BEGIN", sqlconn.MySQLSelectWithin(wait, selection)
}

// postgresLockWithin limits the statement, since lock_timeout starts again each time the
// row changes hands. The select lifts the limit for the rest of the transaction, which
// does not stop its own timer.
func postgresLockWithin(wait time.Duration, selection string) (begin, query string) {
	if wait == 0 {
		return "BEGIN", "SELECT " + selection + " FOR UPDATE NOWAIT"
	}
	limit := min(sqlconn.WholeMs(wait), 1<<31-1)
	return fmt.Sprint("BEGIN; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = ", limit),
		"SELECT " + selection + " AND set_config('statement_timeout', '0', true) IS NOT NULL FOR UPDATE"
}

func (d *dialect) is(err error, codes string) bool {
	return slices.Contains(strings.Split(codes, ","), d.code(err))
}
