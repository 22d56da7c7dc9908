// Package hook runs the commands with which users reset and count their service.
package hook

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

const timeout = time.Minute

// Run runs a command without a shell, for a minute at most, and returns up to most
// bytes of its standard output. Whatever the command started ends with it. Errors
// name the program, and none of its arguments.
func Run(ctx context.Context, command []string, most int) (output []byte, err error) {
	if len(command) == 0 {
		return nil, errors.New("the command is empty")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took more than %v", timeout))
	defer cancel()
	stdout := head{most: most}
	var stderr process.Tail
	mask := usercommand.NewMask(command)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	child, err := process.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start the command: %s", mask.Text(err.Error()))
	}
	select {
	case <-child.Done():
		err = child.Err()
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	child.Kill()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = errors.New("it left a process running; start services with --service, or outside lockbench")
	}
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w; %s", mask.Text(filepath.Base(command[0])), err, mask.Stderr(&stderr))
	}
	return stdout.kept, nil
}

// head is a Writer that keeps the start of what it is given.
type head struct {
	kept []byte
	most int
}

func (h *head) Write(p []byte) (int, error) {
	h.kept = append(h.kept, p[:min(len(p), h.most-len(h.kept))]...)
	return len(p), nil
}
