package cli

import (
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/run/servicecheck"
)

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
