//go:build interop || long

package examples

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/results"
)

// runPlan runs one of the example plans from a folder that stands for the project's root.
func runPlan(t *testing.T, root, name string, args ...string) (run *results.Run, status int, stderr string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("plans", name))
	must(t, err)
	var out, errs bytes.Buffer
	cmd := command(t, append([]string{"plan", path, "--format", "json"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = root, &out, &errs
	_ = cmd.Run()
	run, err = results.Read(&out)
	if err != nil {
		t.Fatalf("%v\n%s", err, &errs)
	}
	return run, cmd.ProcessState.ExitCode(), errs.String()
}

func gatePlanNeedsTheOwnerCheck(t *testing.T, missedCell string, args ...string) {
	t.Helper()
	if _, status, stderr := runPlan(t, "..", "gate-my-lock.yaml", args...); status != 0 {
		t.Errorf("the sound adapter: exit %d\n%s", status, stderr)
	}

	root := t.TempDir()
	folder := filepath.Join(root, "examples", "redis-py")
	source, err := os.ReadFile("redis-py/adapter.py")
	must(t, err)
	must(t, os.MkdirAll(folder, 0o755))
	for _, name := range []string{".venv", "protocol.py"} {
		original, err := filepath.Abs(filepath.Join("redis-py", name))
		must(t, err)
		must(t, os.Symlink(original, filepath.Join(folder, name)))
	}
	must(t, os.WriteFile(filepath.Join(folder, "adapter.py"), bytes.ReplaceAll(source, []byte("lock.release"),
		[]byte("lambda: client.delete(key)")), 0o644))
	_, status, stderr := runPlan(t, root, "gate-my-lock.yaml", args...)
	if status != 1 || !strings.Contains(stderr, "missed: "+missedCell) {
		t.Errorf("without the owner check: exit %d\n%s", status, stderr)
	}
}

func designPlanTellsTheDesignsApart(t *testing.T, args ...string) {
	t.Helper()
	root := t.TempDir()
	run, status, stderr := runPlan(t, root, "choose-a-design.yaml", append(args, "--out", "design.html")...)
	page, err := os.ReadFile(filepath.Join(root, "design.html"))
	must(t, err)
	if status != 1 || !run.Complete {
		t.Fatalf("exit %d\n%s", status, stderr)
	}
	for _, e := range run.Experiments {
		if !bytes.Contains(page, []byte(e.Name)) {
			t.Errorf("%s is not on the page", e.Name)
		}
	}
	// One lock that is held for 5 ms serves at most 200 a second, on any machine.
	misses := strings.Join(gate.Judge(run).Misses(), "\n")
	if !strings.Contains(misses, "steady load: watchdog") || !strings.Contains(misses,
		"watchdog (pause): the verdict is unsafe") || strings.Contains(misses, "for-update (pause)") {
		t.Error(misses)
	}
}
