//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// CanPause tells whether Pause works on this platform.
const CanPause = true

// Pause stops the whole group, as a long garbage collection would.
func (p *Process) Pause() error { return syscall.Kill(-p.PID(), syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() error { return syscall.Kill(-p.PID(), syscall.SIGCONT) }

func isolate(cmd *exec.Cmd) { attributes(cmd).Setpgid = true }

// A new session is also a new group.
func detach(cmd *exec.Cmd) { attributes(cmd).Setsid = true }

func attributes(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	return cmd.SysProcAttr
}

// A lastWill is a shell that waits for its input to close, which the kernel does
// however this process dies, and then runs one command. Unlike a parent-death
// signal it reaches grandchildren and folders, and it exists on macOS.
type lastWill struct {
	shell *exec.Cmd
	input io.Closer
}

func leaveWill(script, argument string) (lastWill, error) {
	shell := exec.Command("/bin/sh", "-c", "read -r _; "+script, "lockbench-cleanup", argument)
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

type tether struct {
	group int
	will  lastWill
}

func tie(child *os.Process) (tether, error) {
	will, err := leaveWill(`kill -s KILL -- "-$1"`, strconv.Itoa(child.Pid))
	return tether{child.Pid, will}, err
}

func (t tether) pull() {
	_ = syscall.Kill(-t.group, syscall.SIGKILL) // fails only if nobody is left
	t.will.revoke()
}

func removeOnDeath(dir string) (revoke func(), err error) {
	// The pause lets the folder's server be killed first.
	will, err := leaveWill(`sleep 1; rm -rf -- "$1"`, dir)
	return will.revoke, err
}
