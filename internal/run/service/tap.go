package service

import (
	"context"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// What check needs of a service, beyond what a sale does.

// A Tap is a proxy through which one instance, or its jobs, reach one server or stub.
type Tap struct {
	Link *proxy.Proxy
	// Instance counts from 1, and is zero for a job.
	Instance int
	Server   strategies.Server
	// Name is the server's kind, or the stub's name.
	Name string
}

// IsSQL tells whether its requests are statements.
func (t Tap) IsSQL() bool { return servers.IsSQL(t.Server) }

// Taps are those of a site that is Tapped.
func (s *Site) Taps() (taps []Tap) {
	for _, in := range s.instances {
		taps = append(taps, in.taps...)
	}
	return taps
}

// RunJob runs an operation's command for a person, with the {port} of an instance that counts from 0.
func (s *Site) RunJob(ctx context.Context, instance int, command []string, visit *httpshop.Visit) error {
	if _, err := runHook(ctx, visit.Fill(s.instances[instance].forJobs.fill(command))); err != nil {
		return s.blame("", err)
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
func (s *Shop) Untapped() []strategies.Server { return s.Servers()[len(named(s.Command)):] }

// Kill ends an instance, which counts from 0. [Site.Revive] replaces it.
func (s *Site) Kill(instance int) { s.instances[instance].Kill() }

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
	config := s.config()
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
