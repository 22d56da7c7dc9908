package servers

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

var mysqlDriver = sqlDriver{
	name:    "MySQL",
	dialect: sqlconn.MySQL,
	// Some clients insist on TLS unless it is turned off.
	privateURL: "mysql://lockbench:%s@%s/lockbench?ssl-mode=DISABLED",
	find:       findMySQL,
	inspect:    inspectMySQL,
	remedy:     mysqlRemedy,
	schema:     "DATABASE()",
	quote:      "`",
}

func mysqlRemedy(err error) string {
	switch sqlconn.MySQLCode(err) {
	case 1045, 1698:
		return "check the user and password in mysql://user:password@host:port/database"
	case 1044, 1049:
		return "name a database that exists and in which this user may create tables"
	case 1040, 1203, 1226:
		return "close some of its connections or raise its limit"
	case 1064, 1193:
		return "the Go driver does not know one of the options after the ?, and sent it as a server variable; leave " +
			"it out"
	}
	return "check the address, and its ssl-mode (DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY)"
}

func inspectMySQL(ctx context.Context, session *sqlconn.Session, service *Service) error {
	var name, value string
	told := map[string]string{}
	for _, query := range []string{
		`SHOW VARIABLES WHERE variable_name IN
			('version', 'max_connections', 'innodb_flush_log_at_trx_commit', 'log_bin', 'sync_binlog')`,
		"SHOW GLOBAL STATUS LIKE 'Threads_connected'",
	} {
		if err := session.Each(ctx, query, []any{&name, &value}, func() { told[name] = value }); err != nil {
			return err
		}
	}
	info := &service.Info
	info.Version, _, _ = strings.Cut(told["version"], "-")
	if strings.Contains(told["version"], "MariaDB") {
		info.Product = "MariaDB"
	}
	info.Durability = "not told"
	if flush, tells := told["innodb_flush_log_at_trx_commit"]; tells {
		info.Durable = new(flush == "1" || flush == "3")
		info.Durability = fmt.Sprintf("innodb_flush_log_at_trx_commit=%s log_bin=%s", flush, told["log_bin"])
		if told["log_bin"] == "ON" {
			info.Durability += " sync_binlog=" + told["sync_binlog"]
		}
	}

	if limit, _ := strconv.Atoi(told["max_connections"]); limit > 0 {
		connected, _ := strconv.Atoi(told["Threads_connected"])
		service.limitTo(limit-connected, "max_connections")
	}
	// A session's own value of this variable is its account's limit.
	var limit, connected int
	err := session.Row(ctx, `SELECT @@max_user_connections, COUNT(*) FROM information_schema.processlist
		WHERE user = SUBSTRING_INDEX(USER(), '@', 1)`).Scan(&limit, &connected)
	if err == nil && limit > 0 {
		service.limitTo(limit-connected, "max_user_connections")
	}
	return nil
}
