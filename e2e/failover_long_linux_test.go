//go:build long

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/results"
)

func TestNothingOutlivesARunThatEndsWhileReplicasComeAndGo(t *testing.T) {
	for _, store := range []string{"mysql", "postgres"} {
		for folders := 2; folders <= 4; folders++ {
			for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
				t.Run(fmt.Sprint(store, "/", folders, "/", signal), func(t *testing.T) {
					t.Parallel()
					endsDuringFailover(t, store, folders, signal, status)
				})
			}
		}
	}
}

// endsDuringFailover signals a sale once so many servers have a folder: the shared one, the
// primary, its replica, and then the next replica in the dead primary's place.
func endsDuringFailover(t *testing.T, store string, folders int, signal syscall.Signal, status int) {
	t.Helper()
	c := prepare(t, "--strategy atomic --rate 100 --procs 2 --duration 1m --store "+
		store+" --during store-failover@1s,store-failover@50s+0s").start()
	seen := map[string]bool{}
	eventually(t, "the servers have started", func() bool {
		found, _ := filepath.Glob(filepath.Join(c.temp, "*", "data"))
		for _, folder := range found {
			seen[folder] = true
		}
		return len(seen) >= folders
	})
	started := descendants(c.Process.Pid)
	_ = c.Process.Signal(signal)
	c.exits(status).leavesNothing(started)
}

// With this as its first argument, the test binary works on the SQL server of its third:
// it makes the table of orders, lists them, or sells on the port that its second gives.
const asSQLShop = "e2e-sql-shop"

func init() {
	if len(os.Args) != 4 || os.Args[1] != asSQLShop {
		return
	}
	dialect, ctx := sqlconn.MySQL, context.Background()
	if strings.HasPrefix(os.Args[3], "postgres") {
		dialect = sqlconn.Postgres
	}
	pool, err := dialect.Open(ctx, sqlconn.Config{Address: os.Args[3], Connections: 4})
	var buyer int
	switch {
	case err != nil:
	case os.Args[2] == "create":
		err = pool.With(ctx, func(s *sqlconn.Session) error { return s.Create(ctx, "orders", "buyer INT") })
	case os.Args[2] == "list":
		err = pool.With(ctx, func(s *sqlconn.Session) error {
			return s.Each(ctx, "SELECT buyer FROM orders", []any{&buyer}, func() { fmt.Println(buyer) })
		})
	default:
		err = http.ListenAndServe("127.0.0.1:"+os.Args[2],
			http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(20 * time.Millisecond)
				err := pool.With(ctx, func(s *sqlconn.Session) error {
					_, err := s.Exec(ctx, "INSERT INTO orders (buyer) VALUES (?)", r.FormValue("user"))
					return err
				})
				if err != nil {
					http.Error(w, "try later", http.StatusServiceUnavailable)
					return
				}
				fmt.Fprint(w, "bought")
			}))
	}
	if err != nil {
		panic(err)
	}
	os.Exit(0)
}

func TestAServicesSQLServerFailsOver(t *testing.T) {
	self, _ := os.Executable()
	for _, store := range []string{"mysql", "postgres"} {
		shop := func(job string) string {
			return shellescape.Quote(self) + " " + asSQLShop + " " + job + " {" + store + "}"
		}
		for lag, want := range map[string]results.Verdict{"500ms": results.Unsafe, "0s": results.Safe} {
			t.Run(store+"+"+lag, func(t *testing.T) {
				t.Parallel()
				// The service names Redis first, which is not where it keeps its orders.
				r := sellOnSQL(t, "--url http://127.0.0.1:{port}/buy?user={buyer} --sold bought --stock 100000 "+
					"--rate 100 --duration 8s --during store-failover@1s+"+lag,
					"--service", "env CACHE={redis} "+shop("{port}"), "--setup", shop("create"), "--list-orders",
					shop("list"), "--count-pending", "echo 0",
					"--count-stock", `sh -c 'echo $((100000 - $("$@" | wc -l)))' sh `+shop("list")).Results[0]
				expectVerdict(t, r, want)
				if (*r.Trials[0].LostOrders > 0) != (want == results.Unsafe) ||
					r.Trials[0].Struck[0].Server == "Redis" {
					t.Errorf("%d orders were lost when %s was struck", *r.Trials[0].LostOrders,
						r.Trials[0].Struck[0].Server)
				}
			})
		}
	}
}
