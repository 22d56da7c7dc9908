// Package launch provides a trial's workers.
package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A Launcher hands out workers that are waiting for a plan.
type Launcher interface {
	Launch(ctx context.Context, n int) ([]*Worker, error)
}

// A Worker is one worker, for the length of one trial.
type Worker struct {
	Conn *wire.Conn
	// Process is nil for a worker on another host.
	Process *process.Process
	// Offset is its monotonic clock minus the coordinator's, to within ClockError
	// for the whole trial.
	Offset     int64
	ClockError time.Duration
	// ExitReason says what is known of why it went silent.
	ExitReason func() string
	// Dismiss ends its part. That also ends any Send or Receive under way.
	Dismiss func()
}

// startedAtOnce is low so that the probes of remote clocks do not queue, which would widen their bounds.
const startedAtOnce = 8

// Several starts n workers. After an error none is left.
func Several(n int, start func(nth int) (*Worker, error)) ([]*Worker, error) {
	workers := make([]*Worker, n)
	var starting errgroup.Group
	starting.SetLimit(startedAtOnce)
	for i := range n {
		starting.Go(func() (err error) {
			workers[i], err = start(i)
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		for _, worker := range workers {
			if worker != nil {
				worker.Dismiss()
			}
		}
		return nil, err
	}
	return workers, nil
}

// Local starts fresh processes of this binary for every trial, so that none
// inherits another's heap or connections. Plans travel by pipe, which keeps
// passwords off their command lines.
type Local struct {
	// Arguments make the binary serve as a worker on its standard input and output.
	Arguments []string
}

// Launch starts n workers.
func (l Local) Launch(_ context.Context, n int) ([]*Worker, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Workers share the cores. With a thread for each core in each of them, the
	// idle threads would spin on the time of the busy ones. Their heaps are small,
	// so collecting less often costs little. The user's own settings come later in
	// the list, and win.
	threads := (runtime.GOMAXPROCS(0) + n - 1) / n
	environment := append([]string{"GOMAXPROCS=" + strconv.Itoa(threads), "GOGC=300"}, os.Environ()...)

	return Several(n, func(int) (*Worker, error) {
		cmd := exec.Command(binary, l.Arguments...)
		cmd.Env = environment
		worker, err := start(cmd)
		if err != nil {
			return nil, fmt.Errorf("starting a worker: %w", err)
		}
		return worker, nil
	})
}

func start(cmd *exec.Cmd) (*Worker, error) {
	reports, reportsEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reportsEnd.Close()
	instructions, err := cmd.StdinPipe()
	var child *process.Process
	var stderr process.Tail
	if err == nil {
		cmd.Stdout = reportsEnd
		cmd.Stderr = &stderr
		child, err = process.Start(cmd)
	}
	if err != nil {
		_ = reports.Close()
		return nil, err
	}
	return &Worker{
		Conn:    wire.NewConn(reports, instructions),
		Process: child,
		ExitReason: func() string {
			select {
			case <-child.Done():
				return stderr.Quote(errors.New(cmd.ProcessState.String())).Error()
			case <-time.After(2 * time.Second):
				return stderr.String()
			}
		},
		Dismiss: func() {
			child.Kill()
			_ = reports.Close()
		},
	}, nil
}
