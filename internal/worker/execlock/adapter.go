package execlock

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

// tick is the step of the clock that requests are timed by. It counts ticks
// and not seconds, so that the time in which a fault stops both this process and
// the adapter is not held against the adapter.
const tick = 100 * time.Millisecond

var errClosed = errors.New("the adapter was closed")

// An adapter is the user's running program.
type adapter struct {
	name   string
	mask   usercommand.Mask
	limits patience
	cmd    *exec.Cmd
	child  *process.Process
	stderr process.Tail

	input, output, log *os.File

	ready   chan struct{} // closed by its first line
	queued  chan struct{} // outbox has something
	closing <-chan struct{}
	close   func()
	broken  chan error
	gone    chan struct{} // closed when err is set and the process has ended
	err     error
	claims  Claims // set before ready is closed

	mu     sync.Mutex
	outbox bytes.Buffer
	lastID int64
	open   map[int64]openRequest
	clock  time.Duration
}

type openRequest struct {
	op           string
	allowed, due time.Duration
	answer       chan reply
}

func start(name string, command, environment []string, mask usercommand.Mask, limits patience) (*adapter, error) {
	open, stop := context.WithCancel(context.Background())
	a := &adapter{
		name: name, mask: mask, limits: limits,
		cmd:   exec.Command(command[0], command[1:]...),
		ready: make(chan struct{}), queued: make(chan struct{}, 1), closing: open.Done(), close: stop,
		broken: make(chan error, 1), gone: make(chan struct{}),
		open: map[int64]openRequest{},
	}
	a.cmd.Env = environment
	if err := a.launch(); err != nil {
		return nil, fmt.Errorf("adapter %s cannot start: %s", name, mask.Text(err.Error()))
	}
	go a.write()
	go a.supervise()
	return a, nil
}

// launch makes its own pipes, because those of exec.Cmd close when the first
// process exits, and that may be a launcher such as setsid.
func (a *adapter) launch() error {
	stdin, input, inputErr := os.Pipe()
	output, stdout, outputErr := os.Pipe()
	log, stderr, logErr := os.Pipe()
	defer closeAll(stdin, stdout, stderr)
	a.input, a.output, a.log = input, output, log
	a.cmd.Stdin, a.cmd.Stdout, a.cmd.Stderr = stdin, stdout, stderr
	err := cmp.Or(inputErr, outputErr, logErr)
	if err == nil {
		a.child, err = process.Start(a.cmd)
	}
	if err != nil {
		closeAll(input, output, log)
	}
	return err
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // it may be nil, or closed already
	}
}

// A sent request gets one answer.
type sent struct {
	id     int64
	answer <-chan reply
}

// send queues a request, and never blocks: an adapter may have stopped reading.
func (a *adapter) send(req request, allowed time.Duration) sent {
	answer := make(chan reply, 1)
	a.mu.Lock()
	a.lastID++
	req.ID = a.lastID
	a.open[req.ID] = openRequest{op: req.Op, allowed: allowed, due: a.clock + allowed, answer: answer}
	_ = json.NewEncoder(&a.outbox).Encode(req) // strings and integers, into memory
	a.mu.Unlock()
	select {
	case a.queued <- struct{}{}:
	default:
	}
	return sent{req.ID, answer}
}

func (a *adapter) write() {
	var batch bytes.Buffer
	for {
		select {
		case <-a.queued:
		case <-a.gone:
			return
		}
		a.mu.Lock()
		batch, a.outbox = a.outbox, batch
		a.mu.Unlock()
		if _, err := batch.WriteTo(a.input); err != nil {
			return // supervise sees the exit, or the missing answers
		}
	}
}

func (a *adapter) deliver(r reply) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	req, open := a.open[r.id]
	switch {
	case open:
		delete(a.open, r.id)
		req.answer <- r
		return nil
	case r.id > 0 && r.id <= a.lastID:
		return fmt.Errorf("answered request %d twice", r.id)
	}
	return fmt.Errorf("answered request %d, which was never sent", r.id)
}

// overdue advances the clock by a tick and names what should have come by now.
func (a *adapter) overdue() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clock += tick
	if !closed(a.ready) && a.clock > a.limits.ready {
		return fmt.Sprintf("did not print %s within %v (does it flush its output?)", readyLine, a.limits.ready)
	}
	for id, req := range a.open {
		if a.clock > req.due {
			return fmt.Sprintf(
				"did not answer request %d (%s) within %v (does it answer every request, and flush its output?)", id,
				req.op, req.allowed)
		}
	}
	return ""
}

// supervise waits for the first reason to end the adapter, ends it, and only then
// words the error, when all that the adapter printed has arrived.
func (a *adapter) supervise() {
	exited := a.child.Done()
	drained := make(chan struct{})
	logged := make(chan struct{})
	var readErr error
	go func() {
		_, _ = io.Copy(&a.stderr, a.log)
		close(logged)
	}()
	go func() {
		readErr = readOutput(a.output, func(claims Claims) {
			a.claims = claims
			close(a.ready)
		}, a.deliver)
		close(drained)
	}()

	cause := a.watch(exited, drained)
	asked := closed(a.closing)
	if cause == "" {
		cause = "closed its standard output"
		if a.ends(exited) {
			cause = "exited before its input closed (" + a.cmd.ProcessState.String() + ")"
		}
	}
	_ = a.input.Close()
	if asked {
		a.ends(drained)
		a.ends(exited)
	}
	a.child.Kill()
	a.ends(drained)
	a.ends(logged)
	closeAll(a.output, a.log)

	a.err = errClosed
	if !asked {
		if a.ends(drained) {
			cause = a.explain(cause, readErr)
		}
		a.err = fmt.Errorf("adapter %s %s; %s", a.name, cause, a.mask.Stderr(&a.stderr))
		a.broken <- a.err
	}
	close(a.gone)
}

// watch returns an empty cause when the process or its output has ended.
func (a *adapter) watch(exited, drained <-chan struct{}) (cause string) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for cause == "" {
		select {
		case <-ticker.C:
			cause = a.overdue()
		case <-a.closing:
			return errClosed.Error()
		case <-exited:
			if !a.cmd.ProcessState.Success() {
				return ""
			}
			exited = nil // a launcher leaves the output open in the program that it started
		case <-drained:
			return ""
		}
	}
	return cause
}

func (a *adapter) explain(cause string, readErr error) string {
	v, broke := errors.AsType[violation](readErr)
	if !broke {
		return cause
	}
	if v.cause == unfinished {
		v.cause = cause + " and " + unfinished
	}
	return v.cause + ": " + a.mask.Quote(v.line)
}

// ends gives a step of the shutdown a moment to finish.
func (a *adapter) ends(step <-chan struct{}) bool {
	select {
	case <-step:
		return true
	case <-time.After(a.limits.exit):
		return closed(step)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
