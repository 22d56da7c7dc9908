// Package process starts child processes that cannot outlive this one.
package process

import (
	"errors"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// ErrCannotPause is returned where the platform has no SIGSTOP.
var ErrCannotPause = errors.New("this platform cannot pause a process")

// A Process is a child together with its descendants, also those that have left
// its process group or session, or have lost their parent.
type Process struct {
	cmd    *exec.Cmd
	tether *tether
	done   chan struct{}
	err    error
	kill   sync.Once
}

// Start runs cmd in a process group of its own, out of Ctrl-C's reach. All that
// it starts is killed when this process ends, even by SIGKILL.
//
// cmd is waited for at once, so read its output through os.Pipe or a Writer,
// not through StdoutPipe.
func Start(cmd *exec.Cmd) (*Process, error) {
	isolate(cmd)
	return start(cmd)
}

func start(cmd *exec.Cmd) (*Process, error) {
	cmd.WaitDelay = time.Second // a grandchild may hold the output open
	// The tether comes first, since this process may be killed at any moment.
	tether, err := newTether(cmd)
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, tether: tether, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.done)
		// Linux sends the parent-death signal when the thread that forked ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cmd.Start(); err != nil {
			started <- err
		} else if err := tether.tie(cmd.Process); err != nil {
			started <- errors.Join(err, cmd.Process.Kill(), cmd.Wait())
		} else {
			close(started)
			p.err = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		tether.release()
		return nil, err
	}
	return p, nil
}

// PID is the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the child has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err waits for the child and tells how it ended.
func (p *Process) Err() error {
	<-p.done
	return p.err
}

// Kill ends the child and its descendants and waits for them. Call it also after
// the child has exited by itself.
func (p *Process) Kill() {
	p.kill.Do(func() {
		p.killAll()
		p.tether.release()
	})
	<-p.done
}
