package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

const shop = `CREATE TABLE stock (id int PRIMARY KEY, units int);; INSERT INTO stock VALUES (1, 5), (2, 5);;
	CREATE TABLE orders (id serial PRIMARY KEY, buyer text);; CREATE TABLE other.notes (note text)`

func (r rig) begin(t *testing.T, level sql.IsolationLevel, statements ...string) *sql.Tx {
	t.Helper()
	tx, err := r.db.BeginTx(context.Background(), &sql.TxOptions{Isolation: level})
	check(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	for _, statement := range statements {
		_, err := tx.Exec(statement)
		check(t, err)
	}
	return tx
}

func TestARowsChangeHasItsValues(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		untracked, tracked := save(t, r.open(t, false)), save(t, r.open(t, true))
		odd := r.pick(`E'it\'s \\, NULL'`, `'it\'s \\, NULL'`)
		r.exec(t, `UPDATE stock SET units = NULL WHERE id = 1;; DELETE FROM stock WHERE id = 2;;
			INSERT INTO other.notes VALUES (''), (''), (`+odd+`)`)
		open := r.begin(t, sql.LevelDefault, "INSERT INTO orders (buyer) VALUES ('late')")
		want := []string{
			"stock[id] [id:1 units:5]>[id:1 units:NULL]", "stock[id] [id:2 units:5]>[]",
			"other.notes[] []>[note:]", "other.notes[] []>[note:]", `other.notes[] []>[note:it's \, NULL]`,
		}
		wantChanges(t, untracked, want...)
		wantChanges(t, tracked, want...)
		check(t, open.Commit())
		wantChanges(t, tracked, append(want, "orders[id] []>[buyer:late id:1]")...)
		wantRestored(t, tracked)
		r.exec(t, "INSERT INTO orders (buyer) VALUES ('next')")
		wantChanges(t, tracked, "orders[id] []>[buyer:next id:2]")
	})
}

func TestTheUsersServerIsOnlyRead(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		s := r.asGuest().open(t, true)
		saved := save(t, s)
		r.exec(t, "DROP TABLE stock;; CREATE TABLE stock (id int PRIMARY KEY, units int);; INSERT INTO stock "+
			"VALUES (1, 5)")
		wantError(t, s.Restorable(), "--before")
		wantError(t, saved.Restore(t.Context()), "--before")
		wantChanges(t, saved, "stock[id] [id:2 units:5]>[]")
		triggers := r.dump(t, "SELECT 1 FROM information_schema.triggers WHERE trigger_name LIKE 'lockbench%'")
		if triggers != nil {
			t.Errorf("it has %d triggers", len(triggers))
		}
	})
}

func TestASaleRunsWithNoTriggers(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		saved := save(t, r.open(t, false))
		r.exec(t, "DELETE FROM stock")
		wantRestored(t, saved)
		triggers := r.dump(t, "SELECT 1 FROM information_schema.triggers WHERE trigger_name LIKE 'lockbench%'")
		if triggers != nil {
			t.Errorf("it has %d triggers", len(triggers))
		}
	})
}

func TestAnotherKindOfServerCannotBeRestored(t *testing.T) {
	etcd := &servers.Service{Kind: strategies.Etcd,
		Info: results.Server{Product: "etcd", Origin: results.OriginPrivate}}
	s := rig{Service: etcd}.open(t, true)
	wantError(t, s.Restorable(), "this etcd is none; give --before")
	_, err := s.Query(t.Context(), "", "SELECT 1")
	wantError(t, err, "needs one SQL server")
}

