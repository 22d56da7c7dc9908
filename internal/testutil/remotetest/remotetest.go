// Package remotetest runs coordinators and workers as real processes, by starting
// the test binary again as the lockbench command.
package remotetest

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/cli"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/internal/worker/remote"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// Token is the secret of every Command.
const Token = "a secret for tests only"

const (
	asCommand = "REMOTETEST_AS_COMMAND"
	// patience is for a machine that stalls; no passing test waits for it.
	patience = 5 * time.Minute
)

// Main is a TestMain. The command has the extra strategies.
func Main(m *testing.M, extra ...strategies.Strategy) {
	if os.Getenv(asCommand) != "" {
		cli.Main(extra...)
	}
	os.Exit(m.Run())
}

// Environment makes the test binary act as lockbench.
func Environment() []string { return []string{asCommand + "=1", "GORACE=atexit_sleep_ms=0"} }

// Command is lockbench with the Token, and none of the user's own variables.
func Command(arguments ...string) *exec.Cmd {
	binary, _ := os.Executable() // if unknown, starting fails
	cmd := exec.Command(binary, arguments...)
	inherited := slices.DeleteFunc(os.Environ(),
		func(entry string) bool { return strings.HasPrefix(entry, "LOCKBENCH_") })
	cmd.Env = slices.Concat(inherited, Environment(), []string{remote.TokenVariable + "=" + Token})
	return cmd
}

// Under has another program, such as unshare, run the command.
func Under(cmd *exec.Cmd, wrapper ...string) *exec.Cmd {
	wrapped := exec.Command(wrapper[0], slices.Concat(wrapper[1:], cmd.Args)...)
	wrapped.Env = cmd.Env
	return wrapped
}

// A Process is killed when its test ends.
type Process struct {
	*process.Process
	Cmd            *exec.Cmd
	t              testing.TB
	stdout, stderr output
}

// Start starts any command.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t}
	cmd.Stdout = &p.stdout
	cmd.Stderr = &p.stderr
	var err error
	p.Process, err = process.Start(cmd)
	servertest.Require(t, err)
	t.Cleanup(p.Kill)
	return p
}

// Stdout is what it has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what it has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Says waits until either output matches, and returns the last group.
func (p *Process) Says(pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	deadline := time.Now().Add(patience)
	for over := false; ; {
		if match := wanted.FindStringSubmatch(p.Stderr() + p.Stdout()); match != nil {
			return match[len(match)-1]
		}
		if over || time.Now().After(deadline) {
			p.t.Fatalf("%q never said %q:\n%s", p.Cmd.Args[1:], pattern, p.Stderr())
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-p.Done():
			over = true
		}
	}
}

// Exits waits for it to end with a status.
func (p *Process) Exits(status int) *Process {
	p.t.Helper()
	select {
	case <-p.Done():
	case <-time.After(patience):
		p.t.Fatalf("%q is still running:\n%s", p.Cmd.Args[1:], p.Stderr())
	}
	if p.Cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%q ended with %v, want status %d:\n%s", p.Cmd.Args[1:], p.Cmd.ProcessState, status, p.Stderr())
	}
	return p
}

// Listening waits for a coordinator's address.
func (p *Process) Listening() string {
	p.t.Helper()
	return p.Says(`listening on (\S+): `)
}

// Run reads what an ended coordinator printed under --format json.
func (p *Process) Run() *results.Run {
	p.t.Helper()
	run, err := results.Read(strings.NewReader(p.Stdout()))
	if err != nil {
		p.t.Fatalf("%v\n%s", err, p.Stderr())
	}
	return run
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(chunk []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(chunk)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A Network is a Linux network namespace, which reaches only what a test links it to.
type Network struct {
	Name string
	t    testing.TB
}

// NewNetwork makes one with only loopback, for the length of the test.
func NewNetwork(t testing.TB) Network {
	t.Helper()
	if os.Geteuid() != 0 {
		servertest.Missing(t, "root, to make namespaces")
	}
	Need(t, "ip", "unshare", "redis-server")
	n := Network{Name: "lockbench-" + rand.Text()[:10], t: t}
	Start(t, exec.Command("ip", "netns", "add", n.Name)).Exits(0)
	t.Cleanup(func() {
		if said, err := exec.Command("ip", "netns", "delete", n.Name).CombinedOutput(); err != nil {
			t.Errorf("removing %s: %v: %s", n.Name, err, said)
		}
	})
	n.IP("link", "set", "lo", "up")
	return n
}

// Need skips the test unless the programs are on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			servertest.Missing(t, program)
		}
	}
}

// IP runs the ip command on it.
func (n Network) IP(arguments ...string) {
	n.t.Helper()
	Start(n.t, exec.Command("ip", append([]string{"-n", n.Name}, arguments...)...)).Exits(0)
}

// Start starts a command inside it.
func (n Network) Start(cmd *exec.Cmd) *Process {
	n.t.Helper()
	return Start(n.t, Under(cmd, "ip", "netns", "exec", n.Name))
}

// StartRedis serves port 6379 inside it.
func (n Network) StartRedis(password string) {
	n.t.Helper()
	server := exec.Command("redis-server", "--save", "", "--dir", n.t.TempDir(), "--requirepass", password)
	n.Start(server).Says("Ready to accept")
}
