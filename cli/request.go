package cli

import (
	"cmp"
	"crypto/x509"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/remote"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
	"github.com/lockbench/lockbench/strategies"
)

// The limits of a run, beside those of each setting.
const (
	maxResults = 10_000

	tracedClients    = 4
	maxTracedClients = 50
)

// A request is a command line that has been read and checked.
type request struct {
	config   campaign.Config
	settings results.Settings
	format   report.Format
	files    []outFile
	// meeting is where settings.Remote workers join.
	meeting     remote.Options
	ineffective map[string]string
}

func (f *saleFlags) request(known catalog.Catalog) (request, error) {
	c := f.config()
	c.During, c.Gate = parse(f, "during", fault.ParseDuring), parse(f, "require", gate.Parse)
	f.readServers(&c.Servers)
	f.readShops(&c)
	c.Strategies, c.StrategiesNamed = f.strategies(known, c.Shops)
	c.Faults, c.FaultsNamed = f.faults()
	f.refuseUnused(c.Strategies)
	joining, meeting := f.remoteWorkers(&c)
	r := request{format: parse(f, "format", report.ParseFormat), meeting: meeting}
	if f.err != nil {
		return r, f.err
	}
	f.fitDefaults(&c)
	f.readArrivals(&c)
	f.refuseContradictions(c)
	if f.err != nil {
		return r, f.err
	}
	f.outnumberTheStock(c)
	var err error
	r.config, r.settings, r.ineffective = c, f.settings(c), f.ineffective(c)
	r.settings.Remote = joining
	r.files, err = outFiles(f.each("out"))
	return r, err
}

func (f *saleFlags) arrivals() string {
	return parse(f, "arrivals", setting.OneOf("kind of arrivals", setting.Named("arrivals").Type.Choices...))
}

// fitDefaults settles the defaults that depend on other flags.
func (f *saleFlags) fitDefaults(c *campaign.Config) {
	c.Sale.TTL, c.Sale.Precheck = c.Sale.TTL.Truncate(time.Millisecond), strings.TrimSuffix(c.Sale.Precheck, "off")
	if !f.given("seed") {
		c.Sale.Seed = rand.Int64N(math.MaxInt32)
	}
	if c.Search == campaign.SearchClients {
		c.Sale.Duration, c.Sale.Warmup = 0, 0
	}
	if !f.given("stock") && c.Sale.Duration > 0 {
		c.Sale.Stock = 0
	}
	if runsService(*c) {
		f.fitDefaultsForService(c)
	}
	if length := cmp.Or(c.Sale.Duration, c.Sale.Ramp); c.During.Random != nil && !f.given("ttl") && length > time.Second/10 {
		c.Sale.TTL = min(c.Sale.TTL, (length / (fault.LeasesToDrawIn + 1)).Truncate(time.Millisecond))
	}
	if c.Trace && !f.given("clients") {
		c.Sweep["clients"] = []any{max(tracedClients, c.Sale.Clicks)}
		if f.given("flow") {
			c.Sweep["clients"] = []any{c.Sale.Clicks} // one person
		}
	}
}

// outnumberTheStock makes the default clients of a service's rush count people, where counting
// clicks would leave nobody to compete for the last unit. It needs the rows of --buyers.
func (f *saleFlags) outnumberTheStock(c campaign.Config) {
	if !runsService(c) || f.given("clients") || c.Trace || c.Search != "" || c.Sale.Clicks < 2 {
		return
	}
	clients, units := int(c.Sweep.Max("clients")), int(c.Sale.Stock)*int(c.Sweep.Max("items"))
	if people := c.Shop.AtMostPeople(clients); clients <= units*c.Sale.Clicks && people > units {
		c.Sweep["clients"] = []any{people * c.Sale.Clicks}
	}
}

func runsService(c campaign.Config) bool {
	return slices.ContainsFunc(c.Strategies, func(e catalog.Entry) bool { return e.Service })
}

func (f *saleFlags) refuseContradictions(c campaign.Config) {
	steady, openLoop := c.Sale.Duration > 0, c.Sale.Rate > 0 || c.Search == campaign.SearchRate
	f.refuseOversized(c)
	f.refuseForStrikes(c)

	if c.Search != "" {
		f.refuse(c.Gate == nil && c.Target == 0, "capacity needs --require, such as --require 'p99<500ms', or --target")
		f.refuseForTarget(c)
		f.refuse(!steady && (f.given("duration") || f.given("warmup")), "--search clients runs rushes, which have no --duration or --warmup: leave those out")
		f.refuse(!steady && len(c.Sweep["clients"]) > 1, "--search clients finds the clients itself: give --clients one number to start from, or leave it out")
	}
	f.refuse(openLoop && !steady, "--rate needs --duration: say how long buyers keep arriving")
	f.refuse(c.Sale.Warmup > 0 && !steady && !onlyService(c), "--warmup needs --duration: only a rush against a service has a warm-up")
	f.refuse(c.Sale.Ramp > 0 && steady, "--ramp is for a rush, in which each buyer comes once, and --duration is for a steady sale: leave one out")
	f.refuse(c.Sale.Clicks > 1 && steady, "--clicks is for a rush, in which each buyer comes once, and --duration is for a steady sale: leave one out")
	f.refuse(float64(c.Sale.Clicks) > c.Sweep.Min("clients"), "--clicks %d is more than --clients, which counts every click: raise --clients", c.Sale.Clicks)
	f.refuse(c.Sale.Readers == 1, "--readers 100%% leaves nobody to buy, so the lock would guard nothing: give a lower share, such as 99%%")
	f.refuse(c.Sale.Skew > 0 && c.Sweep.Max("items") == 1, "--skew needs several items: give --items")
	f.refuse(len(c.Faults) > 0 && c.Sweep.Min("procs") == 1, "a fault needs a competing buyer in another process: raise --procs to 2 or more")
	f.refuse(c.Trace && (steady || c.Sweep.Max("clients") > maxTracedClients),
		"--trace is for a small rush: use at most --clients %d, and no --duration", maxTracedClients)
	f.refuse(c.Gate != nil && c.Gate.Names("oversold") && c.Sale.Stock == 0 && !f.given("count-stock"),
		"--require names oversold, which cannot happen while the stock is endless: give --stock, or require lost_updates=0")
	f.refuseForService(c)
}

