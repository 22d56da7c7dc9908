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

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/strategies"
)

// patience limits every wait for an adapter.
type patience struct {
	// ready is for its first line, reply for an answer beyond the request's own
	// wait, and exit for ending once its input or output has closed.
	ready, reply, exit time.Duration
	// pipe cuts the timing of the pipe short for an adapter that answers slowly.
	pipe time.Duration
	// stopped and dead say how long a rival that times a lease asks: while the holder is stopped, and once it is dead.
	stopped, dead time.Duration
}

var (
	usualPatience = patience{
		ready: 30 * time.Second,
		reply: 30 * time.Second,
		exit:  time.Second,
		pipe:  500 * time.Millisecond,
		// A lease of a minute is a common default.
		stopped: 62 * time.Second,
		dead:    3 * time.Second,
	}
	validName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)
)

// A Definition is one value of --exec.
type Definition struct {
	Name string
	// Server is where the lock lives.
	Server  strategies.Server
	Command []string
	// Lease, if set, is what [MeasureLease] found. It stands where the adapter claims none.
	Lease *time.Duration

	// limits are usualPatience unless they are set.
	limits patience
}

// Parse reads the value of --exec. Its errors never quote the command, which may
// hold a password.
func Parse(flagValue string) (d Definition, err error) {
	head, text, found := strings.Cut(flagValue, "=")
	name, server, placed := strings.Cut(head, ":")
	d = Definition{Name: strings.TrimSpace(name), Server: strategies.Redis}
	if !found || !validName.MatchString(d.Name) || utf8.RuneCountInString(d.Name) > 40 {
		return Definition{}, errors.New(
			"--exec takes NAME=COMMAND, as in --exec 'mine=python3 adapter.py'; NAME has up to 40 letters, digits, " +
				"dots, hyphens and underscores",
		)
	}
	if placed {
		d.Server = strategies.Server(strings.ToLower(strings.TrimSpace(server)))
	}
	if !slices.Contains(servers.Kinds, d.Server) {
		return Definition{}, errors.New(
			"in --exec NAME:SERVER=COMMAND, SERVER is one of redis, redlock, mysql, postgres, zookeeper and etcd",
		)
	}
	if d.Command, err = usercommand.Split(text); err != nil {
		return Definition{}, fmt.Errorf("--exec %s: %w", d.Name, err)
	}
	return d, nil
}

// Strategy describes the lock behind a command. Its Open is [Start], with more
// variables for the command, and returns a [*Locker].
func Strategy(d Definition, environment map[string]string) strategies.Strategy {
	return strategies.Strategy{
		Name:    d.Name,
		Summary: "your own lock, from --exec",
		Explanation: strategies.Explanation{
			Mechanism: "Each worker runs the command given with --exec, and asks it to acquire and release in JSON " +
				"lines.",
			Breaks: "That depends on the lock behind the command: `lockbench faults` measures it.",
		},
		Needs: d.Server,
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			locker, err := open(ctx, d, environment, env)
			if err != nil {
				return nil, err
			}
			return locker, nil
		},
	}
}

// Start runs the command and warms it up. The command gets this process's
// environment less its LOCKBENCH_ variables, plus that of the lock's server.
func Start(ctx context.Context, d Definition, env strategies.Env) (*Locker, error) {
	d.limits = usualPatience
	d.limits.pipe = 0 // a check starts a hundred processes, and reports no speed
	locker, err := open(ctx, d, nil, env)
	if err == nil {
		locker.stall = time.Hour // a check keeps its own watch on calls that hang
	}
	return locker, err
}

func open(ctx context.Context, d Definition, environment map[string]string, env strategies.Env) (*Locker, error) {
	// The user's own LOCKBENCH_ variables are left out: an adapter that read
	// one would go round the proxies that inject faults.
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKBENCH_") })
	for name, value := range environment {
		variables = append(variables, name+"="+value)
	}
	variables = append(variables, "LOCKBENCH_"+strings.ToUpper(string(d.Server))+"="+strings.Join(env.Servers, ","))
	mask := usercommand.NewMask(d.Command, slices.AppendSeq(slices.Clone(env.Servers), maps.Values(environment))...)
	adapter, err := start(d, variables, mask)
	if err != nil {
		return nil, err
	}
	locker := &Locker{adapter: adapter, ttl: env.TTL, lease: env.TTL}
	if d.Lease != nil {
		locker.lease = *d.Lease
	}
	if err := locker.warm(ctx, env.Namespace); err != nil {
		return nil, errors.Join(err, locker.Close())
	}
	return locker, nil
}
