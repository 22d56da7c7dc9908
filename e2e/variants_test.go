package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// With this as its first argument, and then a SQL server, a design and a job, the test binary is a shop
// with three seats. The job is create, list, or the port to sell on.
const asSeatShop = "e2e-seat-shop"

func init() {
	if len(os.Args) < 5 || os.Args[1] != asSeatShop {
		return
	}
	driver, address := "pgx", os.Args[2]
	if u, _ := url.Parse(address); u.Scheme == "mysql" {
		driver, address = "mysql", fmt.Sprintf("%s@tcp(%s)%s", u.User, u.Host, u.Path)
	}
	db, _ := sql.Open(driver, address)
	shop := &seatShop{db: db, design: os.Args[3]}
	switch job := os.Args[4]; job {
	case "create":
		shop.exec("CREATE TABLE seats (free INT)")
		shop.exec("INSERT INTO seats VALUES (3)")
		shop.exec("CREATE TABLE orders (buyer INT)")
	case "list":
		rows, err := db.QueryContext(context.Background(), "SELECT buyer FROM orders")
		for err == nil && rows.Next() {
			var buyer int
			err = rows.Scan(&buyer)
			fmt.Println(buyer)
		}
	default:
		panic(http.ListenAndServe("127.0.0.1:"+job, shop))
	}
	os.Exit(0)
}

type seatShop struct {
	db     *sql.DB
	design string
	bought sync.Map
}

func (s *seatShop) exec(statement string) (rows int64) {
	result, err := s.db.ExecContext(context.Background(), statement)
	if err != nil {
		panic(err)
	}
	rows, _ = result.RowsAffected()
	return rows
}

func (s *seatShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	buyer := r.FormValue("buyer")
	_, known := s.bought.Load(buyer)
	switch {
	case r.FormValue("design") != s.design:
		http.NotFound(w, r)
	case known && s.design == "remembers":
		fmt.Fprint(w, "bought")
	case s.exec("UPDATE seats SET free = free - 1 WHERE free > 0") == 0:
		fmt.Fprint(w, "sold out")
	default:
		s.bought.Store(buyer, true)
		go s.afterwards()
		if s.design != "forgets" {
			s.exec("INSERT INTO orders VALUES (" + buyer + ")")
		}
		fmt.Fprint(w, "bought")
	}
}

// afterwards keeps a late shop writing for longer than quiet counts are watched, and then stores a fourth order.
func (s *seatShop) afterwards() {
	if s.design != "late" {
		return
	}
	for range 20 {
		time.Sleep(200 * time.Millisecond)
		s.exec("UPDATE seats SET free = free - 1")
	}
	s.exec("INSERT INTO orders VALUES (0)")
}

const seatFlow = `
steps:
  - {url: '/?buyer={buyer}&design={variant}', sold: bought, sold-out: sold out}
invariants:
  each taken seat has one order: >
    SELECT '{variant}' FROM seats WHERE 3 - GREATEST(free, 0) <> (SELECT count(*) FROM orders)
`

// seatSale has the flags of a sale with no reset. The word list stands for the command that lists the orders.
func seatSale(t *testing.T, server, flow string, more ...string) []string {
	servertest.Start(t, strategies.Server(server)) // skips where it is not installed
	self, _ := os.Executable()
	shop := shellescape.Quote(self) + " " + asSeatShop + " {" + server + "} {variant} "
	path := filepath.Join(t.TempDir(), "flow.yaml")
	if err := os.WriteFile(path, []byte(flow), 0o600); err != nil {
		t.Fatal(err)
	}
	flags := []string{"--setup", shop + "create", "--service", shop + "{port}", "--flow", path}
	flags = append(flags, strings.Fields("--url 127.0.0.1:{port} --stock 3 --instances 1")...)
	for _, word := range more {
		if word == "list" {
			word = shop + word
		}
		flags = append(flags, word)
	}
	return flags
}

func TestVariantsAreRowsOnTheirOwnRestoredServers(t *testing.T) {
	t.Parallel()
	const odd = `=lua's <b>"a&b"`
	flags := seatSale(t, "postgres", seatFlow, "--variant", odd+",forgets", "--count-pending", "echo 0")
	c := prepare(t, "--clients 6 --procs 1 --repeat 2 --require safe --out run.json --out run.html", flags...).exits(1)
	run := c.saved("run.json")
	if len(run.Results) != 2 || run.Results[0].Strategy != odd || len(run.Results[0].Trials) != 2 {
		t.Fatalf("%+v", run.Results)
	}
	expectVerdict(t, run.Results[0], results.Safe)
	expectVerdict(t, run.Results[1], results.Unsafe)
	expectText(t, c.stdout.String(), `the invariant "each taken seat has one order"`)
	expectText(t, c.stderr.String(), "[2/4] forgets", "[3/4] forgets")
	if page, _ := os.ReadFile(filepath.Join(c.Dir, "run.html")); strings.Contains(string(page), `<b>"a`) {
		t.Error("the name is markup in the page")
	}
}

func TestARestoreAccusesNoServiceThatRemembers(t *testing.T) {
	t.Parallel()
	flags := seatSale(t, "postgres", seatFlow, "--variant", "remembers", "--list-orders", "list")
	run := sell(t, "--clients 6 --procs 1 --repeat 2", append(flags, "--count-pending", "echo 0")...)
	trials := run.Results[0].Trials
	if trials[0].Verdict != results.Safe || trials[1].Verdict != results.Inconclusive {
		t.Errorf("%s, and then %s: %s", trials[0].Verdict, trials[1].Verdict, trials[1].Evidence)
	}
	expectText(t, trials[1].Evidence, "--before")
}

func TestAnInvalidInvariantEndsTheRunBeforeAnybodyBuys(t *testing.T) {
	t.Parallel()
	flags := seatSale(t, "postgres", strings.Replace(seatFlow, "FROM seats", "FROM chairs", 1), "--variant", "sound")
	expectText(t, prepare(t, "--clients 6", flags...).exits(3).stderr.String(), "each taken seat", "line 5", "chairs")
}
