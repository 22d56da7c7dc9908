package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/check"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/run/servicecheck"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
)

func newCheckCommand(known catalog.Catalog) *cobra.Command {
	cmd := newJobCommand(results.CommandCheck, known, &cobra.Command{
		Use:   "check",
		Short: "Find the bugs in a lock, or force the races in your service",
		Long: `Check whether a lock keeps the promises that a correct lock keeps:
` + strings.Join(promise.Names(), ", ") + `.

It runs the lock in real processes against private servers. It delays, drops or
refuses each of the lock's requests in turn, and pauses and kills the processes.
A lock on Redis takes about half a minute.

With --service, it checks your own service for these promises instead:
` + strings.Join(servicecheck.Promises(), ", ") + `.

It records the requests that each operation sends to Redis, MySQL and
PostgreSQL, and holds each of them back in turn while another operation runs.`,
		Example: `  lockbench check --strategy lua,setnx
  lockbench check --exec 'mine=python3 adapter.py' --require safe --out check.html
  lockbench check --strategy setnx --experiment stale-release/same-process
  lockbench check --setup './migrate {postgres}' --service './shop {port} {postgres}' \
    --url 'http://127.0.0.1:{port}' --flow flow.yaml`,
	})
	cmd.AddCommand(newServeCommand(known))
	return cmd
}

func (f *commandFlags) readCheck() {

	f.saved.Procs, f.saved.Items, f.saved.Repeat = 2, 1, 1

	parse(f, "require", gate.Parse)
	f.refuse(isBound(f.text("require")),
		"--require: check measures no figures; require a verdict, as in --require safe")
	f.readOutput()
	if f.given(serviceFlags...) {
		f.readCheckOfService()
	} else {
		f.readCheckOfLocks()
	}

}

// promises are those of the check's subject that --promise chooses, in their usual order.
func (f *commandFlags) promises() []string {
	names := promise.Names()
	if f.given(serviceFlags...) {
		names = servicecheck.Promises()
	}
	chosen := f.names("promise", names)
	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.Contains(chosen, name) && !slices.Contains(chosen, all)
	})
}

// readCheckOfLocks leaves out the strategies that have no lock, and refuses one that was named.
func (f *commandFlags) readCheckOfLocks() {
	f.readStrategies()
	f.Strategies = slices.DeleteFunc(f.Strategies, func(e catalog.Entry) bool {
		f.refuse(f.StrategiesNamed && !e.HasLocker(),
			"--strategy: %s has no lock of its own to check; see lockbench faults for what breaks it", e.Name)
		return !e.HasLocker()
	})
	for _, s := range f.typed() {
		f.refuse(unusedByCheck(s.Key, setting.Locks), "--%s is for the check of a service, "+
			"and has no effect on that of a lock: leave it out, or give --service and --url", s.Key)
	}
	f.readSettings()
	if !f.given("seed") && f.Duration == 0 {
		f.Seed = 1
	}
	experiment := parse(f, "experiment", func(name string) (string, error) { return name, check.ValidateName(name) })
	f.refuse(f.given("experiment") && f.Duration > 0,
		"--duration: it lengthens the search, and --experiment replaces the search: leave one out")
	f.saved.Again = fmt.Sprint(f.again(), " --seed ", f.Seed)
	f.saved.Seed = f.Seed
	f.saved.DurationMs = results.Ms(f.Duration)
	binary, err := os.Executable()
	f.fail(couldNotRun(err))
	config := check.Config{
		Locks: f.Strategies, Promises: f.promises(), Experiment: experiment, Duration: f.Duration, Seed: f.Seed,
		Again: checkAgain, Serve: []string{binary, results.CommandCheck, "serve", "--"},
	}
	f.start = func() measurer { return check.New(config) }
}

// checkAgain leaves out an adapter's command, which may hold a password.
func checkAgain(lock catalog.Entry, experiment string) string {
	choice := "--strategy " + shellescape.Quote(lock.Name)
	if lock.Command != nil {
		name := strings.TrimSuffix(lock.Name+":"+string(lock.Needs), ":redis")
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

// serviceFlags make a service the subject of a check.
var serviceFlags = []string{"url", "service"}

func (f *commandFlags) readCheckOfService() {
	f.refuse(!f.given("service"),
		"check must stand between the service and its servers, so lockbench has to start the service: give --service")
	f.refuse(!f.given("url"),
		"--service needs --url, which says where a buyer buys, as in 'http://127.0.0.1:{port}/buy?user={buyer}'")
	f.readSettings()
	f.readServers()
	f.readShops()
	f.refuseUnused()
	if f.err != nil {
		return
	}
	if !f.given("stock") {
		f.Stock = 0
	}
	f.readStrategies()

	f.saved.Again = f.again() // with no seed, since a service is checked without chance
	f.saved.Instances = f.Shop.Copies
	config := servicecheck.Config{
		Servers:    f.Servers,
		Stock:      f.Stock,
		Wait:       f.Wait,
		Retry:      f.Retry,
		OneEach:    f.Shop.Limits() || f.Clicks > 1,
		Patience:   service.UsualPatience,
		Promises:   f.promises(),
		Serial:     strings.Contains(strings.ToLower(f.text("promise")), "serial"),
		Experiment: f.text("experiment"),
		Shop:       f.Shop,
	}
	f.check("experiment", config.Validate())
	for _, kind := range f.Shop.Servers() {
		f.refuse(f.Servers.Given[kind] != "" && !f.given("before"), "lockbench restores only servers that it started, "+
			"so leave out the address of %s, or give --before a command that resets the service", kind)
	}
	f.start = func() measurer {
		checks := &inTurn{}
		for _, shop := range f.Shops {
			again := strings.NewReplacer(
				" --experiment "+shellescape.Quote(config.Experiment), "",
				" --variant "+shellescape.Quote(f.text("variant")), " --variant "+shellescape.Quote(shop.Variant),
			).Replace(f.saved.Again)
			config.Shop = shop
			config.Again = func(experiment string) string { return again + " --experiment " + experiment }
			checks.all = append(checks.all, servicecheck.New(config))
		}
		return checks
	}
	f.loadBuyers() // how many of them it needs shows only later
}

// fitToSubject leaves out of a plan's check what the plan shares for the other kind of subject.
// Where the shared settings name both a service and locks, the experiment's own decide, or else
// the locks are checked.
func fitToSubject(settings, own flagSettings) flagSettings {
	subject := setting.Locks
	if own.has(serviceFlags...) || settings.has(serviceFlags...) && !settings.has("strategy", "exec") {
		subject = setting.Service
	}
	return settings.without(func(key string) bool { return !own.has(key) && unusedByCheck(key, subject) })
}

// unusedByCheck tells whether a setting means nothing to a check of that subject.
func unusedByCheck(flag string, subject setting.Use) bool {
	return setting.Named(flag).Use&setting.Check&subject == 0
}