func (f *saleFlags) refuseForStrikes(c campaign.Config) {
	length := cmp.Or(c.Sale.Duration, c.Sale.Ramp)
	if !f.given("during") {
		for _, name := range []string{"no_sales", "recovered"} {
			f.refuse(c.Gate != nil && c.Gate.Names(name), "--require names %s, which is measured only after a failure during the sale: give --during", name)
		}
		return
	}
	f.refuse(len(c.Faults) > 0, "--fault happens before the other buyers come, and --during in the middle of the sale, so they cannot be combined: leave one out")
	f.refuse(length == 0, "--during needs a sale that takes time: give --duration, or --ramp")
	if runsService(c) {
		f.refuse(c.During.Random != nil && !f.given("ttl"), "--during random chooses the length of each strike from the lease, and lockbench does not know your service's lease: give it as --ttl")
		for _, strike := range c.During.Schedule {
			f.refuse(strike.Kind.Leases > 0 && strike.Length == 0, "--during: %s needs a length, since the service's lease is unknown: write %[1]s+3s", strike)
		}
	}
	f.check("during", c.During.Schedule.Fit(length, c.Sale.TTL))
	f.refuse(c.During.Random != nil && length < fault.LeasesToDrawIn*c.Sale.TTL,
		"--during random needs a sale of at least %d leases, so that a pause can be longer than a lease: lower --ttl, or make the sale longer", fault.LeasesToDrawIn)
}

func (f *saleFlags) strategies(known catalog.Catalog, shops []*service.Shop) (chosen []catalog.Entry, named bool) {
	own := f.ownStrategies(&known, shops)
	names := parse(f, "strategy", setting.ListOf(setting.OneOf("strategy", append(known.Names(), all)...)))
	switch {
	case slices.Contains(names, all):
		return known.Entries, false
	case names == nil && own == nil:
		return slices.DeleteFunc(slices.Clone(known.Entries), func(e catalog.Entry) bool { return !e.Default }), false
	case names == nil:
		names = own
	}
	if f.given("variant") && !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(own, name) }) {
		names = append(names, own...)
	}
	for _, name := range names {
		entry, _ := known.Find(name)
		chosen = append(chosen, entry)
	}
	return chosen, true
}

func faultNames() (names []string) {
	for _, f := range fault.All() {
		names = append(names, f.Name)
	}
	return names
}

func (f *saleFlags) faults() (chosen []*fault.Fault, named bool) {
	names := parse(f, "fault", setting.ListOf(setting.OneOf("fault", append(faultNames(), all, "none")...)))
	if slices.Contains(names, all) {
		return fault.All(), false
	}
	for _, name := range names {
		if i := slices.Index(faultNames(), name); i >= 0 {
			chosen = append(chosen, fault.All()[i])
		}
	}
	f.refuse(f.command == results.CommandFaults && chosen == nil, "faults needs a fault: name one with --fault, or leave that out for all")
	return chosen, true
}

func (f *saleFlags) readServers(options *servers.Options) {
	options.Given, options.TLSCA = map[strategies.Server]string{}, parse(f, "tls-ca", readCA)
	for _, kind := range servers.Kinds {
		name, address := string(kind), strings.TrimSpace(f.text(string(kind)))
		replaced := options.Embedded && (kind == strategies.Redis || kind == strategies.Redlock)
		f.refuse(replaced && f.given(name), "--embedded and --%s both say which Redis to use: leave one out", name)
		f.refuse(f.given(name) && address == "", "--%s is empty: give an address, or leave it out to use a private server", name)
		if !f.given(name) && !replaced {
			name, address = name+" (from "+campaign.Variable(kind)+")", strings.TrimSpace(os.Getenv(campaign.Variable(kind)))
		}
		if address != "" {
			options.Given[kind] = address
			f.check(name, servers.CheckAddress(kind, address))
		}
	}
}

func readCA(path string) ([]byte, error) {
	pem, err := readText(path)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(pem) {
		err = errors.New(path + " holds no PEM certificate; give the authority's certificate, which starts with BEGIN CERTIFICATE")
	}
	return pem, err
}
