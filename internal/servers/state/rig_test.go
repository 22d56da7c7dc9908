package state

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// fleet starts each server once for all the tests.
var fleet = servers.NewFleet("lockbench_test", servers.Options{})

// histories is how many each property is tried on. The long tests try more.
var histories = "25"

func TestMain(m *testing.M) {
	patience = time.Second
	_ = flag.Set("rapid.checks", histories)
	code := m.Run()
	_ = fleet.Close()
	os.Exit(code)
}

// fataler is a test, or a property's.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// A rig is an emptied server, and the service's connections to it.
type rig struct {
	*servers.Service
	db *sql.DB
}

func newRig(t testing.TB, kind strategies.Server) rig {
	t.Helper()
	service, err := fleet.Get(context.Background(), kind)
	servertest.Require(t, err)
	r := rig{Service: service}
	if kind == strategies.Redis {
		return r
	}
	dialect := map[strategies.Server]sqlconn.Dialect{strategies.MySQL: sqlconn.MySQL,
		strategies.Postgres: sqlconn.Postgres}
	r.db, err = dialect[kind].DB(sqlconn.Config{Address: service.Addresses[0]})
	check(t, err)
	t.Cleanup(func() { _ = r.db.Close() })
	r.db.SetMaxIdleConns(0)
	r.exec(t, r.pick(
		"DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public; CREATE SCHEMA other",
		"DROP DATABASE IF EXISTS other;; CREATE DATABASE other;; USE other;; DROP DATABASE lockbench;; CREATE "+
			"DATABASE lockbench"))
	r.db.SetMaxIdleConns(4)
	return r
}

func onSQL(t *testing.T, test func(t *testing.T, r rig)) {
	for _, kind := range []strategies.Server{strategies.Postgres, strategies.MySQL} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, kind))
		})
	}
}

func (r rig) pick(postgres, mysql string) string {
	if r.Kind == strategies.Postgres {
		return postgres
	}
	return mysql
}

// exec runs statements that ;; separates, in one session.
func (r rig) exec(t fataler, script string) {
	t.Helper()
	conn, err := r.db.Conn(context.Background())
	check(t, err)
	defer func() { _ = conn.Close() }()
	for statement := range strings.SplitSeq(script, ";;") {
		if _, err := conn.ExecContext(context.Background(), strings.ReplaceAll(statement, "´", "`")); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// dump gives the sorted rows of queries, by a way that shares nothing with the package's own.
func (r rig) dump(t fataler, queries ...string) (lines []string) {
	t.Helper()
	for _, query := range queries {
		rows, err := r.db.Query(strings.ReplaceAll(query, "´", "`"))
		check(t, err)
		names, _ := rows.Columns()
		for rows.Next() {
			values := make([]any, len(names))
			for i := range values {
				values[i] = new(sql.NullString)
			}
			check(t, rows.Scan(values...))
			line := query
			for _, value := range values {
				line += fmt.Sprintf(" %#v", *value.(*sql.NullString))
			}
			lines = append(lines, strings.NewReplacer("sql.NullString{String:", "", ", Valid:true}", "").Replace(line))
		}
		check(t, rows.Err())
		check(t, rows.Close())
	}
	slices.Sort(lines)
	return lines
}

func (r rig) open(t testing.TB, tracked bool) *State {
	t.Helper()
	s, err := Open(t.Context(), map[strategies.Server]*servers.Service{r.Kind: r.Service}, tracked)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

// asGuest is the same server, as if the user had named it.
func (r rig) asGuest() rig {
	guest := *r.Service
	guest.Info.Origin = results.OriginGuest
	return rig{&guest, r.db}
}

func save(t fataler, s *State) *Saved {
	t.Helper()
	saved, err := s.Save(context.Background())
	check(t, err)
	return saved
}

func wantChanges(t fataler, saved *Saved, want ...string) {
	t.Helper()
	changes, err := saved.Changes(context.Background())
	check(t, err)
	var got []string
	for _, c := range changes {
		got = append(got, strings.ReplaceAll(fmt.Sprintf("%s%v %v>%v", c.Table, c.Key, c.Before, c.After), "map", ""))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Fatalf("the changes are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantRestored(t fataler, saved *Saved) {
	t.Helper()
	check(t, saved.Restore(context.Background()))
	wantChanges(t, saved)
}

func wantError(t fataler, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

func eventually(t fataler, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func lower(t *testing.T, limit *int, to int) {
	was := *limit
	*limit = to
	t.Cleanup(func() { *limit = was })
}
