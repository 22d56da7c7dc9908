package state

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// A row's key in MySQL is the condition on its primary key, or without one a hash of its values, which
// takes a scan to find.
var mysql = &dialect{
	Dialect: sqlconn.MySQL,
	others:  "SELECT 1 LIMIT 0",
	settings: `SET lock_wait_timeout = %d, innodb_lock_wait_timeout = %[1]d, time_zone = '+00:00',
		foreign_key_checks = 1, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES',
		group_concat_max_len = 1 << 24 /*M! , max_statement_time = 0 */ /*!50708 , max_execution_time = 0 */`,
	querySettings: `SET time_zone = DEFAULT, sql_mode = DEFAULT
		/*M! , max_statement_time = %d / 1000 */ /*!50708 , max_execution_time = %[1]d */`,
	signature: `SHOW GLOBAL STATUS WHERE variable_name
		REGEXP '^Com_(truncate|(create|alter|rename|drop)_(table|view|db|index))$'`,
	catalog: strings.ReplaceAll(mysqlCatalog, "´", "`"),
	// An AUTO_INCREMENT in the log would have a lock of its own.
	install: []string{
		"CREATE DATABASE IF NOT EXISTS lockbench_state",
		`CREATE TABLE IF NOT EXISTS lockbench_state.log
			(id BIGINT UNSIGNED PRIMARY KEY, relation CHAR(32), place TEXT CHARSET utf8mb4, reach INT) ENGINE = InnoDB`,
	},
	watch: []string{
		"DROP TRIGGER IF EXISTS {schema}.lockbench_{id}_insert",
		"DROP TRIGGER IF EXISTS {schema}.lockbench_{id}_update",
		"DROP TRIGGER IF EXISTS {schema}.lockbench_{id}_delete",
		`CREATE TRIGGER {schema}.lockbench_{id}_insert AFTER INSERT ON {table} FOR EACH ROW
			INSERT INTO lockbench_state.log VALUES (UUID_SHORT(), '{id}', {new}, 0)`,
		`CREATE TRIGGER {schema}.lockbench_{id}_update AFTER UPDATE ON {table} FOR EACH ROW
			INSERT INTO lockbench_state.log
			VALUES (UUID_SHORT(), '{id}', {old}, 2 * ({moved})), (UUID_SHORT(), '{id}', {new}, 0)`,
		`CREATE TRIGGER {schema}.lockbench_{id}_delete AFTER DELETE ON {table} FOR EACH ROW
			INSERT INTO lockbench_state.log VALUES (UUID_SHORT(), '{id}', {old}, @@foreign_key_checks)`,
	},
	log: "SELECT CONCAT('SELECT ', id, ' AS id'), relation, place, reach FROM lockbench_state.log",
	// A scan would wait for the entries of open transactions.
	forget: `DELETE lockbench_state.log FROM (%s) seen
		STRAIGHT_JOIN lockbench_state.log FORCE INDEX (PRIMARY) ON log.id = seen.id`,
	unchecked: "SET foreign_key_checks = 0",
	lock:      "SELECT COUNT(*) FROM {table} FOR UPDATE",
	insert:    "INSERT INTO {table} ({columns}) VALUES",
	triggers:  mysqlTriggers,
	// The tables of InnoDB's locks in information_schema are cached, and these are not. They cover the whole server,
	// so on the user's the waiters could be anybody's.
	waiting: `SELECT IF(%t, COUNT(*)
		/*M! + (SELECT variable_value FROM information_schema.global_status
			WHERE variable_name = 'INNODB_ROW_LOCK_CURRENT_WAITS') */
		/*!80001 + (SELECT COUNT(DISTINCT requesting_thread_id) FROM performance_schema.data_lock_waits) */, 0)
		FROM information_schema.processlist WHERE state REGEXP '^(User|Waiting for .*) lock$'`,
}

// mysqlTriggers drops and creates the user's triggers, since MySQL cannot turn one off. The last comes first, so that
// creating them in reverse keeps their order.
func mysqlTriggers(s *session, t *table) (all []trigger) {
	const names = "SELECT REPLACE(trigger_name, '`', '``') FROM information_schema.triggers WHERE {triggers} " +
		"AND trigger_name NOT LIKE 'lockbench_{id}_______' ORDER BY action_order DESC"
	for _, row := range slices.Collect(s.rows(t.fill(names))) {
		name := t.fill("{schema}.`") + row[0] + "`"
		for shown := range s.rows("SHOW CREATE TRIGGER " + name) {
			all = append(all, trigger{
				[]string{"DROP TRIGGER " + name},
				[]string{t.fill("USE {schema}"), "SET sql_mode = '" + shown[1] + "'", shown[2], "USE lockbench"},
			})
		}
	}
	return all
}

