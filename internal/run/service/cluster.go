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

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

// A cluster is the instances of --service.
type cluster struct {
	instances []*instance
	setting   Setting
	// health ends, with the cause, when an instance exits unasked.
	health context.Context
	lost   context.CancelCauseFunc
	// exit takes their place in a cluster that is Tapped.
	exit atomic.Pointer[error]
}

var hostBeforePort = regexp.MustCompile(`(?:\[([^\]]+)\]|([\w.-]+)):(?:\{|%7[Bb])port`)

func (s *Shop) startCluster(ctx context.Context, setting Setting, direct values) (*cluster, error) {
	c := &cluster{setting: setting}
	c.health, c.lost = context.WithCancelCause(context.Background())
	if setting.Tapped {
		c.lost = func(cause error) { c.exit.Store(&cause) }
	}
	host := "127.0.0.1"
	if match := hostBeforePort.FindStringSubmatch(s.URLs[0]); match != nil {
		host = match[1] + match[2]
	}
	var reserved []net.Listener
	var err error
	for number := 1; number <= s.Copies && err == nil; number++ {
		in := &instance{number: number, host: host, private: s.private, lost: c.lost}
		c.instances = append(c.instances, in)
		var listener net.Listener
		if listener, err = reservePort(); err == nil {
			reserved = append(reserved, listener)
			_, in.port, _ = net.SplitHostPort(listener.Addr().String())
			err = s.connect(in, setting, maps.Clone(direct))
		}
	}
	for _, listener := range reserved {
		_ = listener.Close()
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

// connect gives an instance its command. A proxy costs time, so one stands
// before a server only where a strike, a distance or a check needs it.
func (s *Shop) connect(in *instance, setting Setting, own values) error {
	for i, kind := range named(s.Command) {
		server, distance := setting.Servers[kind], setting.distance(kind)
		if distance == 0 && !setting.Tapped && (!setting.Struck || i > 0) {
			continue
		}
		set := &proxy.Set{Options: proxy.Options{RoundTrip: distance}}
		if setting.Tapped {
			set.Options.Protocol = kind
		}
		in.links = append(in.links, set)
		addresses, err := server.Reroute(set.Via)
		if err != nil {
			return NoProxy{fmt.Errorf("--service, {%s}: %w", kind, err)}
		}
		own.add(kind, addresses)
	}
	own["port"] = in.port
	in.command = own.fill(s.Command)
	in.mask = usercommand.NewMask(in.command, own.addresses()...)
	return nil
}

// anyRunning returns an instance that listens, and starts one if crashes left none.
func (c *cluster) anyRunning(ctx context.Context) (*instance, error) {
	for _, in := range c.instances {
		if in.running() != nil {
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
