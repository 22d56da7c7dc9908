package state

import (
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// A row's key in MySQL is its primary key, or without one a hash of its values, which takes a scan to find.
var mysql = dialect{
	Dialect: sqlconn.MySQL,
	settings: `SET lock_wait_timeout = %d, innodb_lock_wait_timeout = %[1]d, time_zone = '+00:00', foreign_key_checks = 1,
		sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', group_concat_max_len = 1 << 24
		/*M! , max_statement_time = 0 */ /*!50708 , max_execution_time = 0 */`,
	querySettings: `SET time_zone = DEFAULT, sql_mode = DEFAULT
		/*M! , max_statement_time = %d / 1000 */ /*!50708 , max_execution_time = %[1]d */`,
	signature: `SHOW GLOBAL STATUS WHERE variable_name
		REGEXP '^Com_(truncate|(create|alter|rename|drop)_(table|view|db|index))$'`,
	catalog: strings.ReplaceAll(mysqlCatalog, "´", "`"),
	// An AUTO_INCREMENT in the log would have a lock of its own.
	install: []string{
		"CREATE DATABASE IF NOT EXISTS lockbench_state",
		`CREATE TABLE IF NOT EXISTS lockbench_state.log
			(id BIGINT UNSIGNED PRIMARY KEY, relation CHAR(32), place TEXT CHARSET utf8mb4, cascades BOOL) ENGINE = InnoDB`,
	},
	watch: []string{
		"DROP TRIGGER IF EXISTS {schema}.lockbench_{id}_insert",
		"DROP TRIGGER IF EXISTS {schema}.lockbench_{id}_update",
		"DROP TRIGGER IF EXISTS {schema}.lockbench_{id}_delete",
		`CREATE TRIGGER {schema}.lockbench_{id}_insert AFTER INSERT ON {table} FOR EACH ROW
			INSERT INTO lockbench_state.log VALUES (UUID_SHORT(), '{id}', {new}, 0)`,
		`CREATE TRIGGER {schema}.lockbench_{id}_update AFTER UPDATE ON {table} FOR EACH ROW
			INSERT INTO lockbench_state.log VALUES (UUID_SHORT(), '{id}', {old}, {moved}), (UUID_SHORT(), '{id}', {new}, 0)`,
		`CREATE TRIGGER {schema}.lockbench_{id}_delete AFTER DELETE ON {table} FOR EACH ROW
			INSERT INTO lockbench_state.log VALUES (UUID_SHORT(), '{id}', {old}, @@foreign_key_checks)`,
	},
	log: "SELECT id, relation, place, cascades FROM lockbench_state.log",
	// A scan would wait for the entries of open transactions.
	forget:    "DELETE lockbench_state.log FROM lockbench_state.log FORCE INDEX (PRIMARY) WHERE id IN (%s)",
	unchecked: "SET foreign_key_checks = 0",
	insert:    "INSERT INTO %s (%s) VALUES (%s)",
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
	for _, name := range s.rows(t.TriggerList) {
		for _, shown := range s.rows("SHOW CREATE TRIGGER " + name[0]) {
			all = append(all, trigger{
				Off: []string{"DROP TRIGGER " + name[0]},
				On:  []string{"USE " + t.Schema, "SET sql_mode = '" + shown[1] + "'", shown[2], "USE lockbench"},
			})
		}
	}
	return all
}

// mysqlCatalog writes ´ for a backquote. In an expression, /*row*/ is where a trigger needs OLD. or NEW.
const mysqlCatalog = `
WITH typed AS (
	SELECT MD5(CONCAT(table_schema, '/', table_name)) AS id, column_name AS name, ordinal_position AS position,
		CONCAT('´', REPLACE(column_name, '´', '´´'), '´') AS quoted, column_key = 'PRI' AS keyed,
		extra REGEXP '(VIRTUAL|STORED) GENERATED' AS derived, data_type REGEXP '^(date|time)' AS timed,
		CASE WHEN data_type REGEXP 'binary|blob|geom|point|linestring|polygon' THEN 'bytes'
			WHEN data_type REGEXP 'int$|decimal|double' THEN 'number' ELSE data_type END AS kind
	FROM information_schema.columns
	WHERE IF(%t, table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema', 'lockbench_state'),
		table_schema = DATABASE())),
expressed AS (
	SELECT typed.*, REPLACE(CASE kind WHEN 'bytes' THEN 'HEX(?)' WHEN 'bit' THEN 'CONCAT(? + 0)'
		WHEN 'float' THEN 'CONCAT(? + 0e0)'
		WHEN 'timestamp' THEN 'CONCAT(COALESCE(CONVERT_TZ(?, @@time_zone, ''+00:00''), ?))'
		ELSE 'CONVERT(? USING utf8mb4)' END, '?', CONCAT('/*row*/', quoted)) AS reading
	FROM typed),
grouped AS (
	SELECT id, GROUP_CONCAT(JSON_OBJECT('Name', name, 'Quoted', quoted, 'Read', reading, 'Key', keyed = 1,
			'Time', timed = 1, 'Write', CASE WHEN derived THEN '' WHEN kind = 'bytes' THEN 'UNHEX(?)'
				WHEN kind = 'bit' THEN 'CAST(? AS UNSIGNED)' ELSE '?' END) ORDER BY position) AS list,
		GROUP_CONCAT(IF(keyed, quoted, NULL) ORDER BY position) AS primary_key,
		GROUP_CONCAT(IF(keyed, CASE WHEN kind = 'bytes' THEN CONCAT('CONCAT(''x'', QUOTE(', reading, '))')
			WHEN kind IN ('number', 'bit', 'float') THEN reading ELSE CONCAT('QUOTE(', reading, ')') END, NULL)
			ORDER BY position) AS literals,
		CONCAT('MD5(CONCAT(', GROUP_CONCAT('CAST(QUOTE(', reading, ') AS BINARY), '','''  ORDER BY position), '))') AS hash
	FROM expressed GROUP BY id),
cascades AS (
	SELECT MD5(CONCAT(k.referenced_table_schema, '/', k.referenced_table_name)) AS id,
		GROUP_CONCAT(JSON_QUOTE(CONVERT(MD5(CONCAT(k.table_schema, '/', k.table_name)) USING utf8mb4))) AS children,
		GROUP_CONCAT(DISTINCT REPLACE('NOT CAST(OLD.´?´ AS BINARY) <=> CAST(NEW.´?´ AS BINARY)', '?',
			REPLACE(k.referenced_column_name, '´', '´´')) SEPARATOR ' OR ') AS moved
	FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints r
		ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name
	WHERE %[1]t AND k.referenced_table_name IS NOT NULL AND CONCAT(update_rule, delete_rule) REGEXP 'CASCADE|SET'
	GROUP BY 1),
watched AS (
	SELECT MD5(CONCAT(event_object_schema, '/', event_object_table)) AS id, COUNT(*) AS triggers
	FROM information_schema.triggers
	WHERE trigger_name LIKE CONCAT('lockbench_', MD5(CONCAT(event_object_schema, '/', event_object_table)), '_______')
	GROUP BY 1),
named AS (
	SELECT MD5(CONCAT(table_schema, '/', table_name)) AS id, table_schema AS schema_name, table_name AS own_name,
		table_type <> 'VIEW' AS based, engine <=> 'InnoDB' AS transactional,
		CONCAT(IF(table_schema = DATABASE(), '', CONCAT(table_schema, '.')), table_name) AS name,
		CONCAT('´', REPLACE(table_schema, '´', '´´'), '´') AS place
	FROM information_schema.tables WHERE table_type NOT IN ('SEQUENCE', 'SYSTEM VIEW', 'TEMPORARY'))
SELECT JSON_OBJECT('ID', id, 'Name', name, 'Root', name, 'Schema', place,
	'Quoted', CONCAT(place, '.´', REPLACE(own_name, '´', '´´'), '´'),
	'Columns', JSON_EXTRACT(CONCAT('[', list, ']'), '$'), 'Children', JSON_EXTRACT(CONCAT('[', children, ']'), '$'),
	'Match', COALESCE(CONCAT('(', primary_key, ')'), hash), 'Moved', COALESCE(moved, '0'),
	'Locator', COALESCE(CONCAT('CONCAT(''('', CONCAT_WS('','', ', literals, '), '')'')'), CONCAT('QUOTE(', hash, ')')),
	'TriggerList', CONCAT('SELECT CONCAT(', QUOTE(place), ', ''.´'', REPLACE(trigger_name, ''´'', ''´´''), ''´'') ',
		'FROM information_schema.triggers WHERE event_object_schema = ', QUOTE(schema_name),
		' AND event_object_table = ', QUOTE(own_name), ' AND trigger_name NOT LIKE ''lockbench_', id, '_______'' ',
		'ORDER BY action_order DESC'),
	'Present', 1 = 1, 'Stored', based = 1, 'Plain', based = 1, 'Watchable', transactional = 1, 'Watched', triggers <=> 3)
FROM named JOIN grouped USING (id) LEFT JOIN cascades USING (id) LEFT JOIN watched USING (id) ORDER BY name`
