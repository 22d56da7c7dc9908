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

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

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

	var workers []*Worker
	for range n {
		cmd := exec.Command(binary, l.Arguments...)
		cmd.Env = environment
		worker, err := start(cmd)
		if err != nil {
			for _, started := range workers {
				started.Dismiss()
			}
			return nil, fmt.Errorf("starting a worker: %w", err)
		}
		workers = append(workers, worker)
	}
	return workers, nil
}

func start(cmd *exec.Cmd) (*Worker, error) {
	reports, reportsEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reportsEnd.Close() }()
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
