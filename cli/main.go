// Package cli is lockbench's command line. A program of your own gets every
// command for its own locks by passing them to [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/strategies"
)

// The exit statuses.
const (
	exitRan         = 0
	exitMissed      = 1
	exitUsage       = 2
	exitCouldNotRun = 3
	exitInterrupted = 130
)

// An exitError is an error with its exit status. Any other is bad usage.
type exitError struct {
	error
	status int
}

func couldNotRun(err error) error {
	if err == nil || errors.As(err, new(campaign.Refusal)) {
		return err
	}
	return exitError{err, exitCouldNotRun}
}

// Main runs the command line with the built-in strategies and any extra ones, and
// exits. Workers are this same program, started again, so print nothing to
// standard output before calling it.
func Main(extra ...strategies.Strategy) {
	redisconn.Quiet()
	ctx := untilInterrupted()
	err := execute(ctx, os.Args[1:], extra)
	if err != nil {
		tell("lockbench: %v", err)
	}
	os.Exit(statusOf(ctx, err))
}

// untilInterrupted ends with Ctrl-C, a request to terminate or a closed terminal.
func untilInterrupted() context.Context {
	ctx := context.Background()
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		// Caught to the end: both the shell and the kernel send it.
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the clean-up
	return ctx
}

// surviveClosedPipes makes a write to a closed standard output or error fail, where
// it would end the process before its clean-up. Unlike ignoring the signal, catching
// it is not handed down to child processes.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func execute(ctx context.Context, arguments []string, extra []strategies.Strategy) error {
	known, err := newCatalog(extra)
	if err != nil {
		return err
	}
	learnSecrets(arguments, known)
	root := newRootCommand(known)
	guardFlags(root)
	root.SetArgs(rejoinLists(arguments))
	return root.ExecuteContext(ctx)
}

func statusOf(ctx context.Context, err error) int {
	exit, known := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return exitRan
	case ctx.Err() != nil:
		return exitInterrupted
	case known:
		return exit.status
	}
	return exitUsage
}

// rejoinLists mends a list that the shell split, as in --strategy none, lua.
func rejoinLists(arguments []string) []string {
	joined := []string{}
	for _, argument := range arguments {
		last := len(joined) - 1
		if last >= 0 && strings.HasSuffix(joined[last], ",") && argument != "" && argument[0] != '-' {
			joined[last] += argument
		} else {
			joined = append(joined, argument)
		}
	}
	return joined
}

// tell writes a line to standard error.
func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, oneLine(fmt.Sprintf(format, args...)))
}

// oneLine is the way to standard error. It masks secrets, and keeps a server's or
// an adapter's control characters off the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(strings.TrimSpace(secrets.Text(text)), "\n", "; "))
}
