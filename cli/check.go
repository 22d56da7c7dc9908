package cli

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/check"
	"github.com/lockbench/lockbench/internal/run/servicecheck"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
	"github.com/lockbench/lockbench/strategies"
)

func newCheckCommand(known catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find the bugs in a lock, or force the races in your service",
		Long: `Check whether a lock keeps the promises that a correct lock keeps:
` + strings.Join(promise.Names(), ", ") + `.

It runs the lock in real processes against private servers. It delays, drops or
refuses each of the lock's requests in turn, and pauses and kills the processes.
A lock on Redis takes about half a minute.

With --service, it checks your own service for these promises instead:
` + strings.Join(servicecheck.Promises(), ", ") + `.

It records the requests that each operation sends to Redis, MySQL and PostgreSQL,
and holds each of them back in turn while another operation runs.`,
		Example: `  lockbench check --strategy lua,setnx
  lockbench check --exec 'mine=python3 adapter.py' --require safe --out check.html
  lockbench check --strategy setnx --experiment stale-release/same-process
  lockbench check --setup './migrate {postgres}' --service './shop {port} {postgres}' \
    --url 'http://127.0.0.1:{port}' --flow flow.yaml`,
		Args: noArguments,
	}
	f := defineFlags(cmd, results.CommandCheck, known)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		j, err := f.checkJob()
		if err != nil {
			return err
		}
		return j.run(cmd.Context())
	}
	cmd.AddCommand(newServeCommand(known))
	return cmd
}

func (f *saleFlags) checkJob() (job, error) {
	j := job{command: results.CommandCheck, format: parse(f, "format", report.ParseFormat), Settings: results.Settings{
		Faults:  []string{},
		Clients: []int{},
		HoldMs:  []float64{},
		Rates:   []float64{},
		Procs:   2,
		Items:   1,
		Repeat:  1,
		Require: f.text("require"),
	}}
	if parse(f, "require", gate.Parse) != nil {
		f.refuse(strings.ContainsAny(f.text("require"), "<=>"),
			"--require: check measures no figures; require a verdict, as in --require safe")
	}
	if f.err == nil {
		j.files, f.err = outFiles(f.each("out"))
	}
	if checksService(f.given) {
		f.checkOfService(&j)
	} else {
		f.checkOfLocks(&j)
	}
	return j, f.err
}

// promises are those of the check's subject that --promise chooses, in their usual order.
func (f *saleFlags) promises() []string {
	names := promise.Names()
	if checksService(f.given) {
		names = servicecheck.Promises()
	}
	chosen := f.names("promise", names)
	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.Contains(chosen, name) && !slices.Contains(chosen, all)
	})
}

// checkOfLocks completes the job of a check whose subjects are locks.
func (f *saleFlags) checkOfLocks(j *job) {
	c := check.Config{
		Locks:      f.locks(),
		Promises:   f.promises(),
		Experiment: parse(f, "experiment", func(name string) (string, error) { return name, check.ValidateName(name) }),
		Duration:   parse(f, "duration", setting.Duration(time.Millisecond)),
		Seed:       int64(parse(f, "seed", setting.WholeNumber(0, strategies.MaxFence))),
		Again:      checkAgain,
	}
	f.set.Visit(func(flag *pflag.Flag) {
		f.refuse(
			unusedByCheck(flag.Name, false),
			"--%s is for the check of a service, and has no effect on that of a lock: leave it out, or give "+
				"--service and --url",
			flag.Name,
		)
	})
	if !f.given("seed") {
		c.Seed = 1
		if c.Duration > 0 {
			c.Seed = rand.Int64N(math.MaxInt32)
		}
	}
	f.refuse(c.Experiment != "" && c.Duration > 0,
		"--duration: it lengthens the search, and --experiment replaces the search: leave one out")
	f.Seed = c.Seed
	j.Again = f.again()
	j.Seed = c.Seed
	j.DurationMs = results.Ms(c.Duration)
	j.Strategies = catalog.Catalog{Entries: c.Locks}.Names()
	binary, err := os.Executable()
	if f.err == nil {
		f.err = couldNotRun(err)
	}
	c.Serve = []string{binary, results.CommandCheck, "serve", "--"}
	j.start = func() measurer { return check.New(c) }
}

// locks leaves out the strategies that have none, and refuses one that was named.
func (f *saleFlags) locks() []catalog.Entry {
	f.readStrategies()
	return slices.DeleteFunc(f.Strategies, func(e catalog.Entry) bool {
		f.refuse(f.StrategiesNamed && !e.HasLocker(),
			"--strategy: %s has no lock of its own to check; see lockbench faults for what breaks it", e.Name)
		return !e.HasLocker()
	})
}

// checkAgain leaves out an adapter's command, which may hold a password.
func checkAgain(lock catalog.Entry, experiment string) string {
	choice := "--strategy " + shellescape.Quote(lock.Name)
	if lock.Command != nil {
		name := lock.Name
		if lock.Needs != strategies.Redis {
			name += ":" + string(lock.Needs)
		}
		choice = "--exec " + shellescape.Quote(name+"=COMMAND")
	}
	return "lockbench check " + choice + " --experiment " + shellescape.Quote(experiment)
}

// newServeCommand is what check runs as the processes of a built-in or Go lock.
func newServeCommand(known catalog.Catalog) *cobra.Command {
	return &cobra.Command{
		Use: "serve LOCK NAMESPACE TTL", Hidden: true, Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			entry, _ := known.Find(arguments[0])
			if !entry.HasLocker() {
				return fmt.Errorf("%q is no lock", arguments[0])
			}
			return couldNotRun(check.Serve(cmd.Context(), entry.Strategy, arguments[1], arguments[2]))
		},
	}
}
