// Package check searches for the bugs in a lock's implementation: it plays small
// scenes with real processes, strikes each of their requests in turn, and has
// package promise judge what the owners were told.
package check

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// Config says what to check.
type Config struct {
	Locks []catalog.Entry
	// Promises are those to report on.
	Promises []string
	// Experiment, if set, is the only one to run. [ValidateName] accepts it.
	Experiment string
	Seed       int64
	// Duration is how long each lock's search goes on with random sequences.
	Duration time.Duration
	// Serve is the command that calls [Serve] with the arguments that follow it.
	Serve []string
	// Again gives the command line that repeats an experiment.
	Again func(lock catalog.Entry, experiment string) string
	// Note tells the user how far the search is. [Check.Run] tells its watcher instead.
	Note func(text string)
}

// ValidateName refuses a name that is no experiment's.
func ValidateName(name string) error {
	_, err := experimentNamed(name)
	return err
}

// A Check is one run of the command.
type Check struct {
	Config
	fleet   *servers.Fleet
	results []results.Result
}

// New starts nothing yet. The servers are always private: a check restarts and empties them.
func New(config Config) *Check {
	return &Check{
		Config: config,
		fleet:  servers.NewFleet("lockbench_check", servers.Options{SQLConnections: sqlConnections}),
	}
}

// Run checks one lock after another.
func (c *Check) Run(ctx context.Context, watcher campaign.Watcher) error {
	c.Note = watcher.Note
	watcher.Planned(len(c.Locks))
	for _, entry := range c.Locks {
		result, err := c.Lock(ctx, entry)
		// An interrupted check keeps what it has found.
		if err == nil || result.Experiments > 0 {
			c.results = append(c.results, result)
		}
		if err != nil {
			return err
		}
		var trial *results.Trial
		if result.Skipped == "" {
			trial = &results.Trial{Verdict: result.Verdict}
		}
		watcher.Tried(result, trial, true)
	}
	return nil
}

// Results are those of the locks that are done, and of one that was interrupted.
func (c *Check) Results() []results.Result { return slices.Clone(c.results) }

// Close stops the servers.
func (c *Check) Close() error { return c.fleet.Close() }

// Lock checks one lock. If ctx ends first, it returns what it has found so far, and the context's error.
func (c *Check) Lock(ctx context.Context, entry catalog.Entry) (results.Result, error) {
	result := results.Result{
		Strategy: entry.Name, Procs: 2, Items: 1, Segments: 1,
		Servers: []results.Server{}, Warnings: []string{}, Trials: []results.Trial{},
	}
	var server *servers.Service
	if entry.Needs != strategies.NoServer {
		var err error
		server, err = c.fleet.Get(ctx, entry.Needs)
		if err == nil && server.Info.Origin == results.OriginEmbedded {
			err = servers.NotAtHand("check needs a real Redis, which it can restart; install redis-server")
		}
		if reason, missing := errors.AsType[servers.NotAtHand](err); missing {
			result.Skipped = reason.Error()
			return result, nil
		}
		if err != nil {
			return result, err
		}
		info := server.Info
		info.Role = "lock"
		result.Servers = append(result.Servers, info)
	}
	s := c.newSubject(entry, server).check(ctx)
	s.sumUp(&result, ctx.Err() != nil)
	return result, ctx.Err()
}
