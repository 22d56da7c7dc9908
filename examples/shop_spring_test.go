//go:build spring

package examples

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

const springShop = "java -jar spring-shop/target/shop.jar --server.port={port} --shop.redis={redis} "

// Run by `make -C examples/spring-shop test`.
func TestTheSpringShop(t *testing.T) {
	var pauses []string
	for i := range 10 {
		pauses = append(pauses, fmt.Sprintf("pause@%ds+1500ms", 2+3*i))
	}
	rush := []string{"--stock", "100"}
	for name, c := range map[string]struct {
		settings, stock string
		load            []string
		want            results.Verdict
	}{
		"synchronized": {"--shop.lock=synchronized", "100", rush, results.Unsafe},
		"setnx":        {"--shop.lock=setnx", "100", rush, results.Safe},
		"redisson":     {"--shop.lock=redisson", "100", rush, results.Safe},
		"paused": {"--shop.lock=redisson --shop.lease=1s --shop.work=50ms", "10000",
			[]string{"--clients", "20", "--duration", "32s", "--during", strings.Join(pauses, ",")}, results.Unsafe},
	} {
		t.Run(name, func(t *testing.T) {
			shop := springShop + c.settings
			run, _ := lockbench(t, append(started(t, shop, c.stock), c.load...)...)
			if trial := run.Results[0].Trials[0]; trial.Verdict != c.want {
				t.Errorf("%s: %s", trial.Verdict, trial.Evidence)
			}
		})
	}
}

func TestTheSpringShopsQueueIsDrivenByItsFlow(t *testing.T) {
	run, _ := lockbench(t,
		"--service", springShop+"--shop.queue=true", "--url", "http://127.0.0.1:{port}", "--flow",
		"spring-shop/queue.yaml",
		"--before", "sh -c 'redis-cli -u {redis} DEL shop:orders && redis-cli -u {redis} SET shop:stock {stock}'",
		"--list-orders", "redis-cli -u {redis} LRANGE shop:orders 0 -1", "--count-stock",
		"redis-cli -u {redis} GET shop:stock")
	trial := run.Results[0].Trials[0]
	if trial.Verdict != results.Safe || trial.Outcomes.Sold != 100 || trial.Outcomes.SoldOut != 100 {
		t.Errorf("%s with %+v: %s", trial.Verdict, trial.Outcomes, trial.Evidence)
	}
}

func TestTheSpringShopsLockMustOutlastItsTransaction(t *testing.T) {
	for endpoint, want := range map[string]string{"lock-inside-transaction": "one-each double-click/mysql-commit",
		"transaction-inside-lock": ""} {
		t.Run(endpoint, func(t *testing.T) {
			run, _ := lockbench(t, "check", "--service", springShop+"--shop.mysql={mysql}", "--promise",
				"stock,one-each,replies",
				"--url", "http://127.0.0.1:{port}/"+endpoint+"?buyer={buyer}", "--sold", "placed", "--sold-out",
				"sold out", "--limit", "one each",
				"--before", "curl -fsS http://127.0.0.1:{port}/reset?stock={stock}",
				"--list-orders", "curl -fsS http://127.0.0.1:{port}/orders", "--count-stock",
				"curl -fsS http://127.0.0.1:{port}/stock")
			var notKept []string
			for _, promise := range run.Results[0].Promises {
				if promise.Status == results.StatusKept {
					continue
				}
				notKept = append(notKept, promise.Name+promise.Reason)
				for _, finding := range promise.Findings {
					notKept = append(notKept, finding.Experiment)
				}
			}
			if got := strings.Join(notKept, " "); got != want || len(run.Results[0].Promises) != 3 {
				t.Errorf("not kept: %q, want %q", got, want)
			}
		})
	}
}

func TestOneSaleComparesTheSpringShopsEndpoints(t *testing.T) {
	const at = "http://127.0.0.1:{port}"
	run, _ := lockbench(t, "--variant", "lock-inside-transaction,transaction-inside-lock",
		"--service", springShop+"--shop.mysql={mysql}", "--url", at+"/{variant}?buyer={buyer}",
		"--sold", "placed", "--sold-out", "sold out", "--limit", "one each", "--clicks", "2",
		"--before", "curl -fsS "+at+"/reset?stock={stock}", "--count-pending", "echo 0",
		"--list-orders", "curl -fsS "+at+"/orders", "--count-stock", "curl -fsS "+at+"/stock")
	// Whether a sale meets the first one's race is a matter of chance.
	rows := run.Results
	if len(rows) != 2 || rows[0].Strategy != "lock-inside-transaction" || rows[1].Verdict != results.Safe {
		t.Errorf("%+v", rows)
	}
}
