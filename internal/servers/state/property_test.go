package state

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockbench/lockbench/strategies"
)

func init() {
	testing.Init()
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "12")
	_ = flag.Set("rapid.nofailfile", "true")
	_ = flag.Set("rapid.shrinktime", "5s")
}

// A world is a schema, the queries that show all of it, and writes in which {a} and {b} are small numbers.
type world struct {
	schema          string
	queries, writes []string
}

var sharedWrites = []string{
	"INSERT INTO parent (id, name) VALUES ({a}, 'p{b}')",
	"UPDATE parent SET name = 'P{b}' WHERE id <= {a}",
	"UPDATE parent SET id = {b} WHERE id = {a}",
	"DELETE FROM parent WHERE id = {a}",
	"INSERT INTO child (parent, n) VALUES ({a}, {b})",
	"UPDATE child SET parent = {b} WHERE parent = {a}",
	"INSERT INTO grandchild SELECT parent, n, {a} FROM child WHERE n = {b}",
	"INSERT INTO bag VALUES ({a}, 'x'), ({a}, 'x'), ({a}, 'X'), (NULL, NULL), ({b}, 'NULL')",
	"UPDATE bag SET n = {b} WHERE n = {a}",
	"DELETE FROM bag WHERE n = {a}",
	"TRUNCATE bag",
	"INSERT INTO other.parts VALUES ({a}, {b})",
	"UPDATE other.parts SET id = {b} WHERE id = {a}",
	"DELETE FROM kinds WHERE n = {a}",
	"UPDATE kinds SET n = {b} WHERE n = {a}",
	"BEGIN;; DELETE FROM parent;; DELETE FROM bag;; ROLLBACK",
}

var sharedQueries = []string{
	"SELECT * FROM parent", "SELECT * FROM child", "SELECT * FROM grandchild", "SELECT * FROM bag",
	"SELECT * FROM other.parts", "SELECT * FROM audit", "SELECT * FROM kinds",
}

var worlds = map[strategies.Server]world{
	strategies.Postgres: {
		schema: `
CREATE TABLE parent (id int PRIMARY KEY, name text UNIQUE);
CREATE TABLE child (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int,
	parent int REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE, twice int GENERATED ALWAYS AS (2 * n) STORED,
	UNIQUE (parent, n));
CREATE TABLE grandchild (parent int, n int, x int,
	FOREIGN KEY (parent, n) REFERENCES child (parent, n) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE bag (n int, word text);
CREATE TABLE heir (extra int) INHERITS (bag);
CREATE TABLE other.parts (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE other.low PARTITION OF other.parts FOR VALUES FROM (0) TO (3);
CREATE TABLE other.high PARTITION OF other.parts DEFAULT;
CREATE TABLE audit (id serial, what text);
CREATE FUNCTION audited() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN INSERT INTO audit (what) VALUES (TG_OP); RETURN NULL; END $$;
CREATE TRIGGER usual AFTER INSERT OR DELETE ON parent FOR EACH ROW EXECUTE FUNCTION audited();
CREATE TRIGGER always AFTER INSERT OR DELETE ON child FOR EACH ROW EXECUTE FUNCTION audited();
ALTER TABLE child ENABLE ALWAYS TRIGGER always;
CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
CREATE TABLE kinds (n int, j json, jb jsonb, b bytea, a text[], m mood, f float8, r real, at timestamptz, c char(3),
	i interval, p point, ok bool, words text);
CREATE TABLE "Odd ""?' %s" ("a ""b?%d" int PRIMARY KEY, "select" text);`,
		queries: []string{`SELECT * FROM "Odd ""?' %s"`, "SELECT * FROM heir"},
		writes: []string{
			`INSERT INTO kinds VALUES ({a}, '{"a":  {b}}', 'null', '\x00ff27', '{"a,b",NULL,"\\"}', 'it''s ok',
				0.1 + {b} / 3e0, 'NaN', now(), 'a', '-1 day +{b} s', '(1,2)', true, E'é😀\\ \' ? %s\n')`,
			`INSERT INTO "Odd ""?' %s" VALUES ({a}, '')`,
			"INSERT INTO heir VALUES ({a}, 'x', {b})",
			"SET timezone = 'Asia/Tokyo';; UPDATE kinds SET at = now() WHERE n = {a};; RESET timezone",
			"SET session_replication_role = replica;; UPDATE child SET n = n + 7;; RESET session_replication_role",
			"VACUUM FULL bag",
			"VACUUM bag",
			"TRUNCATE parent CASCADE",
		},
	},
	strategies.MySQL: {
		schema: `
CREATE TABLE parent (id int PRIMARY KEY, name varchar(9) UNIQUE);;
CREATE TABLE child (id int AUTO_INCREMENT PRIMARY KEY, n int, parent int, twice int AS (2 * id2) VIRTUAL,
	id2 int DEFAULT 4, UNIQUE (parent, n),
	FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);;
CREATE TABLE grandchild (parent int, n int, x int,
	FOREIGN KEY (parent, n) REFERENCES child (parent, n) ON DELETE SET NULL ON UPDATE CASCADE);;
CREATE TABLE bag (n int, word varchar(9));;
CREATE TABLE other.parts (id int PRIMARY KEY, n int) PARTITION BY HASH (id) PARTITIONS 2;;
CREATE TABLE audit (id int AUTO_INCREMENT PRIMARY KEY, what text);;
CREATE TRIGGER one AFTER INSERT ON parent FOR EACH ROW INSERT INTO audit (what) VALUES ('it''s');;
CREATE TRIGGER two AFTER INSERT ON parent FOR EACH ROW PRECEDES one INSERT INTO audit (what) VALUES ('b');;
CREATE TRIGGER other.three BEFORE INSERT ON other.parts FOR EACH ROW SET NEW.n = NEW.n + 1;;
CREATE TABLE kinds (n int, id binary(3), big bigint unsigned, at timestamp(3), word varchar(9) CHARSET latin1, j json,
	b blob, e enum('2', '1'), s set('a', 'b'), f float, d double, bits bit(64), p point, words text CHARSET utf8mb4,
	changed timestamp(6) DEFAULT now(6) ON UPDATE now(6), PRIMARY KEY (id, big, at, word));;
CREATE TABLE plain (n int PRIMARY KEY) ENGINE = MyISAM;;
CREATE TABLE ´Odd ´´?' %s´ (´a ´´b?%d´ int PRIMARY KEY, ´select´ text)`,
		queries: []string{
			"SELECT * FROM ´Odd ´´?' %s´", "SELECT * FROM plain", "SELECT f + 0e0 FROM kinds",
			`SELECT trigger_name, action_statement, sql_mode FROM information_schema.triggers
				WHERE trigger_name IN ('one', 'two', 'three')`,
			`SELECT trigger_name FROM (SELECT * FROM information_schema.triggers WHERE trigger_name IN ('one', 'two')
				ORDER BY action_order LIMIT 1) t`,
		},
		writes: []string{
			`INSERT INTO kinds VALUES ({a}, x'00ff2{a}', 1844674407370955161{b}, '2020-01-01 00:00:00.5', 'é\\''',
				'{"a": {b}}', x'fffe00', '1', 'a,b', 1.2345678, 0.1 + {b} / 3e0, 18446744073709551615,
				POINT(1, 2), 'é😀\\ \' ? %s\0', DEFAULT)`,
			"INSERT INTO ´Odd ´´?' %s´ VALUES ({a}, '')",
			"SET time_zone = '+09:00';; UPDATE kinds SET d = {b} WHERE n = {a};; SET time_zone = DEFAULT",
			"BEGIN;; INSERT IGNORE INTO plain VALUES ({a});; ROLLBACK",
			"REPLACE INTO parent VALUES ({a}, 'p{b}')",
			"UPDATE IGNORE parent SET id = id + 1",
			"INSERT INTO parent VALUES ({a}, 'q{b}') ON DUPLICATE KEY UPDATE name = 'r{b}'",
		},
	},
}

