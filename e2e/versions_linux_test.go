//go:build versions

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// scripts/test-servers.sh puts a package's server first on the PATH, and runs the subtest of its kind.
func TestANewerServer(t *testing.T) {
	for kind, c := range map[string]struct{ sale, lock string }{
		"redis": {"--strategy lua,pubsub,rueidis,redlock,handoff,atomic,optimistic", "lua"},
		"mysql": {"--strategy mysql-row,mysql-getlock,atomic,for-update,skip-locked,batched,reserve,queue",
			"mysql-getlock"},
		"postgres": {"--strategy pg-advisory,atomic,for-update,skip-locked,batched,reserve,queue", "pg-advisory"},
	} {
		t.Run(kind, func(t *testing.T) {
			for _, r := range sell(t, c.sale+" --clients 60 --stock 30 --hold 5ms --store "+kind).Results {
				expectVerdict(t, r, results.Safe)
				expectPackage(t, r.Servers[len(r.Servers)-1])
			}
			for _, r := range sell(t, "faults --fault crash,lost-reply,failover,restart --strategy "+c.lock).Results {
				if r.Fault == "failover" || r.Fault == "restart" {
					expectVerdict(t, r, results.Unsafe)
				} else {
					expectVerdict(t, r, results.Safe)
				}
			}
			expectFailover(t, kind, "500ms", results.Unsafe)
			if kind != "redis" {
				expectFailover(t, kind, "0s", results.Safe)
			}
			checked := prepare(t, "check --format json --strategy "+c.lock).exits(0).json().Results[0]
			if checked.Verdict != results.Safe {
				t.Errorf("check found %s: %+v", checked.Verdict, checked.Promises)
			}
			t.Logf("tried %s %s", checked.Servers[0].Product, checked.Servers[0].Version)
		})
	}
}

// expectPackage makes sure that it was not the system's own server that was tried.
func expectPackage(t *testing.T, server results.Server) {
	t.Helper()
	name, version, _ := strings.Cut(os.Getenv("LOCKBENCH_TEST_PACKAGE"), "=")
	if !strings.HasPrefix(name, strings.ToLower(server.Product)) || !strings.HasPrefix(server.Version, version) {
		t.Fatalf("the server is %s %s, and the package is %s %s", server.Product, server.Version, name, version)
	}
}
