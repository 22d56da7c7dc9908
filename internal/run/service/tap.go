package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// What check needs of a service, beyond what a sale does.

// A Tap is a proxy through which one instance, or its jobs, reach one server or stub.
type Tap struct {
	Link *proxy.Proxy
	// Instance counts from 1.
	Instance int
	Server   strategies.Server
	// Name is the server's kind, or the stub's name.
	Name string
}

// IsSQL tells whether its requests are statements.
func (t Tap) IsSQL() bool { return servers.IsSQL(t.Server) }

// NoProxy is the error of a server before which no proxy can stand.
type NoProxy struct{ error }

func (e NoProxy) Unwrap() error { return e.error }

// Taps are those of a site that is Tapped.
func (s *Site) Taps() (taps []Tap) {
	for _, in := range s.instances {
		taps = append(taps, tapsOf(in.links, in.number)...)
	}
	return taps
}

func tapsOf(links []*proxy.Set, instance int) (taps []Tap) {
	for _, set := range links {
		for _, link := range set.Proxies {
			server := set.Options.Protocol
			taps = append(taps, Tap{link, instance, server, cmp.Or(set.Name, string(server))})
		}
	}
	return taps
}

// A Runner runs the operations that are commands, behind taps of its own.
type Runner struct {
	// Taps have an Instance of zero. The caller closes their links.
	Taps []Tap
	shop *Shop
	own  values
}

// NewRunner gives commands the {port} of an instance, which counts from 0.
func (s *Site) NewRunner(instance int) (Runner, error) {
	own := s.at(s.instances[instance])
	links, err := s.reroute(s.jobWords(), s.cluster.setting, own)
	return Runner{tapsOf(links, 0), s.Shop, own}, err
}

// Run runs a command for a person.
func (r Runner) Run(ctx context.Context, command []string, visit *httpshop.Visit) error {
	if _, err := runHook(ctx, visit.Fill(r.own.fill(command))); err != nil {
		return errors.New(r.shop.private(usercommand.NewMask(nil, r.own.addresses()...).Text(err.Error())))
	}
	return nil
}

// Private takes the buyers' secrets out of a value from a database.
func (s *Shop) Private(value string) string {
	if s.buyers == nil {
		return value
	}
	return secret.Hide(value, s.buyers.Secrets())
}

// Untapped lists the servers that other commands name, and --service does not.
func (s *Shop) Untapped() []strategies.Server {
	return slices.DeleteFunc(
		s.Servers(),
		func(kind strategies.Server) bool { return slices.Contains(named(s.Command), kind) },
	)
}

// Aim makes an instance the target of a fault. [Site.Revive] replaces one that was killed.
func (s *Site) Aim(target *fault.Target, instance int) {
	in := s.instances[instance-1]
	target.Process, target.Number, target.Name = in, in.number, in.String()
}

// Revive starts the instances that are not running. If one had exited by itself, it says how.
func (s *Site) Revive(ctx context.Context) (exit string, _ error) {
	if cause := s.exit.Swap(nil); cause != nil {
		exit = (*cause).Error()
	}
	for _, in := range s.instances {
		if in.Running() == nil {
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
	return s.Limit != "" || s.LimitStatus != nil || slices.ContainsFunc(s.Description().Steps, limits)
}