func TestTablesThatComeAndGoAreNotMissed(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		saved := save(t, r.open(t, true))
		r.exec(t, "CREATE TABLE late (n int)")
		for n := range 2 {
			r.exec(t, fmt.Sprint("INSERT INTO late VALUES (", n, ")"))
			wantChanges(t, saved, fmt.Sprint("late[] []>[n:", n, "]"))
			wantRestored(t, saved)
		}
		r.exec(t, "DROP TABLE stock;; CREATE TABLE stock (id int PRIMARY KEY, units int)")
		wantRestored(t, saved)
		r.exec(t, "UPDATE stock SET units = 4 WHERE id = 1")
		wantChanges(t, saved, "stock[id] [id:1 units:5]>[id:1 units:4]")
		r.exec(t, "ALTER TABLE stock ADD price int")
		wantError(t, saved.Restore(t.Context()), "the table stock was altered")
	})
}

func TestEveryDatabaseOfPostgresCounts(t *testing.T) {
	r := newRig(t, strategies.Postgres)
	r.exec(t, `CREATE DATABASE "my shop"`)
	t.Cleanup(func() { r.exec(t, `DROP DATABASE "my shop" WITH (FORCE)`) })
	db, err := sql.Open("pgx", strings.Replace(r.Addresses[0], "/postgres?", "/my%20shop?", 1))
	check(t, err)
	defer func() { _ = db.Close() }()
	second := rig{r.Service, db}
	second.exec(t, "CREATE TABLE seats (n int)")
	saved := save(t, r.open(t, true))
	second.exec(t, "INSERT INTO seats VALUES (1)")
	wantChanges(t, saved, "seats[] []>[n:1]")
	wantRestored(t, saved)
}

func TestAnOpenTransactionBlocksARestoreOnlyByItsLocks(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		saved := save(t, r.open(t, true))
		r.begin(t, sql.LevelDefault, "SELECT * FROM stock")
		r.exec(t, "UPDATE stock SET units = 0")
		holder := r.begin(t, sql.LevelDefault, "SELECT * FROM stock FOR UPDATE")
		wantError(t, saved.Restore(t.Context()), "leaves a transaction open")
		check(t, holder.Rollback())
		wantRestored(t, saved)
	})
}

func TestATableThatAnOpenTransactionHasReadIsFollowedAllTheSame(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		r.begin(t, sql.LevelDefault, "SELECT * FROM stock")
		saved := save(t, r.open(t, true))
		r.exec(t, "DELETE FROM stock WHERE id = 1")
		wantChanges(t, saved, "stock[id] [id:1 units:5]>[]")
		wantRestored(t, saved)
	})
}

func TestARestoreHoldsAgainstABackgroundJob(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, "CREATE TABLE beats (n int);; INSERT INTO beats VALUES (0)")
		saved := save(t, r.open(t, true))
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				_, _ = r.db.Exec("UPDATE beats SET n = n + 1")
			}
		}()
		for range 10 {
			if err := saved.Restore(t.Context()); err != nil {
				t.Error(err)
			}
			if rows := r.dump(t, "SELECT n FROM beats"); len(rows) != 1 {
				t.Errorf("the rows are %q", rows)
			}
		}
		stop()
		<-stopped
	})
}

func TestTheServiceDoesNotNoticeTracking(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		prepared, err := r.db.Prepare("UPDATE stock SET units = 0")
		check(t, err)
		defer func() { _ = prepared.Close() }()
		saved := save(t, r.open(t, true))
		for range 2 {
			result, err := prepared.Exec()
			check(t, err)
			if changed, _ := result.RowsAffected(); changed != 2 {
				t.Errorf("%d rows were affected, want 2", changed)
			}
			wantRestored(t, saved)
		}
		// Neither waits for the other, and neither fails to commit.
		first := r.begin(t, sql.LevelSerializable, "INSERT INTO orders (buyer) VALUES ('a')")
		second := r.begin(t, sql.LevelSerializable, "UPDATE stock SET units = 1 WHERE id = 1")
		wantChanges(t, saved)
		result, err := first.Exec("INSERT INTO orders (buyer) VALUES ('b')")
		check(t, errors.Join(err, first.Commit(), second.Commit()))
		if id, err := result.LastInsertId(); r.Kind == strategies.MySQL && id != 2 {
			t.Errorf("the last id is %d (%v), want 2", id, err)
		}
	})
}

