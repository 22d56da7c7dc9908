package service

import (
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

// A cluster is the instances of --service.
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

func (s *Shop) startCluster(ctx context.Context, setting Setting, direct values) (*cluster, error) {
	c := &cluster{setting: setting, lost: make(chan error, 1)}
	host := "127.0.0.1"
	if match := hostBeforePort.FindStringSubmatch(s.URLs[0]); match != nil {
		host = match[1] + match[2]
	}
	var err error
	for number := 1; number <= s.Copies && err == nil; number++ {
		in := &instance{number: number, private: s.private}
		in.Lost = func(err error) {
			err = in.blame(err)
			if c.exit.CompareAndSwap(nil, &err) && !setting.Tapped {
				c.lost <- err
			}
		}
		c.instances = append(c.instances, in)
		in.port, err = process.FreePort()
		in.Address = net.JoinHostPort(host, in.port)
		own := maps.Clone(direct)
		if err == nil {
			in.links, err = s.reroute(s.Command, setting, own)
		}
		own["port"] = in.port
		in.command = own.fill(s.Command)
		in.mask = usercommand.NewMask(in.command, own.addresses()...)
	}
	if err == nil {
		starting, ctx := errgroup.WithContext(ctx)
		for _, in := range c.instances {
			starting.Go(func() error { return in.start(ctx, listenWithin) })
		}
		err = starting.Wait()
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

// reroute changes the addresses that a command names to those of new proxies. A proxy costs
// time, so one stands before a server only where a strike, a distance or a check needs it.
func (s *Shop) reroute(command []string, setting Setting, own values) (links []*proxy.Set, _ error) {
	for _, kind := range named(command) {
		distance := setting.distance(kind)
		cut := setting.Strikes.Has(func(strike *fault.Kind) bool { return s.cuts(strike, kind) })
		if distance == 0 && !setting.Tapped && !cut {
			continue
		}
		set := &proxy.Set{Name: string(kind), Options: proxy.Options{RoundTrip: distance}}
		if setting.Tapped {
			set.Options.Protocol = kind
			set.Options.Syncs = true
		}
		links = append(links, set)
		addresses, err := setting.Servers[kind].Reroute(set.Via)
		if err != nil {
			return links, NoProxy{fmt.Errorf("--service, {%s}: %w", kind, err)}
		}
		own.add(kind, addresses)
	}
	if !setting.Tapped {
		return links, nil
	}
	for name, address := range s.stubs.addresses {
		set := &proxy.Set{Name: name, Options: proxy.Options{Protocol: protocol.HTTP}}
		links = append(links, set)
		via, err := set.Via(address)
		if err != nil {
			return links, err
		}
		own[name] = "http://" + via
	}
	return links, nil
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
