package cli

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// foundByTarget are the flags that fix a number of processes or instances.
var foundByTarget = []string{"procs", "instances", "remote"}

func (f *commandFlags) openLoop() bool { return f.Rate > 0 || f.Search == campaign.SearchRate }

func (f *commandFlags) refuseContradictions() {
	steady := f.Duration > 0
	f.refuseOversized()
	f.refuseForStrikes()

	if f.Search != "" {
		f.refuse(f.Gate == nil && f.Target == 0, "capacity needs --require, such as --require 'p99<500ms', or --target")
		f.refuse(f.Target > 0 && !steady, "--target is a rate, and --search clients runs rushes: leave one out")
		for _, name := range foundByTarget {
			f.refuse(f.Target > 0 && f.given(name),
				"--target finds the number of instances itself, on this machine: leave out --%s", name)
		}
		f.refuse(!steady && f.given("duration", "warmup"),
			"--search clients runs rushes, which have no --duration or --warmup: leave those out")
		f.refuse(!steady && len(f.Sweep["clients"]) > 1,
			"--search clients finds the clients itself: give --clients one number to start from, or leave it out")
	}
	f.refuse(f.openLoop() && !steady, "--rate needs --duration: say how long buyers keep arriving")
	f.refuse(f.Warmup > 0 && !steady && f.hasDesign,
		"--warmup needs --duration: only a rush against a service has a warm-up")
	f.refuse(f.Ramp > 0 && steady,
		"--ramp is for a rush, in which each buyer comes once, and --duration is for a steady sale: leave one out")
	f.refuse(f.Clicks > 1 && steady,
		"--clicks is for a rush, in which each buyer comes once, and --duration is for a steady sale: leave one out")
	f.refuse(float64(f.Clicks) > f.Min("clients"),
		"--clicks %d is more than --clients, which counts every click: raise --clients", f.Clicks)
	f.refuse(f.Readers == 1,
		"--readers 100%% leaves nobody to buy, so the lock would guard nothing: give a lower share, such as 99%%")
	f.refuse(f.Skew > 0 && f.Max("items") == 1, "--skew needs several items: give --items")
	f.refuse(len(f.Faults) > 0 && f.Min("procs") == 1,
		"a fault needs a competing buyer in another process: raise --procs to 2 or more")
	f.refuse(f.Trace && (steady || f.Max("clients") > maxTracedClients),
		"--trace is for a small rush: use at most --clients %d, and no --duration", maxTracedClients)
	f.refuse(f.Gate != nil && f.Gate.Names("oversold") && f.Stock == 0 && !f.given("count-stock"),
		"--require names oversold, which cannot happen while the stock is endless: give --stock, or require "+
			"lost_updates=0")

}

func (f *commandFlags) refuseForStrikes() {
	length := f.Length()
	if !f.given("during") {
		for _, name := range []string{"no_sales", "recovered"} {
			f.refuse(f.Gate != nil && f.Gate.Names(name),
				"--require names %s, which is measured only after a failure during the sale: give --during", name)
		}
		return
	}
	random := f.During.Random != nil
	f.refuse(len(f.Faults) > 0,
		"--fault happens before the other buyers come, and --during in the middle of the sale, so they cannot be "+
			"combined: leave one out")
	f.refuse(length == 0, "--during needs a sale that takes time: give --duration, or --ramp")
	if f.hasService {
		f.refuse(random && !f.given("ttl"),
			"--during random chooses the length of each strike from the lease, and lockbench does not know your "+
				"service's lease: give it as --ttl")
		for _, strike := range f.During.Schedule {
			f.refuse(strike.Leases > 0 && strike.Length == 0,
				"--during: %s needs a length, since the service's lease is unknown: write %[1]s+3s", strike)
		}
	}
	f.check("during", f.During.Schedule.Fit(length, f.TTL))
	f.refuse(random && length < fault.LeasesToDrawIn*f.TTL,
		"--during random needs a sale of at least %d leases, so that a pause can be longer than a lease: lower "+
			"--ttl, or make the sale longer", fault.LeasesToDrawIn)
}

