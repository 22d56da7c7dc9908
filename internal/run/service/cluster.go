package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/strategies"
)

// A cluster is the instances of --service. Without that flag it is empty.
type cluster struct {
	instances []*instance
	setting   Setting
	// exit is how the first instance exited unasked. In a sale, lost tells of it too.
	exit atomic.Pointer[error]
	lost chan error
	// restored means that the instances have lived through a restore of their servers.
	restored bool
}

var hostBeforePort = regexp.MustCompile(`(?:\[([^\]]+)\]|([\w.-]+)):(?:\{|%7[Bb])port`)

func (s *Site) startCluster(ctx context.Context) (*cluster, error) {
	c := &cluster{setting: s.setting, lost: make(chan error, 1)}
	starting, ctx := errgroup.WithContext(ctx)
	for i := range s.Copies {
		in := &instance{number: i + 1, private: s.private}
		in.Lost = func(err error) {
			err = in.blame(err)
			if c.exit.CompareAndSwap(nil, &err) && !s.setting.Tapped {
				c.lost <- err
			}
		}
		c.instances = append(c.instances, in)
		starting.Go(func() error { return s.launch(ctx, in) })
	}
	if err := starting.Wait(); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

// launch gives a new instance its port and its ways to the servers, and starts it.
func (s *Site) launch(ctx context.Context, in *instance) error {
	port, err := process.FreePort()
	if err != nil {
		return err
	}
	host := "127.0.0.1"
	if match := hostBeforePort.FindStringSubmatch(s.URLs[0]); match != nil {
		host = match[1] + match[2]
	}
	in.Address = net.JoinHostPort(host, port)
	in.direct = maps.Clone(s.direct)
	in.direct["port"] = port
	own, err := s.reroute(in, s.Command, in.number)
	if err == nil && s.setting.Tapped {
		in.forJobs, err = s.reroute(in, s.jobWords(), 0)
	}
	if err != nil {
		return err
	}
	in.command = own.fill(s.Command)
	in.mask = usercommand.NewMask(in.command, own.addresses()...)
	return in.start(ctx, listenWithin)
}

// reroute returns the values for a command, whose addresses lead through new taps of that sender. A proxy costs
// time, so one stands before a server only where a strike, a distance or a check needs it.
func (s *Site) reroute(in *instance, command []string, sender int) (values, error) {
	own := maps.Clone(in.direct)
	via := func(kind strategies.Server, name, upstream string) (string, error) {
		options := proxy.Options{RoundTrip: s.setting.distance(kind), Syncs: true}
		if s.setting.Tapped {
			options.Protocol = kind
		}
		link, err := proxy.Start(upstream, options)
		if err != nil {
			return "", err
		}
		in.taps = append(in.taps, Tap{link, sender, kind, name})
		return link.Address(), nil
	}
	for _, kind := range named(command) {
		cut := s.setting.Strikes.Has(func(strike *fault.Kind) bool { return s.cuts(strike, kind) })
		if s.setting.distance(kind) == 0 && !s.setting.Tapped && !cut {
			continue
		}
		addresses, err := s.setting.Servers[kind].Reroute(func(upstream string) (string, error) {
			return via(kind, string(kind), upstream)
		})
		if err != nil {
			return nil, fmt.Errorf("--service, {%s}: %w", kind, err)
		}
		own.add(kind, addresses)
	}
	if !s.setting.Tapped {
		return own, nil
	}
	for name, listener := range s.stubs.listeners {
		address, err := via(protocol.HTTP, name, listener.Addr().String())
		if err != nil {
			return nil, err
		}
		own[name] = "http://" + address
	}
	return own, nil
}

// anyRunning returns an instance that listens, and starts one if crashes left none.
func (c *cluster) anyRunning(ctx context.Context) (*instance, error) {
	for _, in := range c.instances {
		if in.Running() != nil {
			return in, nil
		}
	}
	return c.instances[0], c.instances[0].start(ctx, listenWithin)
}

func (c *cluster) stop() {
	var stopping sync.WaitGroup
	for _, in := range c.instances {
		stopping.Go(in.stop)
	}
	stopping.Wait()
}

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
	// direct fills the placeholders of the user's commands, and forJobs those of the operations, in a check.
	direct, forJobs values
	// taps lead to each server that it or its jobs name, where they are needed.
	taps []Tap
	mask usercommand.Mask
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
	for _, tap := range in.taps {
		tap.Link.Close()
	}
}
