package service

import (
	"context"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// What check needs of a service, beyond what a sale does.

// A Tap is a proxy through which one instance, counted from 1, reaches one server.
type Tap struct {
	Link     *proxy.Proxy
	Instance int
	Server   strategies.Server
}

// IsSQL tells whether its requests are statements.
func (t Tap) IsSQL() bool { return t.Server == strategies.MySQL || t.Server == strategies.Postgres }

// NoProxy is the error of a server before which no proxy can stand.
type NoProxy struct{ error }

func (e NoProxy) Unwrap() error { return e.error }

// Taps are those of a site that is Tapped.
func (s *Site) Taps() (taps []Tap) {
	for _, in := range s.cluster.instances {
		for _, set := range in.links {
			for _, link := range set.Proxies {
				taps = append(taps, Tap{link, in.number, set.Options.Protocol})
			}
		}
	}
	return taps
}

// Untapped lists the servers that other commands name, and --service does not.
func (s *Shop) Untapped() []strategies.Server {
	return slices.DeleteFunc(s.Servers(), func(kind strategies.Server) bool { return slices.Contains(named(s.Command), kind) })
}

// Aim makes an instance the target of a fault. [Site.Revive] replaces one that was killed.
func (s *Site) Aim(target *fault.Target, instance int) {
	in := s.cluster.instances[instance-1]
	target.Process, target.Number, target.Name = in, in.number, in.String()
}

// Revive starts the instances that are not running. If one had exited by itself, it says how.
func (s *Site) Revive(ctx context.Context) (exit string, _ error) {
	if cause := s.cluster.exit.Swap(nil); cause != nil {
		exit = (*cause).Error()
	}
	for _, in := range s.cluster.instances {
		if in.running() == nil {
			if err := in.start(ctx, listenWithin); err != nil {
				return exit, err
			}
		}
	}
	return exit, nil
}

// Client opens a client of the instances in this process.
func (s *Site) Client(options httpshop.Options, tlsCA []byte) (*httpshop.Shop, error) {
	config := s.config
	config.TLSCA = tlsCA
	return httpshop.Open(config, options)
}

// People is the number of rows of --buyers, and zero without that file.
func (s *Shop) People() int64 {
	if s.buyers == nil {
		return 0
	}
	return s.buyers.Rows()
}

// Row has the values of a person, who counts from 1.
func (s *Shop) Row(person int64) ([]string, error) {
	if s.buyers == nil {
		return []string{strconv.FormatInt(person, 10)}, nil
	}
	return s.buyers.Row(person)
}

// Limits tells whether any reply can say that a person has an order already.
func (s *Shop) Limits() bool {
	limits := func(step httpshop.Step) bool { return step.Limit.Pattern != "" || step.Limit.Statuses != nil }
	return s.Limit != "" || s.LimitStatus != nil || s.Flow != nil && slices.ContainsFunc(s.Flow.Steps, limits)
}
