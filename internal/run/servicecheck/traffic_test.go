package servicecheck

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/strategies"
)

// sent reads statements such as "1 SELECT a FROM stock", each of which starts with its connection.
func sent(statements string) (all []proxy.Request) {
	conn := protocol.Follow(strategies.Postgres)
	login, _ := (&pgproto3.StartupMessage{ProtocolVersion: 196608}).Encode(nil)
	conn.Requests(login)
	for statement := range strings.SplitSeq(statements, "|") {
		number, text, _ := strings.Cut(strings.TrimSpace(statement), " ")
		query, _ := (&pgproto3.Query{String: text}).Encode(nil)
		all = append(all, proxy.Request{Connection: int64(number[0]), Statement: conn.Requests(query)[0].Statement})
	}
	return all
}

func trafficTo(server strategies.Server) *traffic {
	return &traffic{
		taps:   []service.Tap{{Server: server, Name: string(server)}},
		names:  map[string]bool{},
		idle:   map[string]*request{},
		tables: map[string]bool{"stock": false, "settings": true, "report": false},
	}
}

func TestNoRequestOfAnyRecordingIsLeftOut(t *testing.T) {
	const (
		job  = "9 BEGIN | 9 SELECT a FROM jobs | 9 COMMIT"
		sell = "1 SET autocommit = 0 | 1 SELECT a FROM stock | 1 SELECT a FROM stock FOR UPDATE | " +
			"1 UPDATE stock SET a = 1 | 1 COMMIT"
		store    = "1 INSERT INTO orders_7 VALUES (1) | 1 INSERT INTO orders_7 VALUES (2) | 1 COMMIT | 1 COMMIT"
		purchase = sell + "|" + store
		taking   = "mysql-select-stock mysql-select-stock-for-update mysql-update-stock " +
			"mysql-commit-after-update-stock "
		storing = "mysql-insert-orders mysql-insert-orders-2 mysql-commit-after-insert-orders"
		usual   = taking + storing
	)
	with := func(old, text string) string { return strings.ReplaceAll(purchase, old, text) }
	ping := "1 SELECT 1 + 1 FROM DUAL | 1 SELECT pg_catalog.set_config('a', 'b', false) |" + purchase
	shared := sell + "| 1 SELECT a FROM jobs |" + store
	for name, c := range map[string]struct {
		takes [3]string
		want  string
	}{
		"nothing else":      {[3]string{purchase, purchase, purchase}, usual},
		"a frequent job":    {[3]string{job + "|" + purchase, purchase, purchase + "|" + job}, usual},
		"a pool that tests": {[3]string{ping, ping, ping}, usual},
		"another shard":     {[3]string{purchase, with("_7", "_12"), purchase}, usual},
		"other values": {[3]string{with("(1)", "(NULL)"), with("(2)", "(-2)"), with("VALUES", "(a) VALUES")},
			usual},
		"a request of one buyer": {
			[3]string{purchase, sell + "| 1 DELETE FROM gifts |" + store, purchase},
			taking + "mysql-delete-gifts " + storing,
		},
		"a statement that the job sends too": {[3]string{shared, shared, shared},
			taking + "mysql-select-jobs " + storing},
	} {
		traffic := trafficTo(strategies.MySQL)
		traffic.learnNoise(sent(job + "|" + job))
		var takes []take
		for _, statements := range c.takes {
			takes = append(takes, take{requests: traffic.read(sent(statements))})
		}
		var names []string
		for _, p := range pointsOf(takes) {
			names = append(names, p.name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("with %s the requests are named\n%s, want\n%s", name, got, c.want)
		}
	}
}

func TestOnlyWhatCannotMatterIsPassedOver(t *testing.T) {
	for statements, want := range map[string]string{
		"1 BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL lock_timeout = '1s'": "plumbing",
		"1 SELECT a FROM stock | 1 SAVEPOINT s":                               "plumbing",
		"1 BEGIN | 1 COMMIT":                                                  "plumbing",
		"1 SELECT count(*) FROM public.settings s WHERE a IN (1)":             "inert",
		"1 BEGIN | 1 SELECT a FROM settings | 1 SELECT b FROM settings":       "inert",
		"1 BEGIN | 1 SELECT a FROM settings | 1 COMMIT":                       "inert",
		"1 BEGIN | 1 SELECT a FROM settings":                                  "held",
		"1 BEGIN | 1 SELECT f() | 1 SELECT a FROM settings | 1 COMMIT":        "held",
		"1 START TRANSACTION; UPDATE stock SET a = 1; COMMIT":                 "held",
		"1 START TRANSACTION WITH CONSISTENT SNAPSHOT":                        "held",
		"1 DO $$ BEGIN PERFORM 1; END $$":                                     "held",
		"1 DO 'BEGIN PERFORM 1; END'":                                         "held",
		"1 SET a = (SELECT a FROM stock)":                                     "held",
		"1 SELECT a FROM settings; DELETE FROM settings":                      "held",
		"1 SELECT a FROM settings FOR NO KEY UPDATE":                          "held",
		"1 SELECT units_left(a) FROM settings":                                "held",
		"1 SELECT a FROM settings, stock":                                     "held",
		"1 SELECT a FROM report":                                              "held",
		"1 SELECT a FROM settings JOIN elsewhere ON true":                     "held",
		"1 SELECT pg_advisory_unlock(1)":                                      "held",
		"1 DISCARD ALL":                                                       "held",
		"1 FROBNICATE":                                                        "held",
	} {
		c := &Check{traffic: trafficTo(strategies.Postgres), restores: true, lens: &lens{}}
		requests := c.traffic.read(sent(statements))
		r, got := requests[len(requests)-1], "held"
		if r.plumbing {
			got = "plumbing"
		} else if c.inert(r) {
			got = "inert"
		}
		if got != want {
			t.Errorf("the last of %q is %s, want %s", statements, got, want)
		}
	}
}

func TestMySQLCommitsWhenAutocommitIsTurnedOn(t *testing.T) {
	statements := sent("1 UPDATE stock SET a = 1 | 1 SET autocommit = 1 | 1 SET autocommit = 0")
	requests := trafficTo(strategies.MySQL).read(statements)
	if got := fmt.Sprint(requests[1].plumbing, requests[2].plumbing); got != "false true" {
		t.Errorf("the two SETs are plumbing: %s", got)
	}
}
