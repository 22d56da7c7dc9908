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
	// Process is the command with all that it started, for a fault to strike.
	Process *process.Process
	// Claims are what the ready line says of the lock.
	Claims Claims
	// Broken delivers once, when the adapter breaks the protocol or exits unasked.
	Broken chan error

	name   string
	mask   usercommand.Mask
	limits patience
	// stall is how long a fault may keep a request from its server.
	stall time.Duration

	cmd                *exec.Cmd
	stderr             process.Tail
	input, output, log *os.File

	ready   chan struct{} // closed by its first line, once Claims is set
	queued  chan struct{} // outbox has something
	closing context.Context
	close   func()
	gone    chan struct{} // closed when err is set and the process has ended
	err     error

	mu     sync.Mutex
	outbox bytes.Buffer
	lastID int64
	open   map[int64]sent
	clock  time.Duration
}

// A sent request gets one answer.
type sent struct {
	request
	allowed, due time.Duration
	answer       chan reply
}

func start(d Definition, environment []string, mask usercommand.Mask) (*adapter, error) {
	a := &adapter{
		Broken: make(chan error, 1),
		name:   d.Name,
		mask:   mask,
		limits: cmp.Or(d.limits, usualPatience),
		cmd:    exec.Command(d.Command[0], d.Command[1:]...),
		ready:  make(chan struct{}),
		queued: make(chan struct{}, 1),
		gone:   make(chan struct{}),
		open:   map[int64]sent{},
	}
	a.closing, a.close = context.WithCancel(context.Background())
	a.cmd.Env = environment
	if err := a.launch(); err != nil {
		return nil, fmt.Errorf("adapter %s cannot start: %s", d.Name, mask.Text(err.Error()))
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
		a.Process, err = process.Start(a.cmd)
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

// send queues a request, and never blocks: an adapter may have stopped reading.
func (a *adapter) send(req request, wait time.Duration) sent {
	allowed := wait + a.stall + a.limits.reply
	a.mu.Lock()
	a.lastID++
	req.ID = a.lastID
	open := sent{req, allowed, a.clock + allowed, make(chan reply, 1)}
	a.open[req.ID] = open
	_ = json.NewEncoder(&a.outbox).Encode(req) // strings and integers, into memory
	a.mu.Unlock()
	select {
	case a.queued <- struct{}{}:
	default:
	}
	return open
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
				req.Op, req.allowed)
		}
	}
	return ""
}

// supervise waits for the first reason to end the adapter, ends it, and only then
// words the error, when all that the adapter printed has arrived.
func (a *adapter) supervise() {
	exited := a.Process.Done()
	drained := make(chan struct{})
	logged := make(chan struct{})
	var readErr error
	go func() {
		_, _ = io.Copy(&a.stderr, a.log)
		close(logged)
	}()
	go func() {
		readErr = readOutput(a.output, func(claims Claims) {
			a.Claims = claims
			close(a.ready)
		}, a.deliver)
		close(drained)
	}()

	cause := a.watch(exited, drained)
	asked := a.closing.Err() != nil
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
	a.Process.Kill()
	a.ends(drained)
	a.ends(logged)
	closeAll(a.output, a.log)

	a.err = errClosed
	if !asked {
		if a.ends(drained) {
			cause = a.explain(cause, readErr)
		}
		a.err = fmt.Errorf("adapter %s %s; %s", a.name, cause, a.mask.Stderr(&a.stderr))
		a.Broken <- a.err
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
		case <-a.closing.Done():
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
