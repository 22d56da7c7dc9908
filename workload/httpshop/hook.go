package httpshop

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

const (
	hookTimeout   = time.Minute
	longestOutput = 64 << 10
)

// A count may come as redis-cli shows it on a terminal, or as a JSON string.
var countPattern = regexp.MustCompile(`^(?:\(integer\) )?"?([+-]?\d+)"?$`)

// RunHook runs a command without a shell, for a minute at most, and returns the
// start of its standard output. Whatever the command started ends with it. Errors
// name the program, and none of its arguments.
func RunHook(ctx context.Context, command []string) (output string, err error) {
	if len(command) == 0 {
		return "", errors.New("the command is empty")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, hookTimeout, fmt.Errorf("it took more than %v", hookTimeout))
	defer cancel()
	var stdout head
	var stderr process.Tail
	mask := usercommand.NewMask(command)
	program := mask.Text(filepath.Base(command[0]))
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	child, err := process.Start(cmd)
	if err != nil {
		return "", fmt.Errorf("cannot start the command: %s", mask.Text(err.Error()))
	}
	select {
	case <-child.Done():
		err = child.Err()
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	child.Kill()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = errors.New("it left a process running; start services outside lockbench")
	}
	if err != nil {
		return "", fmt.Errorf("%s failed: %w; %s", program, err, mask.Stderr(&stderr))
	}
	return string(stdout), nil
}

// Count runs a command that prints one integer. It may be negative, as the stock
// of a shop that has oversold.
func Count(ctx context.Context, command []string) (int64, error) {
	output, err := RunHook(ctx, command)
	if err != nil {
		return 0, err
	}
	output = strings.TrimSpace(strings.TrimPrefix(output, "\uFEFF"))
	if match := countPattern.FindStringSubmatch(output); match != nil {
		if n, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			return n, nil
		}
	}
	mask := usercommand.NewMask(command)
	printed := "nothing"
	if output != "" {
		printed = mask.Quote(output)
	}
	return 0, fmt.Errorf("%s printed %s; it must print one integer and no heading (mysql -N, psql -At)", mask.Text(filepath.Base(command[0])), printed)
}

// head is a Writer that keeps the start of what it is given.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), longestOutput-len(*h))]...)
	return len(p), nil
}
