// Package execlock makes a strategy of a user's program, the adapter, which
// takes and releases locks as JSON lines on its standard input tell it to.
package execlock

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/strategies"
)

// patience limits every wait for an adapter.
type patience struct {
	// ready is for its first line, reply for an answer beyond the request's own
	// wait, and exit for ending once its input or output has closed.
	ready, reply, exit time.Duration
}

var (
	usualPatience = patience{ready: 30 * time.Second, reply: 30 * time.Second, exit: time.Second}
	validName     = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)
)

// Parse reads the value of --exec. Its errors never quote the command, which may
// hold a password.
func Parse(flagValue string) (name string, command []string, err error) {
	name, text, found := strings.Cut(flagValue, "=")
	name = strings.TrimSpace(name)
	if !found || !validName.MatchString(name) || utf8.RuneCountInString(name) > 40 {
		return "", nil, errors.New("--exec takes NAME=COMMAND, as in --exec 'mine=python3 adapter.py'; NAME has up to 40 letters, digits, dots, hyphens and underscores")
	}
	if command, err = usercommand.Split(text); err != nil {
		return "", nil, fmt.Errorf("--exec %s: %w", name, err)
	}
	return name, command, nil
}

// Strategy describes the lock behind a command. Open starts the command in the
// caller's process group, with this process's environment less its LOCKBENCH_
// variables, plus the given ones and LOCKBENCH_REDIS. It returns a [*Locker].
func Strategy(name string, command []string, environment map[string]string) strategies.Strategy {
	return strategy(name, command, environment, usualPatience)
}

func strategy(name string, command []string, environment map[string]string, limits patience) strategies.Strategy {
	return strategies.Strategy{
		Name:    name,
		Summary: "your own lock, from --exec",
		Explanation: strategies.Explanation{
			Mechanism: "Each worker runs the command given with --exec, and asks it to acquire and release in JSON lines.",
			Breaks:    "That depends on the lock behind the command: `lockbench faults` measures it.",
		},
		Needs: strategies.Redis,
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			variables := map[string]string{}
			maps.Copy(variables, environment)
			variables["LOCKBENCH_REDIS"] = env.Servers[0]
			mask := usercommand.NewMask(command, slices.Collect(maps.Values(variables))...)
			adapter, err := start(name, command, environ(variables), mask, limits)
			if err != nil {
				return nil, err
			}
			locker := newLocker(adapter, env.TTL)
			if err := locker.warm(ctx, env.Namespace); err != nil {
				return nil, errors.Join(err, locker.Close())
			}
			return locker, nil
		},
	}
}

// environ leaves out the user's own LOCKBENCH_ variables: an adapter that read
// one would go round the proxies that inject faults.
func environ(variables map[string]string) []string {
	list := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LOCKBENCH_") })
	for name, value := range variables {
		list = append(list, name+"="+value)
	}
	return list
}
