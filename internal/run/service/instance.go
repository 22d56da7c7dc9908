package service

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

const (
	listenWithin = 2 * time.Minute
	// stopGrace lets a program such as `docker run` end what it runs elsewhere.
	stopGrace = 2 * time.Second
)

// An instance is one place in the service, filled by one process after another.
type instance struct {
	number  int
	command []string
	// host and port are where it must listen.
	host, port string
	// links lead to each server that it names, where they are needed.
	links []*proxy.Set
	mask  usercommand.Mask
	// private and lost are the cluster's.
	private func(string) string
	lost    func(error)

	// process is nil unless it listens, and is meant to.
	process atomic.Pointer[process.Process]
}

func (in *instance) String() string { return "instance " + strconv.Itoa(in.number) }

// start returns once the instance listens. With an error nothing of it is left.
func (in *instance) start(ctx context.Context, within time.Duration) error {
	output := &lastLines{}
	cmd := exec.Command(in.command[0], in.command[1:]...)
	cmd.Stdout, cmd.Stderr = output, output
	child, err := process.StartServer(cmd)
	if err != nil {
		return fmt.Errorf("--service: cannot start the command: %s", in.mask.Text(err.Error()))
	}
	failure := func(what string) error {
		child.Kill()
		if lines := output.String(); lines != "" {
			return fmt.Errorf("--service: %s %s; its last lines: %s", in, what, in.private(in.mask.Text(lines)))
		}
		return fmt.Errorf("--service: %s %s, and printed nothing", in, what)
	}

	patience, again := time.After(within), time.Tick(20*time.Millisecond)
	for !in.listens(ctx) {
		select {
		case <-again:
		case <-child.Done():
			return failure("exited (" + exitOf(child) + ") before it listened on port " + in.port)
		case <-patience:
			return failure(fmt.Sprintf("did not listen on %s within %v", net.JoinHostPort(in.host, in.port), within))
		case <-ctx.Done():
			child.Kill()
			return ctx.Err()
		}
	}
	in.process.Store(child)
	go func() {
		<-child.Done()
		if in.process.CompareAndSwap(child, nil) {
			in.lost(failure("exited by itself (" + exitOf(child) + ")"))
		}
	}()
	return nil
}

func exitOf(child *process.Process) string {
	if err := child.Err(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return err.Error()
	}
	return "exit status 0; it must stay in the foreground"
}

func (in *instance) listens(ctx context.Context) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(in.host, in.port))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func (in *instance) running() *process.Process { return in.process.Load() }

// Pause and Resume do nothing to an instance that has exited.
func (in *instance) Pause() error  { return in.signal((*process.Process).Pause) }
func (in *instance) Resume() error { return in.signal((*process.Process).Resume) }

func (in *instance) signal(send func(*process.Process) error) error {
	if child := in.running(); child != nil {
		return send(child)
	}
	return nil
}

func (in *instance) Kill() {
	if child := in.process.Swap(nil); child != nil {
		child.Kill()
	}
}

func (in *instance) stop() {
	if child := in.process.Swap(nil); child != nil {
		child.Stop(syscall.SIGTERM, stopGrace)
	}
	for _, set := range in.links {
		set.Close()
	}
}

// reservePort holds a port below those that the system gives to outgoing
// connections, one of which could take it while an instance starts or is dead.
func reservePort() (listener net.Listener, err error) {
	for range 100 {
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(10_000+rand.IntN(10_000))); err == nil {
			break
		}
	}
	return listener, err
}

// lastLines is a Writer that keeps the end of an instance's output.
type lastLines struct {
	mu   sync.Mutex
	kept []byte
}

func (l *lastLines) Write(p []byte) (int, error) {
	const keptBytes = 32 << 10
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept = append(l.kept, p[max(0, len(p)-keptBytes):]...)
	l.kept = l.kept[max(0, len(l.kept)-keptBytes):]
	return len(p), nil
}

// noise is a blank line or a frame of a stack trace, of which a JVM prints dozens after the cause.
var noise = regexp.MustCompile(`^\s*$|^\s+(at \S|\.\.\. \d+ )`)

func (l *lastLines) String() string {
	const shownLines, shownBytes = 8, 3000
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := slices.DeleteFunc(strings.FieldsFunc(string(l.kept), func(r rune) bool { return r == '\n' || r == '\r' }), noise.MatchString)
	text := strings.Join(lines[max(0, len(lines)-shownLines):], " | ")
	return strings.ToValidUTF8(text[max(0, len(text)-shownBytes):], "?")
}
