package process

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A Supervisor keeps one place, such as a private server or an instance of a service,
// filled by one process after another.
type Supervisor struct {
	// Address is the host:port on which each must listen.
	Address string
	// Serves, if set, is a stricter test of a started process than that it listens.
	Serves func(context.Context) error
	// Lost, if set, is told of a process that exits unasked, whose place is then empty.
	// Otherwise it still counts as running, so that its clients find out.
	Lost func(error)

	running atomic.Pointer[Process]
}

// Start returns once the process serves. After an error nothing of it is left. Errors
// quote its output, and are worded to follow its name.
func (s *Supervisor) Start(ctx context.Context, cmd *exec.Cmd, within time.Duration) error {
	var output Tail
	cmd.Stdout = &output
	cmd.Stderr = &output
	// Linux shares the processor out by session, so a server that stayed in this one
	// would get no more of it than each of the workers that wait for it.
	detach(cmd)
	child, err := start(cmd)
	if err != nil {
		return fmt.Errorf("could not be started: %w", err)
	}
	failure := func(format string, args ...any) error {
		child.Kill()
		return output.Quote(fmt.Errorf(format, args...))
	}

	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-child.done
		cancel()
	}()
	err = Await(alive, within, s.check)
	switch {
	case err == nil:
	case errors.Is(ctx.Err(), context.Canceled):
		child.Kill()
		return ctx.Err()
	case ctx.Err() == nil && alive.Err() != nil:
		return failure("exited (%s) before it listened on %s", child.exit(), s.Address)
	default:
		return failure("%w within %v", err, within)
	}

	s.running.Store(child)
	go func() {
		<-child.done
		if s.Lost != nil && s.running.CompareAndSwap(child, nil) {
			s.Lost(failure("exited by itself (%s)", child.exit()))
		}
	}()
	return nil
}

func (s *Supervisor) check(ctx context.Context) error {
	if s.Serves != nil {
		if err := s.Serves(ctx); err != nil {
			return fmt.Errorf("was running, but did not become usable (%w)", err)
		}
		return nil
	}
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return errors.New("did not listen on " + s.Address)
	}
	return conn.Close()
}

func (p *Process) exit() string {
	if p.err != nil && !errors.Is(p.err, exec.ErrWaitDelay) {
		return p.err.Error()
	}
	return "exit status 0; it must stay in the foreground"
}

// Running is nil unless a process has started to serve, and is meant to.
func (s *Supervisor) Running() *Process { return s.running.Load() }

// Pause does nothing to an empty place.
func (s *Supervisor) Pause() error { return s.signal((*Process).Pause) }

// Resume undoes Pause.
func (s *Supervisor) Resume() error { return s.signal((*Process).Resume) }

func (s *Supervisor) signal(send func(*Process) error) error {
	if child := s.Running(); child != nil {
		return send(child)
	}
	return nil
}

// Kill empties the place at once.
func (s *Supervisor) Kill() {
	if child := s.running.Swap(nil); child != nil {
		child.Kill()
	}
}

// Stop sends the process a signal, gives it time to exit, and kills what is left.
func (s *Supervisor) Stop(signal os.Signal, grace time.Duration) {
	child := s.running.Swap(nil)
	if child == nil {
		return
	}
	if child.cmd.Process.Signal(signal) == nil {
		select {
		case <-child.done:
		case <-time.After(grace):
		}
	}
	child.Kill()
}

// Await polls until check succeeds. Otherwise it returns the last error that was the
// check's own, since the final check is usually cut short by the time limit.
func Await(ctx context.Context, within time.Duration, check func(context.Context) error) (last error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for pause := 2 * time.Millisecond; ; pause = min(pause*5/4, 20*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A socket can see the deadline pass before the context does.
		if last == nil || ctx.Err() == nil && time.Now().Before(deadline) {
			last = err
		}
		if clock.Sleep(ctx, pause) != nil {
			return last
		}
	}
}

// Ports come from below the kernel's ephemeral range, so that no outgoing connection
// takes one while its process is starting or dead.
const (
	lowestPort = 10_000
	portCount  = 22_000
	// portKeptFor is longer than anything takes to start.
	portKeptFor = 3 * time.Minute
)

var portsHandedOut sync.Map

// FreePort returns a loopback port that nothing listens on. Another program can
// still take it first, which only Supervisor.Serves can notice.
func FreePort() (string, error) {
	for range 1000 {
		port := strconv.Itoa(lowestPort + rand.N(portCount))
		at, seen := portsHandedOut.Load(port)
		if seen && time.Since(at.(time.Time)) < portKeptFor {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			portsHandedOut.Store(port, time.Now())
			return port, listener.Close()
		}
	}
	return "", errors.New("found no free port on 127.0.0.1")
}