func TestOnlyWhatWasTouchedIsReadAgain(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, fmt.Sprintf(carts, r.series(900)))
		saved := save(t, r.open(t, true))
		read := 0
		for range 3 {
			r.exec(t, experiment)
			changes, err := saved.Changes(t.Context())
			check(t, err)
			read += len(changes)
			wantRestored(t, saved)
		}
		if read != 3*5 {
			t.Errorf("there were %d changes, want 15", read)
		}
		// A write that the log has lost shows whether the table is read whole.
		r.exec(t, "UPDATE items SET n = 7 WHERE id = 500;; DELETE FROM lockbench_state.log")
		r.exec(t, "DELETE FROM carts WHERE id = 3")
		wantChanges(t, saved, "carts[id] [id:3]>[]", "items[id] [cart:3 id:3 n:0]>[]")
	})
}

func TestTooMuchDataIsRefused(t *testing.T) {
	for _, kind := range []strategies.Server{strategies.Postgres, strategies.MySQL, strategies.Redis} {
		for name, limit := range map[string]*int{"rows": &mostRows, "guest": &mostGuestRows, "bytes": &mostBytes} {
			t.Run(string(kind)+" "+name, func(t *testing.T) {
				r := newRig(t, kind)
				if kind == strategies.Redis {
					newRedisRig(t).do(t, "MSET a 1 b 2")
				} else {
					r.exec(t, "CREATE TABLE t (n int);; INSERT INTO t VALUES (1), (2)")
				}
				if name == "guest" {
					r = r.asGuest()
				}
				lower(t, limit, 1)
				_, err := r.open(t, false).Save(t.Context())
				wantError(t, err, "--before")
				if !errors.Is(err, ErrTooLarge) {
					t.Errorf("%v is not ErrTooLarge", err)
				}
			})
		}
	}
}

func TestTablesSayWhichArePlain(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, `CREATE TABLE other.holds (id int, day date, at timestamp,
				twice int GENERATED ALWAYS AS (2 * id) STORED);;
			CREATE VIEW recent AS SELECT id FROM other.holds`)
		want := []Table{
			{r.Kind, "other.holds", []string{"id", "day", "at", "twice"}, true},
			{r.Kind, "recent", []string{"id"}, false},
		}
		if r.Kind == strategies.Postgres {
			r.exec(t, `CREATE TABLE s (id int) PARTITION BY LIST (id); CREATE TABLE t PARTITION OF s DEFAULT;
				CREATE TABLE u (id int); ALTER TABLE u ENABLE ROW LEVEL SECURITY; CREATE TABLE v (id int);
				CREATE RULE nothing AS ON DELETE TO v DO INSTEAD NOTHING;
				CREATE TABLE w (id int); CREATE TABLE x () INHERITS (w)`)
			for _, name := range strings.Fields("s t u v w x") {
				want = append(want, Table{r.Kind, name, []string{"id"}, false})
			}
		}
		s := r.open(t, true)
		if got := s.Tables(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
		if r.Kind == strategies.Postgres {
			saved := save(t, s)
			r.exec(t, "INSERT INTO s VALUES (1); INSERT INTO v VALUES (2)")
			wantChanges(t, saved, "s[] []>[id:1]", "v[] []>[id:2]")
			wantRestored(t, saved)
		}
	})
}

func TestATableThatWasWrittenIsNoLongerPlain(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, fmt.Sprintf(carts, r.series(5))+";; CREATE TABLE untouched (n int)")
		s := r.open(t, true)
		saved := save(t, s)
		r.exec(t, "INSERT INTO visits VALUES (1);; DELETE FROM visits;; DELETE FROM carts WHERE id = 1")
		wantRestored(t, saved)
		for _, table := range s.Tables() {
			if table.Plain != (table.Name == "untouched") {
				t.Errorf("got %+v", table)
			}
		}
	})
}