// mysqlCatalog writes ´ for a backquote. In an expression, /*row*/ is where a trigger needs OLD. or NEW.
const mysqlCatalog = `
WITH typed AS (
	SELECT MD5(CONCAT(table_schema, '/', table_name)) AS id, JSON_QUOTE(column_name) AS name,
		ordinal_position AS position, CONCAT('´', REPLACE(column_name, '´', '´´'), '´') AS quoted,
		column_key = 'PRI' AS keyed, extra NOT REGEXP '(VIRTUAL|STORED) GENERATED' AS kept,
		CONCAT('IFNULL(', REPLACE(CASE
			WHEN data_type REGEXP 'binary|blob|geom|point|linestring|polygon' THEN 'CONCAT("x''", HEX(?), "''")'
			WHEN data_type REGEXP 'int$|decimal|double|bit' THEN 'CONVERT(? + 0 USING utf8mb4)'
			WHEN data_type = 'float' THEN 'CONVERT(? + 0e0 USING utf8mb4)'
			WHEN data_type = 'timestamp' THEN 'QUOTE(COALESCE(CONVERT_TZ(?, @@time_zone, "+00:00"), ?))'
			ELSE 'QUOTE(CONVERT(? USING utf8mb4))'
		END, '?', CONCAT('/*row*/´', REPLACE(column_name, '´', '´´'), '´')), ', "NULL") ') AS literal
	FROM information_schema.columns
	WHERE IF(%t, table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema', 'lockbench_state'),
		table_schema = DATABASE())),
grouped AS (
	SELECT id, GROUP_CONCAT(name ORDER BY position) AS names,
		GROUP_CONCAT(IF(kept, name, NULL) ORDER BY position) AS kept_names,
		IF(MAX(keyed AND NOT kept), NULL, GROUP_CONCAT(IF(keyed, name, NULL) ORDER BY position)) AS key_names,
		GROUP_CONCAT(IF(kept, quoted, NULL) ORDER BY position) AS list,
		CONCAT('CONCAT_WS(",", ', GROUP_CONCAT(IF(kept, literal, NULL) ORDER BY position), ')') AS literals,
		CONCAT('CONCAT(', GROUP_CONCAT(IF(keyed, CONCAT(QUOTE(CONCAT(quoted, '=')), ',', literal), NULL)
			ORDER BY position SEPARATOR ', " AND ", '), ')') AS by_key
	FROM typed GROUP BY id),
located AS (SELECT grouped.*, COALESCE(by_key, CONCAT('QUOTE(MD5(', literals, '))')) AS locator FROM grouped),
links AS (
	SELECT MD5(CONCAT(k.referenced_table_schema, '/', k.referenced_table_name)) AS id,
		MD5(CONCAT(k.table_schema, '/', k.table_name)) AS child,
		k.column_name AS own, k.referenced_column_name AS theirs,
		k.ordinal_position = MAX(k.ordinal_position) OVER (PARTITION BY k.constraint_schema, k.constraint_name)
			AS is_last, update_rule REGEXP 'CASCADE|SET' AS updates
	FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints r
		ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name
	WHERE %[1]t AND k.referenced_table_name IS NOT NULL AND CONCAT(update_rule, delete_rule) REGEXP 'CASCADE|SET'),
cascades AS (
	SELECT id, GROUP_CONCAT(IF(is_last, JSON_OBJECT('Child', child, 'Column', own, 'Referenced', theirs), NULL))
			AS children,
		GROUP_CONCAT(DISTINCT IF(updates, REPLACE('NOT CAST(OLD.´?´ AS BINARY) <=> CAST(NEW.´?´ AS BINARY)', '?',
			REPLACE(theirs, '´', '´´')), '0') SEPARATOR ' OR ') AS moved
	FROM links GROUP BY id),
watched AS (
	SELECT MD5(CONCAT(event_object_schema, '/', event_object_table)) AS id, COUNT(*) AS triggers
	FROM information_schema.triggers
	WHERE trigger_name LIKE CONCAT('lockbench_', MD5(CONCAT(event_object_schema, '/', event_object_table)), '_______')
	GROUP BY 1),
named AS (
	SELECT MD5(CONCAT(table_schema, '/', table_name)) AS id, table_type <> 'VIEW' AS based, engine,
		CONCAT(IF(table_schema = DATABASE(), '', CONCAT(table_schema, '.')), table_name) AS name,
		CONCAT('´', REPLACE(table_schema, '´', '´´'), '´') AS place,
		CONCAT('´', REPLACE(table_schema, '´', '´´'), '´.´', REPLACE(table_name, '´', '´´'), '´') AS quoted,
		CONCAT('event_object_schema = ', QUOTE(table_schema), ' AND event_object_table = ', QUOTE(table_name)) AS its
	FROM information_schema.tables WHERE table_type NOT IN ('SEQUENCE', 'SYSTEM VIEW', 'TEMPORARY'))
SELECT CONCAT('{"Columns": [', names,
	'], "Values": [', IFNULL(kept_names, ''), '], "Key": ', IFNULL(CONCAT('[', key_names, ']'), 'null'),
	', "Cascades": [', IFNULL(children, ''), '],', SUBSTRING(JSON_OBJECT(
		'ID', id, 'Name', name, 'Root', name, 'Or', IF(by_key IS NULL, ',', ' OR '),
		'Stored', based = 1, 'Plain', based = 1, 'Watchable', engine <=> 'InnoDB', 'Watched', triggers <=> 3,
		'Parts', JSON_ARRAY('{id}', id, '{schema}', place, '{table}', quoted, '{own}', quoted, '{triggers}', its,
			'{columns}', list, '{row}', literals, '{key}', locator, '{moved}', IFNULL(moved, '0'),
			'{old}', REPLACE(locator, '/*row*/', 'OLD.'), '{new}', REPLACE(locator, '/*row*/', 'NEW.'),
			'{match}', IF(by_key IS NULL, CONCAT('MD5(', literals, ') IN'), ''))), 2))
FROM named JOIN located USING (id) LEFT JOIN cascades USING (id) LEFT JOIN watched USING (id) ORDER BY name`
