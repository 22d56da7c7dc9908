package state

import "github.com/lockbench/lockbench/internal/conn/sqlconn"

// A row's key in PostgreSQL is its ctid, so a table needs no primary key to be found quickly. What moves rows without
// firing triggers, such as TRUNCATE or VACUUM FULL, gives the table a new file, and that is in its version.
var postgres = &dialect{
	Dialect: sqlconn.Postgres,
	others: `SELECT regexp_replace('/' || encode(convert_to(datname, 'UTF8'), 'hex'), '(\w\w)', '%\1', 'g') || '?'
		FROM pg_database WHERE datallowconn AND NOT datistemplate AND datname <> current_database()`,
	settings: `SET LOCAL lock_timeout = '%ds'; SET LOCAL statement_timeout = 0; SET LOCAL extra_float_digits = 3;
		SET LOCAL DateStyle = ISO; SET LOCAL synchronous_commit = off; SET LOCAL jit = off`,
	querySettings: "SET LOCAL statement_timeout = %d",
	signature: `SELECT sum(hashtext(xmin::text || ctid::text)) FROM (SELECT xmin, ctid FROM pg_class
		UNION ALL SELECT xmin, ctid FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0
		UNION ALL SELECT xmin, ctid FROM pg_trigger) definitions`,
	catalog: postgresCatalog,
	install: []string{`CREATE SCHEMA IF NOT EXISTS lockbench_state;
		CREATE UNLOGGED TABLE IF NOT EXISTS lockbench_state.log (relation oid, place tid);
		CREATE OR REPLACE FUNCTION lockbench_state.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
		BEGIN
			IF TG_OP <> 'INSERT' THEN INSERT INTO lockbench_state.log VALUES (TG_RELID, OLD.ctid); END IF;
			IF TG_OP <> 'DELETE' THEN INSERT INTO lockbench_state.log VALUES (TG_RELID, NEW.ctid); END IF;
			RETURN NULL;
		END $$`},
	// An AFTER trigger takes no lock, and a log that no serializable transaction reads causes no conflict.
	watch: []string{`DROP TRIGGER IF EXISTS lockbench_state ON {table};
		CREATE TRIGGER lockbench_state AFTER INSERT OR UPDATE OR DELETE ON {table}
			FOR EACH ROW EXECUTE FUNCTION lockbench_state.note();
		ALTER TABLE {table} ENABLE ALWAYS TRIGGER lockbench_state`},
	log:       "SELECT format('SELECT %L::tid', ctid), relation, quote_literal(place), 0 FROM lockbench_state.log",
	forget:    "DELETE FROM lockbench_state.log WHERE ctid = ANY (ARRAY(%s))",
	unchecked: "SET LOCAL session_replication_role = replica",
	lock:      "LOCK TABLE {own} IN EXCLUSIVE MODE",
	insert:    "INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE VALUES",
	triggers:  func(_ *session, t *table) []trigger { return t.Triggers },
	waiting: `SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted
		AND (%t OR pid IN (SELECT pid FROM pg_stat_activity WHERE datname = current_database()))`,
}

const postgresCatalog = `
WITH named AS (
	SELECT c.*, relnamespace::regnamespace || '.' || quote_ident(relname) AS quoted,
		CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname AS name
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$|lockbench_state$)'
		AND (%t OR has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')))
SELECT json_build_object(
	'ID', c.oid::text, 'Name', name, 'Version', concat_ws(' ', c.oid, relfilenode, ours.xmin),
	'Root', coalesce((SELECT name FROM named root WHERE root.oid = pg_partition_root(c.oid)), name),
	'Columns', names, 'Values', stored, 'Key', CASE WHEN key <@ stored THEN key END, 'Or', ',',
	'Parts', ARRAY['{table}', quoted, '{own}', 'ONLY ' || quoted, '{key}', 'quote_literal(ctid)', '{match}', 'ctid IN',
		'{columns}', list, '{row}', literals],
	'Stored', relkind = 'r', 'Watchable', relkind = 'r', 'Watched', ours.tgenabled = 'A',
	'Plain', relkind = 'r' AND NOT (relhasrules OR relrowsecurity)
		AND NOT EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent)),
	'Triggers', (SELECT json_agg(json_build_object(
			'Off', ARRAY['ALTER TABLE ' || quoted || ' DISABLE TRIGGER ' || quote_ident(tgname)],
			'On', ARRAY['ALTER TABLE ' || quoted || ' ENABLE '
				|| CASE tgenabled WHEN 'A' THEN 'ALWAYS' ELSE 'REPLICA' END || ' TRIGGER ' || quote_ident(tgname)]))
		FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled IN ('A', 'R') AND tgname <> 'lockbench_state'))
FROM named c LEFT JOIN pg_trigger ours ON tgrelid = c.oid AND tgname = 'lockbench_state', LATERAL (
	SELECT array_agg(attname) AS names,
		array_agg(attname) FILTER (WHERE kept) AS stored, array_agg(attname) FILTER (WHERE keyed) AS key,
		string_agg(quote_ident(attname), ',') FILTER (WHERE kept) AS list,
		string_agg('quote_nullable(' || quote_ident(attname) || '::text)', $$ || ',' || $$)
			FILTER (WHERE kept) AS literals
	FROM (SELECT attname, attgenerated = '' AS kept,
			EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'
				AND attnum = ANY (conkey)) AS keyed
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
		WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) ordered) columns
WHERE stored IS NOT NULL ORDER BY name`
