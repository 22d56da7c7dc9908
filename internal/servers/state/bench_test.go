package state

import (
	"fmt"
	"testing"

	"github.com/lockbench/lockbench/strategies"
)

// carts takes a query for the numbers n. The experiment touches each of its tables, and changes five rows.
const (
	carts = `CREATE TABLE carts (id int PRIMARY KEY);; CREATE TABLE visits (n int);;
		CREATE TABLE items (id int PRIMARY KEY, cart int, n int,
			FOREIGN KEY (cart) REFERENCES carts (id) ON DELETE CASCADE);;
		CREATE INDEX by_cart ON items (cart);;
		INSERT INTO carts SELECT n FROM (%s) s;; INSERT INTO items SELECT id, id, 0 FROM carts`
	experiment = `UPDATE items SET n = 1 WHERE id = 1;; DELETE FROM carts WHERE id = 2;;
		INSERT INTO carts VALUES (-1);; INSERT INTO visits VALUES (1)`
)

func (r rig) series(rows int) string {
	const thousand = "(WITH RECURSIVE s AS (SELECT 0 AS n UNION ALL SELECT n + 1 FROM s WHERE n < 999) SELECT n FROM s)"
	return fmt.Sprintf("SELECT a.n * 1000 + b.n AS n FROM %s a, %[1]s b WHERE a.n <= %d AND a.n * 1000 + b.n < %d",
		thousand, rows/1000, rows)
}

// BenchmarkExperiment is what an experiment's writes, its changes and its restore cost, by the size of the data.
func BenchmarkExperiment(b *testing.B) {
	for _, kind := range []strategies.Server{strategies.Postgres, strategies.MySQL, strategies.Redis} {
		for _, rows := range []int{100, 1_000_000} {
			b.Run(fmt.Sprint(kind, "/", rows), func(b *testing.B) {
				r := newRig(b, kind)
				write := func() { r.exec(b, experiment) }
				if kind == strategies.Redis {
					keys := newRedisRig(b)
					check(b, keys.clients[0].Eval(b.Context(),
						"for i = 1, ARGV[1] do redis.call('SET', i, i) end return 0", nil, rows).Err())
					write = func() { keys.do(b, "INCR 1", "DEL 2", "RPUSH orders a") }
				} else {
					r.exec(b, fmt.Sprintf(carts, r.series(rows/2)))
				}
				saved := save(b, r.open(b, true))
				once := func() {
					write()
					changes, err := saved.Changes(b.Context())
					if err != nil || len(changes) < 3 {
						b.Fatal(changes, err)
					}
					check(b, saved.Restore(b.Context()))
				}
				once() // the first cascade builds an index
				for b.Loop() {
					once()
				}
			})
		}
	}
}

// BenchmarkUntracked is what a save and its changes cost in a hundred small tables that are read whole.
func BenchmarkUntracked(b *testing.B) {
	for _, kind := range []strategies.Server{strategies.Postgres, strategies.MySQL} {
		b.Run(string(kind), func(b *testing.B) {
			r := newRig(b, kind)
			for n := range 100 {
				r.exec(b, fmt.Sprintf(`CREATE TABLE t%d (id int PRIMARY KEY, a text, b int, c date, d text,
					FOREIGN KEY (b) REFERENCES t0 (id) ON DELETE CASCADE)`, n))
			}
			s := r.open(b, false)
			for b.Loop() {
				r.exec(b, "TRUNCATE t1")
				wantChanges(b, save(b, s))
			}
		})
	}
}
