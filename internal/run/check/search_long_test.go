//go:build long

package check

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
)

func TestTheSearchFindsEveryFlaw(t *testing.T) {
	for _, f := range flaws {
		t.Run(f.name, func(t *testing.T) { expectBroken(t, f, "") })
	}
}

func TestTheSearchPassesTheLockWithoutAFlaw(t *testing.T) {
	for _, p := range checked(t, catalog.Lock(lockWith("sound")), "").Promises {
		if p.Status != results.StatusKept || p.Experiments == 0 {
			t.Errorf("%s is %s after %d experiments: %s %+v", p.Name, p.Status, p.Experiments, p.Reason, p.Findings)
		}
	}
}

func TestAnAdapterThatHangsIsInconclusive(t *testing.T) {
	const serve = `echo '{"ready":true,"protocol":1}'; while read -r line; do id=${line#*:}; id=${id%%,*}
case $line in SILENT) ;; *) echo "{\"id\":$id,\"ok\":true}";; esac; done`
	together(t, []string{"*:lock:*", "*release*:lock:*"}, func(s string) string { return s }, func(t *testing.T, silent string) {
		expectInconclusive(t, []string{"sh", "-c", strings.Replace(serve, "SILENT", silent, 1)}, "adapter mine")
	})
}