// tryWrite lets the server refuse a write that breaks a constraint.
func (r rig) tryWrite(t fataler, write string, a, b int) (err error) {
	conn, err := r.db.Conn(context.Background())
	check(t, err)
	defer func() { _ = conn.Close() }()
	write = strings.NewReplacer("{a}", fmt.Sprint(a), "{b}", fmt.Sprint(b), "´", "`").Replace(write)
	for statement := range strings.SplitSeq(write, ";;") {
		if _, refused := conn.ExecContext(context.Background(), statement); refused != nil {
			err = refused
		}
	}
	return err
}

func mismatch(got, want []string) string {
	without := func(these, those []string) []string {
		return slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(those, line) })
	}
	return fmt.Sprintf("there are %d rows for %d, with %q for %q",
		len(got), len(want), without(got, want), without(want, got))
}

// history makes random writes, saves and restores. After each, a save must show changes exactly if the dumps differ.
func history(t *rapid.T, s *State, base *Saved, write func(), dump func() []string) {
	check(t, base.Restore(context.Background()))
	saves, dumps := []*Saved{base}, [][]string{dump()}
	for range 5 {
		for range rapid.IntRange(1, 6).Draw(t, "writes") {
			write()
		}
		i := rapid.IntRange(0, len(saves)-1).Draw(t, "save")
		if rapid.Bool().Draw(t, "look") {
			changes, err := saves[i].Changes(context.Background())
			check(t, err)
			if same := slices.Equal(dump(), dumps[i]); same != (len(changes) == 0) {
				t.Fatalf("the changes are %v, but %s", changes, mismatch(dump(), dumps[i]))
			}
		}
		if rapid.Bool().Draw(t, "keep") {
			saves = append(saves, save(t, s))
			dumps = append(dumps, dump())
			continue
		}
		wantRestored(t, saves[i])
		if got := dump(); !slices.Equal(got, dumps[i]) {
			t.Fatal(mismatch(got, dumps[i]))
		}
	}
}

func TestAnyWritesToTablesAreSeenAndUndone(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		w := worlds[r.Kind]
		r.exec(t, w.schema)
		writes := slices.Concat(sharedWrites, w.writes)
		dump := func() []string { return r.dump(t, slices.Concat(sharedQueries, w.queries)...) }
		for _, write := range writes {
			for n := 1; n <= 3 && strings.HasPrefix(write, "INSERT"); n++ {
				check(t, r.tryWrite(t, write, n, n))
			}
		}
		want := dump()
		for _, tracked := range []bool{false, true} {
			s := r.open(t, tracked)
			base := save(t, s)
			for _, write := range writes {
				_ = r.tryWrite(t, write, 1, 4)
				wantRestored(t, base)
				if got := dump(); !slices.Equal(got, want) {
					t.Fatalf("after %s, %s", write, mismatch(got, want))
				}
			}
			if !tracked {
				continue
			}
			small := rapid.IntRange(1, 4)
			rapid.Check(t, func(t *rapid.T) {
				history(t, s, base, func() {
					write := rapid.SampledFrom(writes).Draw(t, "write")
					_ = r.tryWrite(t, write, small.Draw(t, "a"), small.Draw(t, "b"))
				}, dump)
			})
		}
	})
}
