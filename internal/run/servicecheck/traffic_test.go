package servicecheck

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/strategies"
)

// sent reads statements such as "1 SELECT stock", which has the connection, the verb and the table.
func sent(statements string) (all []proxy.Request) {
	for statement := range strings.SplitSeq(statements, ",") {
		words := append(strings.Fields(statement), "")
		shape := strings.TrimSpace(strings.Join(words[1:], " "))
		all = append(all, proxy.Request{Connection: int64(words[0][0]), Statement: protocol.Statement{Verb: words[1], Object: words[2], Shape: shape}})
	}
	return all
}

func TestNoiseAndColdStartsChangeNoName(t *testing.T) {
	const (
		job      = "9 BEGIN, 9 SELECT jobs, 9 COMMIT"
		take     = "1 SET autocommit, 1 SELECT stock, 1 SELECT stock FOR UPDATE, 1 UPDATE stock, 1 COMMIT"
		store    = "1 INSERT orders_7, 1 INSERT orders_7, 1 SELECT jobs, 1 COMMIT, 1 COMMIT"
		purchase = take + "," + store
		want     = "mysql-select-stock mysql-select-stock-for-update mysql-update-stock mysql-commit-after-update-stock mysql-insert-orders mysql-insert-orders-2 mysql-commit-after-insert-orders"
	)
	for name, rehearsals := range map[string][]string{
		"nothing else":       {purchase, purchase, purchase},
		"a frequent job":     {job + "," + purchase, take + "," + job + "," + store, purchase + "," + job},
		"a cold start":       {"2 SELECT settings, 2 COMMIT," + purchase, purchase, purchase},
		"a slow heartbeat":   {purchase, purchase, take + ", 8 UPDATE nodes, 8 COMMIT," + store},
		"a pool that tests":  {"1 SELECT ? FROM DUAL," + purchase, "1 SELECT ? FROM DUAL," + purchase, "1 SELECT ? FROM DUAL," + purchase},
		"another shard":      {purchase, strings.ReplaceAll(purchase, "_7", "_12"), purchase},
		"a job that is like": {purchase, purchase, "7 SELECT stock," + purchase},
	} {
		traffic := newTraffic([]service.Tap{{Server: strategies.MySQL}})
		traffic.learnNoise(sent(job + "," + job))
		var runs [][]*request
		for _, rehearsal := range rehearsals {
			var run []*request
			for _, r := range traffic.read(sent(rehearsal)) {
				if r.matters {
					run = append(run, r)
				}
			}
			runs = append(runs, run)
		}
		var names []string
		for _, p := range commonPoints(runs) {
			names = append(names, p.name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("with %s the requests are named\n%s, want\n%s", name, got, want)
		}
	}
}
