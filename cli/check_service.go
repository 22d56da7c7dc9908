package cli

import (
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/run/servicecheck"
)

// checkOfService completes the job of a check whose subject is a service.
func (f *saleFlags) checkOfService(j *job) {
	f.refuse(
		!f.given("service"),
		"check must stand between the service and its servers, so lockbench has to start the service: give --service",
	)
	f.refuse(
		!f.given("url"),
		"--service needs --url, which says where a buyer buys, as in 'http://127.0.0.1:{port}/buy?user={buyer}'",
	)
	f.readSettings()
	f.refuseUnused()
	if f.err != nil {
		return
	}
	if !f.given("stock") {
		f.Stock = 0
	}
	// A service is checked without chance, so there is no seed to repeat.
	j.Again = strings.TrimSuffix(f.again(), " --seed 0")
	j.Strategies = f.ownStrategies()
	j.Instances = f.Shop.Copies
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
	j.start = func() measurer {
		checks := &inTurn{}
		for _, shop := range f.Shops {
			again := strings.NewReplacer(
				" --experiment "+shellescape.Quote(config.Experiment), "",
				" --variant "+shellescape.Quote(f.text("variant")), " --variant "+shellescape.Quote(shop.Variant),
			).Replace(j.Again)
			config.Shop = shop
			config.Again = func(experiment string) string { return again + " --experiment " + experiment }
			checks.all = append(checks.all, servicecheck.New(config))
		}
		return checks
	}
	// How many people it needs shows only later.
	f.Clicks = 1
	f.Sweep = nil
	f.loadBuyers()
}

// checksService tells the subject of a check from its flags.
func checksService(given func(flag string) bool) bool {
	return slices.ContainsFunc([]string{"url", "service"}, given)
}

// fitToSubject leaves out of a plan's check what the plan shares for the other kind of subject.
// Where the shared settings name both a service and locks, the experiment's own decide, or else
// the locks are checked.
func fitToSubject(settings, own []plan.Setting) []plan.Setting {
	has := func(settings flagSettings) func(string) bool {
		return func(key string) bool { return len(settings.find(key).Values) > 0 }
	}
	ofService := checksService(has(own)) ||
		checksService(has(settings)) && !has(settings)("strategy") && !has(settings)("exec")
	return slices.DeleteFunc(
		settings,
		func(s plan.Setting) bool { return !has(own)(s.Key) && unusedByCheck(s.Key, ofService) },
	)
}

// unusedByCheck tells whether a setting means nothing to a check of that subject.
func unusedByCheck(flag string, ofService bool) bool {
	subject := setting.Locks
	if ofService {
		subject = setting.Service
	}
	return setting.Named(flag).Use&setting.Check&subject == 0
}
