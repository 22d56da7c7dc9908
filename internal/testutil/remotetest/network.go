package remotetest

import (
	"crypto/rand"
	"os"
	"os/exec"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
)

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
