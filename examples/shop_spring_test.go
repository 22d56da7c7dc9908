//go:build spring

package examples

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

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
			shop := "java -jar spring-shop/target/shop.jar --server.port={port} --shop.redis={redis} " + c.settings
			run, _ := lockbench(t, append(started(t, shop, c.stock), c.load...)...)
			if trial := run.Results[0].Trials[0]; trial.Verdict != c.want {
				t.Errorf("%s: %s", trial.Verdict, trial.Evidence)
			}
		})
	}
}
