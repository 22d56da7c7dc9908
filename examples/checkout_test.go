package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
)

func TestTheCheckoutOfTheManualOversellsOnlyIfItChecksEarly(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		servertest.Missing(t, "curl")
	}
	flow, err := os.ReadFile("checkout/flow.yaml")
	must(t, err)
	page, err := os.ReadFile("../docs/flows.md")
	must(t, err)
	if !strings.Contains(string(page), string(flow)) {
		t.Error("docs/flows.md does not show checkout/flow.yaml as it is")
	}
	program := filepath.Join(binaries, "checkout")
	if output, err := exec.Command("go", "build", "-o", program, "./checkout").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for trait, want := range map[string]results.Verdict{"": results.Safe, " -check-early": results.Unsafe} {
		run, _ := lockbench(t, "--service", shellescape.Quote(program)+" -listen 127.0.0.1:{port}"+trait, "--instances",
			"1",
			"--url", "http://127.0.0.1:{port}", "--flow", "checkout/flow.yaml", "--clients", "20", "--stock", "10",
			"--procs", "1", "--cancel", "20%",
			"--before", "curl -s http://127.0.0.1:{port}/reset?stock={stock}", "--count-pending", "echo 0",
			"--list-orders", "curl -s http://127.0.0.1:{port}/orders", "--count-stock",
			"curl -s http://127.0.0.1:{port}/stock")
		if got := run.Results[0]; got.Verdict != want {
			t.Errorf("checkout%s is %s: %s", trait, got.Verdict, got.Trials[0].Evidence)
		}
	}
}
