package examples

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/lockbench/lockbench/cli"
	"github.com/lockbench/lockbench/results"
)

// With this variable set, the test binary is the lockbench command.
const beLockbench = "EXAMPLES_TEST_BE_LOCKBENCH"

var binaries string

func TestMain(m *testing.M) {
	if os.Getenv(beLockbench) != "" {
		cli.Main()
		return
	}
	var err error
	binaries, err = os.MkdirTemp("", "lockbench-examples-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var buildShop = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binaries+string(filepath.Separator), "./shop").CombinedOutput()
})

func shopProgram(t *testing.T) string {
	t.Helper()
	if output, err := buildShop(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(binaries, "shop")
}

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), beLockbench+"=1")
	return cmd
}

// lockbench runs the command, and returns its result and all that it printed.
func lockbench(t *testing.T, args ...string) (run results.Run, printed string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := command(t, append(args, "--format", "json")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	must(t, json.Unmarshal(stdout.Bytes(), &run))
	return run, stdout.String() + stderr.String()
}
