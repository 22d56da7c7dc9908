package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/cli"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
)

const asLockbench = "E2E_AS_LOCKBENCH"

// The test binary is also lockbench, and so also its workers. Tests mostly wait, so all run in parallel but the few
// short ones that need the processors to themselves.
func TestMain(m *testing.M) {
	switch os.Getenv(asLockbench) {
	case "plain":
		cli.Main()
	case "flawed":
		cli.Main(flawedLocks()...)
	}
	os.Exit(m.Run())
}

// runs is how often the tests of repeatability run: once, unless LOCKBENCH_TEST_RUNS says.
func runs() string {
	if n, err := strconv.Atoi(os.Getenv("LOCKBENCH_TEST_RUNS")); err == nil {
		return strconv.Itoa(n)
	}
	return "1"
}

// A command is one run of lockbench, with a temporary folder of its own.
type command struct {
	*exec.Cmd
	t              *testing.T
	temp           string
	stdout, stderr bytes.Buffer
	status         int
}

// prepare splits words at spaces, and adds more as they are.
func prepare(t *testing.T, words string, more ...string) *command {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// Not t.TempDir: servers that drop root must reach it, and socket paths are short.
	temp, err := os.MkdirTemp("", "e2e")
	err = errors.Join(err, os.Chmod(temp, 0o755))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	c := &command{Cmd: exec.CommandContext(t.Context(), self, append(strings.Fields(words), more...)...), t: t,
		temp: temp}
	c.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKBENCH_") })
	c.Env = append(c.Env, asLockbench+"=plain", "TMPDIR="+temp, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	c.Stdout, c.Stderr, c.Dir = &c.stdout, &c.stderr, t.TempDir()
	return c
}

func (c *command) with(environment ...string) *command {
	c.Env = append(c.Env, environment...)
	return c
}

func (c *command) start() *command {
	c.t.Helper()
	if err := c.Start(); err != nil {
		c.t.Fatal(err)
	}
	return c
}

// exits runs the command, or waits for it, and checks its status.
func (c *command) exits(want int) *command {
	c.t.Helper()
	if c.Process == nil {
		c.start()
	}
	_ = c.Wait()
	c.status = c.ProcessState.ExitCode()
	if c.status != want {
		c.t.Fatalf("lockbench %s: exit %d, want %d\n%s%s", strings.Join(c.Args[1:], " "), c.status, want, &c.stdout,
			&c.stderr)
	}
	return c
}

func (c *command) json() *results.Run {
	c.t.Helper()
	return read(c.t, c.stdout.Bytes())
}

func (c *command) saved(name string) *results.Run {
	c.t.Helper()
	return read(c.t, []byte(readFile(c.t, filepath.Join(c.Dir, name))))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func read(t *testing.T, content []byte) *results.Run {
	t.Helper()
	run, err := results.Read(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// sell runs a sale that must exit 0 and leave no files.
func sell(t *testing.T, words string, more ...string) *results.Run {
	t.Helper()
	c := prepare(t, words+" --format json", more...).exits(0)
	if left, _ := os.ReadDir(c.temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return c.json()
}

func expectVerdict(t *testing.T, r results.Result, want results.Verdict) {
	t.Helper()
	if len(r.Trials) == 0 {
		t.Errorf("%s %s: skipped (%s), want %s", r.Strategy, r.Fault, r.Skipped, want)
	}
	for _, trial := range r.Trials {
		if trial.Verdict != want {
			t.Errorf("%s %s: %s, want %s: %s %v", r.Strategy, r.Fault, trial.Verdict, want, trial.Evidence,
				trial.Errors)
		}
	}
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func needRedis(t *testing.T) {
	t.Helper()
	for _, program := range []string{"redis-server", "valkey-server"} {
		if _, err := exec.LookPath(program); err == nil {
			return
		}
	}
	servertest.Missing(t, "redis-server")
}

// eventually waits for something that another process brings about.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}