func TestAQueryOnlyReads(t *testing.T) {
	queryLimit = 500 * time.Millisecond
	t.Cleanup(func() { queryLimit = 10 * time.Second })
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop+";;"+r.pick(
			"CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM stock; SELECT 1'",
			"CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM stock; RETURN 1; END"))
		s := r.open(t, false)
		saved := save(t, s)
		for query, want := range map[string]string{
			"SELECT id, id, NULL FROM stock ORDER BY 1; -- it's all\n":       "[1 1 NULL]",
			"WITH low AS (SELECT * FROM stock) SELECT '?;' FROM low -- note": "[?;]",
			"SELECT 1 FROM stock a, stock b, stock c":                        "[1]",
			"SELECT 1 FROM stock WHERE units < 0 UNION SELECT 2 FROM orders": "[]",
		} {
			if rows, err := s.Query(t.Context(), "", query); err != nil || fmt.Sprint(rows) != want {
				t.Errorf("%s gave %v (%v), want %s", query, rows, err, want)
			}
		}
		for _, query := range []string{
			"", "SELEC 1", "COMMIT", "DELETE FROM stock", "DROP TABLE stock", "COMMIT; DELETE FROM stock",
			"SELECT wipe()",
			"SELECT 1); COMMIT; DELETE FROM stock; (SELECT 1",
			"WITH d AS (DELETE FROM stock RETURNING id) SELECT * FROM d",
			r.pick("SELECT pg_sleep(60)", "SELECT * FROM stock WHERE SLEEP(60) = 7"),
		} {
			if rows, err := s.Query(t.Context(), r.Kind, query); err == nil {
				t.Errorf("%s gave %v", query, rows)
			}
		}
		wantChanges(t, saved)
	})
}

func TestAQueryNamesOneOfTwoServers(t *testing.T) {
	all := map[strategies.Server]*servers.Service{}
	for _, kind := range []strategies.Server{strategies.Postgres, strategies.MySQL} {
		all[kind] = newRig(t, kind).Service
	}
	s, err := Open(t.Context(), all, false)
	check(t, err)
	defer s.Close()
	_, err = s.Query(t.Context(), "", "SELECT 1")
	wantError(t, err, "{postgres: QUERY}")
	rows, err := s.Query(t.Context(), strategies.MySQL, "SELECT DATABASE()")
	if !slices.Equal(rows, []string{"lockbench"}) {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestWaitingCountsBlockedSessionsAtOnce(t *testing.T) {
	onSQL(t, func(t *testing.T, r rig) {
		r.exec(t, shop)
		s := r.open(t, true)
		waiting := func() int { return s.Waiting(t.Context()) }
		row := "UPDATE stock SET units = 1 WHERE id = 1"
		advisory := r.pick("SELECT pg_advisory_xact_lock(1)", "SELECT GET_LOCK('a', 60)")
		for _, c := range []struct{ hold, wait, release string }{
			{row, row, "SELECT 1"},
			{r.pick("LOCK TABLE stock", "LOCK TABLES stock WRITE"), row, r.pick("SELECT 1", "UNLOCK TABLES")},
			{advisory, advisory, r.pick("SELECT 1", "SELECT RELEASE_LOCK('a')")},
		} {
			holder, waiter := r.begin(t, sql.LevelDefault, c.hold), r.begin(t, sql.LevelDefault)
			if n := waiting(); n != 0 {
				t.Errorf("%d wait before %s", n, c.wait)
			}
			done := make(chan error)
			go func() {
				_, err := waiter.Exec(c.wait)
				done <- err
			}()
			eventually(t, c.wait+" waited", func() bool { return waiting() == 1 })
			_, err := holder.Exec(c.release)
			check(t, errors.Join(err, holder.Rollback(), <-done))
			if n := waiting(); n != 0 {
				t.Errorf("%d wait after %s", n, c.wait)
			}
			_, err = waiter.Exec(c.release)
			check(t, errors.Join(err, waiter.Rollback()))
		}
	})
}