// refuseOversized applies the limits that bind several lists together.
func (f *commandFlags) refuseOversized() {

	clients := f.Max("clients")
	threads := f.Max("threads")
	f.refuse(clients > setting.MaxClients && threads == 0,
		"--clients above %d needs --threads too, as in --threads 200, because each buyer that is being served takes "+
			"memory", setting.MaxClients)
	f.refuse(min(clients, threads*f.Max("procs")) > setting.MaxClients,
		"--threads times --procs puts more than %d buyers to work at once: lower one", setting.MaxClients)
	f.refuse(f.Max("items")*f.Max("segments") > setting.MaxItems,
		"--items times --segments is over the limit of %d locks: lower one", setting.MaxItems)
	f.refuse(f.countResults() > maxResults,
		"these lists make more results than the limit, which is %d: shorten them", maxResults)
}

// readArrivals settles how the buyers come, and refuses what contradicts it.
func (f *commandFlags) readArrivals() {
	surges := f.During.Has((*fault.Kind).IsSurge)
	f.EvenArrivals = f.Arrivals == "even"
	f.Spike = f.Arrivals == "spike"
	if !surges {
		f.Surge = 0
	}
	f.refuse(f.Spike && f.Ramp == 0,
		"--arrivals spike needs --ramp: say how long the buyers of the rush keep arriving. For more buyers during a "+
			"steady sale, use --during surge@AT+LENGTH")
	f.refuse(f.given("arrivals") && !f.openLoop() && !f.Spike && (!f.EvenArrivals || f.Ramp == 0),
		"--arrivals %s needs --rate: only an open loop has such arrivals", f.Arrivals)
	f.refuse(f.given("surge") && !surges,
		"--surge says how large a surge is: say when it comes too, as in --during surge@3s+2s")
	f.refuse(surges && !f.openLoop(),
		"a surge multiplies the arrivals of an open loop: give --rate and --duration. For a rush, use --ramp with "+
			"--arrivals spike")
	f.refuse(surges && f.Max("rate")*f.Surge > setting.MaxRate,
		"the surge would bring more than %d buyers a second, which is the limit: lower --rate or --surge",
		setting.MaxRate)
	f.refuse(f.Impatient() && len(f.Faults) > 0,
		"--fault plays a fixed scene, whose buyers neither stop waiting nor retry: use --during with --patience and "+
			"--retries")
}

func (f *commandFlags) countResults() int {
	return len(f.Strategies) * max(1, len(f.Faults)) * f.Combinations(maxResults)
}

// ineffective is the warning for a given flag that none of a sale's strategies uses, and otherwise empty. Such a
// flag is not refused, because one script often runs the same flags with one strategy after another.
func (f *commandFlags) ineffective(flag string) string {
	affected := func(e catalog.Entry) bool { return f.affects(flag, e) }
	if f.Command == results.CommandCheck || !f.given(flag) || slices.ContainsFunc(f.Strategies, affected) {
		return ""
	}
	warning := fmt.Sprintf("--%s has no effect on %s", flag, display.List(f.saved.Strategies, 3))
	if slices.Contains(setting.Named("store").Type.Choices, flag) && !f.hasService {
		warning += "; to keep the stock there, add --store " + flag
	}
	return warning
}

func (f *commandFlags) warnOfIneffective() {
	for _, s := range f.typed() {
		warn(f.ineffective(s.Key))
	}
}

func (f *commandFlags) affects(flag string, e catalog.Entry) bool {
	switch flag {
	case "ttl":
		return e.Holds || f.given("during")
	case "retry":
		return !e.Service || f.given("again", "again-status", "flow", "retries")
	case "segments":
		return e.Splits()
	case "permits":
		return e.Permits != nil
	case "store", "pool":
		return !e.Service
	case "embedded":
		return f.usesServer(e, strategies.Redis) || f.usesServer(e, strategies.Redlock)
	}
	return syntaxOf(flag) != setting.Address || f.usesServer(e, strategies.Server(flag))
}

func (f *commandFlags) usesServer(e catalog.Entry, kind strategies.Server) bool {
	if e.Service {
		return slices.Contains(f.Shop.Servers(), kind)
	}
	// An adapter is told of every server.
	return e.Command != nil || kind == e.Needs || kind == f.Store ||
		servers.IsSQL(kind) && e.NeedsSQL && f.Store == strategies.Redis
}

func warn(warning string) {
	if warning != "" {
		tell("warning: %s", warning)
	}
}
