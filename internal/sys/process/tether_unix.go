//go:build unix

package process

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
)

// A lastWill is a shell that waits for its input to close, which the kernel does
// however this process dies, and then runs a script, with the input's last line in
// $last. Unlike a parent-death signal it reaches grandchildren and folders, and it
// exists on macOS.
type lastWill struct {
	shell *exec.Cmd
	input io.Writer
}

func leaveWill(script, argument string) (lastWill, error) {
	shell := exec.Command("/bin/sh", "-c", "while read -r line; do last=$line; done; "+script, "lockbench-cleanup",
		argument)
	shell.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	isolate(shell)
	input, err := shell.StdinPipe()
	if err != nil {
		return lastWill{}, err
	}
	return lastWill{shell, input}, shell.Start()
}

func (w lastWill) revoke() {
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait() // reports the kill, and closes the input
}

// A tether finds a child's descendants, and has them killed if this process dies.
type tether struct {
	// mark is a number that the child hands down to all that it starts.
	mark  uint64
	child int
	// born is when the child started, in the system's ticks.
	born uint64
	will lastWill
}

// familyMark is on all that this process starts, so that a daemon is still known as ours.
var familyMark = newMark()

func newMark() uint64 { return 1e18 + rand.Uint64N(1e18) }

func newTether(cmd *exec.Cmd) (t *tether, err error) {
	t = &tether{mark: newMark()}
	// The mark is in the name, so that a child's own tethers add to it.
	cmd.Env = append(cmd.Environ(), fmt.Sprintf("_LOCKBENCH_%d=1", t.mark), fmt.Sprintf("_LOCKBENCH_%d=1", familyMark))
	dieWithParent(cmd)
	t.will, err = leaveWill(`kill -s KILL -- $last; `+killMarked, strconv.FormatUint(t.mark, 10))
	return t, err
}

func (t *tether) tie(child *os.Process) error {
	t.child = child.Pid
	t.brand()
	t.bequeath(nil)
	return nil
}

// bequeath tells the will whom to kill beside the child's group.
func (t *tether) bequeath(others []member) {
	line := strconv.Itoa(-t.child)
	for _, m := range others {
		line += " " + strconv.Itoa(m.pid)
	}
	_, _ = fmt.Fprintln(t.will.input, line) // fails once the will is revoked
}

func (t *tether) release() { t.will.revoke() }

func removeOnDeath(dir string) (revoke func(), err error) {
	// The pause lets the folder's server be killed first.
	will, err := leaveWill(`sleep 1; rm -rf -- "$1"`, dir)
	return will.revoke, err
}
