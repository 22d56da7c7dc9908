package cli

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// The limits of a run, beside those of each setting.
const (
	maxResults = 10_000

	tracedClients    = 4
	maxTracedClients = 50
)

func (f *commandFlags) readSale() {
	f.readSettings()
	f.readServers()
	f.readShops()
	f.During = parse(f, "during", fault.ParseDuring)
	f.Gate = parse(f, "require", gate.Parse)
	f.readStrategies()
	f.readFaults()
	f.refuseUnused()
	f.readRemoteWorkers()
	if f.err != nil {
		return
	}
	f.fitDefaults()
	f.readArrivals()
	f.refuseContradictions()
	if f.hasService {
		f.refuseForService()
		f.outnumberTheStock()
	}
	f.readOutput()
	f.noteSettings()
	f.start = func() measurer { return campaign.New(f.Config) }
}

// fitDefaults settles the defaults that depend on other flags.
func (f *commandFlags) fitDefaults() {
	f.Precheck = strings.TrimSuffix(f.Precheck, "off")

	if f.Search == campaign.SearchClients {
		f.Duration, f.Warmup = 0, 0
	}
	// A steady sale's stock is endless, and a service's unknown unless lockbench sets it.
	if !f.given("stock") && (f.Duration > 0 || f.hasService && !f.Shop.SetsStock()) {
		f.Stock = 0
	}
	if !f.hasDesign && f.openLoop() && !f.given("clients") {
		f.Sweep["clients"] = []any{coordinator.MostOpenRequests(int(f.Min("procs")), f.Shop.Instances())}
	}
	length := f.Length()
	if f.During.Random != nil && !f.given("ttl") && length > time.Second/10 {
		f.TTL = min(f.TTL, length/(fault.LeasesToDrawIn+1))
	}
	f.TTL = f.TTL.Truncate(time.Millisecond)
	if f.Trace && !f.given("clients") {
		clients := max(tracedClients, f.Clicks)
		if f.given("flow") {
			clients = f.Clicks // one person
		}
		f.Sweep["clients"] = []any{clients}
	}
}

// outnumberTheStock makes the default clients of a service's rush count people, where counting
// clicks would leave nobody to compete for the last unit. It needs the rows of --buyers.
func (f *commandFlags) outnumberTheStock() {
	if f.err != nil || f.given("clients") || f.Trace || f.Search != "" || f.Clicks < 2 {
		return
	}
	clients := int(f.Max("clients"))
	units := int(f.Stock) * int(f.Max("items"))
	people := f.Shop.AtMostPeople(clients)
	if clients <= units*f.Clicks && people > units {
		f.Sweep["clients"] = []any{people * f.Clicks}
	}
}

func (f *commandFlags) readStrategies() {
	own := f.ownStrategies()
	names := f.names("strategy", f.known.Names())
	namesOwn := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(own, name) })
	if names == nil || f.given("variant") && !namesOwn {
		names = append(names, own...)
	}
	f.StrategiesNamed = names != nil && !slices.Contains(names, all)
	usual := names == nil
	if !f.StrategiesNamed {
		names = f.known.Names()
	}
	for _, name := range names {
		entry, _ := f.known.Find(name)
		if entry.Default || !usual {
			f.Strategies = append(f.Strategies, entry)
			f.hasService = f.hasService || entry.Service
			f.hasDesign = f.hasDesign || !entry.Service
		}
	}
}

// names reads a flag's list of some of the choices, or all.
func (f *commandFlags) names(flag string, choices []string) []string {
	return parse(f, flag, setting.ListOf(setting.OneOf(flag, append(slices.Clip(choices), all)...)))
}

func faultNames() (names []string) {
	for _, f := range fault.All() {
		names = append(names, f.Name)
	}
	return names
}

func (f *commandFlags) readFaults() {
	names := f.names("fault", append(faultNames(), "none"))
	if slices.Contains(names, all) {
		names = faultNames()
	}
	for _, name := range names {
		if i := slices.Index(faultNames(), name); i >= 0 {
			f.Faults = append(f.Faults, fault.All()[i])
			f.saved.Faults = append(f.saved.Faults, name)
		}
	}
	f.refuse(f.Command == results.CommandFaults && f.Faults == nil,
		"faults needs a fault: name one with --fault, or leave that out for all")
}

func (f *commandFlags) readServers() {
	f.Servers.Given = map[strategies.Server]string{}
	f.Servers.TLSCA = parse(f, "tls-ca", readCA)
	for _, kind := range servers.Kinds {
		name := string(kind)
		address := strings.TrimSpace(f.text(name))
		replaced := f.Servers.Embedded && servers.IsRedis(kind)
		f.refuse(replaced && f.given(name), "--embedded and --%s both say which Redis to use: leave one out", name)
		f.refuse(f.given(name) && address == "",
			"--%s is empty: give an address, or leave it out to use a private server", name)
		if !f.given(name) && !replaced {
			name += " (from " + campaign.Variable(kind) + ")"
			address = strings.TrimSpace(os.Getenv(campaign.Variable(kind)))
		}
		if address != "" {
			f.Servers.Given[kind] = address
			f.check(name, servers.CheckAddress(kind, address))
		}
	}
}

func readCA(path string) ([]byte, error) {
	pem, err := readText(path)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(pem) {
		err = fmt.Errorf(
			"%s holds no PEM certificate; give the authority's certificate, which starts with BEGIN CERTIFICATE", path)
	}
	return pem, err
}

// takeDistances reads the values of --add-rtt that name a server, and returns the bare ones.
func (f *commandFlags) takeDistances() string {
	f.Distances = map[strategies.Server]time.Duration{}
	var kinds, bare []string
	for _, kind := range servers.Kinds {
		kinds = append(kinds, string(kind))
	}
	for _, value := range setting.Items(f.text("add-rtt")) {
		name, text, named := strings.Cut(value, "=")
		if !named {
			bare = append(bare, value)
			continue
		}
		name, err := setting.OneOf("server", kinds...)(strings.TrimSpace(name))
		roundTrip, badTime := setting.Duration(0)(strings.TrimSpace(text))
		f.check("add-rtt", cmp.Or(err, badTime))
		earlier, doubled := f.Distances[strategies.Server(name)]
		f.refuse(doubled && earlier != roundTrip,
			"--add-rtt gives %s two different times; a list can sweep only times that name no server, as in "+
				"--add-rtt 0,1ms,2ms", name)

		f.Distances[strategies.Server(name)] = roundTrip
	}
	if len(f.Distances) > 0 && bare == nil {
		return "0"
	}
	return strings.Join(bare, ",")
}
