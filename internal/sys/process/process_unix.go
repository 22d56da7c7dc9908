//go:build unix

package process

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// CanPause tells whether Pause works on this platform.
const CanPause = true

// signalPatience is how long a process may take to obey a signal, on a busy machine.
const signalPatience = 10 * time.Second

// Pause stops the child and its descendants, as a long garbage collection would,
// and returns when every one is seen to be stopped. After an error none is.
func (p *Process) Pause() error {
	stopped, err := p.signalUntil(syscall.SIGSTOP, member.stopped)
	if err == nil && len(stopped) == 0 {
		err = errors.New("it has ended")
	}
	if err != nil {
		_ = p.Resume() // fails for the same cause
		return fmt.Errorf("cannot pause the command: %w", err)
	}
	p.tether.bequeath(stopped)
	return nil
}

// Resume undoes Pause.
func (p *Process) Resume() error {
	family, err := p.family()
	p.tether.bequeath(nil)
	// Children first, or a shell would wake to find its job stopped.
	for _, m := range slices.Backward(family) {
		err = errors.Join(err, m.signal(syscall.SIGCONT))
	}
	p.signalGroup(syscall.SIGCONT)
	return err
}

func (p *Process) killAll() {
	// Nothing more can be done about one that will not die.
	_, _ = p.signalUntil(syscall.SIGKILL, func(member) bool { return false })
	p.signalGroup(syscall.SIGKILL)
	_ = p.cmd.Process.Kill()
}

// signalUntil signals the family, and any that it starts meanwhile, until each
// has obeyed or is gone. It returns those that are left.
func (p *Process) signalUntil(signal syscall.Signal, obeyed func(member) bool) ([]member, error) {
	// This strikes most at once, and keeps parents alive to show their children.
	p.signalGroup(syscall.SIGSTOP)
	deadline := time.Now().Add(signalPatience)
	var refusal error
	seen := map[int]bool{}
	for pause := 200 * time.Microsecond; ; pause = min(2*pause, 50*time.Millisecond) {
		family, err := p.family()
		if err != nil {
			return nil, err
		}
		var awaited []member
		for _, m := range family {
			if seen[m.pid] && obeyed(m) {
				continue
			}
			seen[m.pid] = true
			if err := m.signal(signal); err != nil {
				refusal = err
			} else {
				awaited = append(awaited, m)
			}
		}
		if len(awaited) == 0 {
			return family, refusal
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%v still ran after %v", awaited[0], signalPatience)
		}
		time.Sleep(pause)
	}
}

func (p *Process) signalGroup(signal syscall.Signal) {
	if !p.idReused() {
		_ = syscall.Kill(-p.PID(), signal) // fails if nobody is left
	}
}

// idReused tells that the child's id now means a stranger, and the stranger's group.
func (p *Process) idReused() bool {
	select {
	case <-p.done:
		return !errors.Is(syscall.Kill(p.PID(), 0), syscall.ESRCH)
	default:
		return false
	}
}

// A member is a line of the system's table of processes.
type member struct {
	pid, parent, group int
	name               string
	// state is set only where ps lists the processes.
	state string //nolint:unused // on Linux
	// marked is set for one that carries the tether's mark.
	marked bool
	// ticks is its processor time, with that of the children which it has waited for. Only Linux tells.
	ticks int
}

func (m member) String() string { return fmt.Sprintf("process %d (%s)", m.pid, m.name) }

func (m member) signal(signal syscall.Signal) error {
	err := syscall.Kill(m.pid, signal)
	if err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("%v cannot be signalled (does it run as another user?): %w", m, err)
	}
	return nil
}

// family lists the living that are in the child's group or carry its mark, and
// then their descendants.
func (p *Process) family() ([]member, error) {
	all, err := p.tether.candidates()
	reused := p.idReused()
	var family []member
	children := map[int][]member{}
	for _, m := range all {
		if m.marked || !reused && (m.group == p.PID() || m.pid == p.PID()) {
			family = append(family, m)
		} else {
			children[m.parent] = append(children[m.parent], m)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].pid]...)
	}
	return family, err
}

func isolate(cmd *exec.Cmd) { attributes(cmd).Setpgid = true }

// A new session is also a new group.
func detach(cmd *exec.Cmd) { attributes(cmd).Setsid = true }

func attributes(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	return cmd.SysProcAttr
}
