package service

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

const (
	listenWithin = 2 * time.Minute
	// stopGrace lets a program such as `docker run` end what it runs elsewhere.
	stopGrace = 2 * time.Second
)

// An instance is one place in the service. It is Running only while it listens, and is meant to.
type instance struct {
	process.Supervisor
	number  int
	command []string
	port    string
	// links lead to each server that it names, where they are needed.
	links []*proxy.Set
	mask  usercommand.Mask
	// private is the cluster's.
	private func(string) string
}

func (in *instance) String() string { return "instance " + strconv.Itoa(in.number) }

// start returns once the instance listens. With an error nothing of it is left.
func (in *instance) start(ctx context.Context, within time.Duration) error {
	if err := in.Start(ctx, exec.Command(in.command[0], in.command[1:]...), within); err != nil {
		return cmp.Or(ctx.Err(), in.blame(err))
	}
	return nil
}

// blame names the instance in an error of its Supervisor, and hides the secrets in what it printed.
func (in *instance) blame(err error) error {
	return fmt.Errorf("--service: %s %s", in, in.private(in.mask.Text(err.Error())))
}

func (in *instance) stop() {
	in.Stop(syscall.SIGTERM, stopGrace)
	for _, set := range in.links {
		set.Close()
	}
}
