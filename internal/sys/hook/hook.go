// Package hook runs the commands with which users reset and count their service.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

// Run runs a command without a shell, for a minute at most, and returns its standard
// output. More than most bytes of that end the command at once; with a most of zero the
// output is discarded. Whatever the command started ends with it. Errors name the program,
// and none of its arguments.
func Run(ctx context.Context, command []string, most int) ([]byte, error) {
	return RunWithin(ctx, time.Minute, command, most)
}

// RunWithin is Run with another time limit.
func RunWithin(ctx context.Context, timeout time.Duration, command []string, most int) ([]byte, error) {
	if len(command) == 0 {
		return nil, errors.New("the command is empty")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took more than %v", timeout))
	defer cancel()
	ctx, overflow := context.WithCancelCause(ctx)
	defer overflow(nil)
	stdout := limited{most: most, overflow: overflow}
	var stderr process.Tail
	mask := usercommand.NewMask(command)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	child, err := process.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start the command: %s", mask.Text(err.Error()))
	}
	context.AfterFunc(ctx, child.Kill)
	err = child.Err()
	child.Kill()
	err = cmp.Or(context.Cause(ctx), err) // the cause counts also if the command then ended by itself
	if errors.Is(err, exec.ErrWaitDelay) {
		err = errors.New("it left a process running; start services with --service, or outside lockbench")
	}
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w; %s", mask.Text(filepath.Base(command[0])), err, mask.Stderr(&stderr))
	}
	return stdout.kept, nil
}

// limited is a Writer that keeps up to most bytes, and reports any more.
type limited struct {
	kept     []byte
	most     int
	overflow func(error)
}

func (l *limited) Write(p []byte) (int, error) {
	if len(l.kept)+len(p) <= l.most {
		l.kept = append(l.kept, p...)
	} else if l.most > 0 {
		l.overflow(fmt.Errorf("it printed more than %d KiB, which is the limit", l.most>>10))
	}
	return len(p), nil
}
