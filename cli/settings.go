package cli

import (
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
)

// settings is what a saved run says of its command line.
func (f *saleFlags) settings() results.Settings {
	s := results.Settings{
		Strategies: f.strategyNames(), Faults: namesOf(f.Faults), Remote: f.joining,
		RetryMinMs: results.Ms(f.Retry.Min), RetryMaxMs: results.Ms(f.Retry.Max),
		During: f.During.String(), Require: f.text("require"), Again: f.again(),
	}
	for _, described := range setting.All {
		if described.Label != "" {
			setting.Save(&s, described.SettingsField(), f.Sweep[described.Flag]...)
		} else if value := described.Stored(&f.Config); value != nil {
			setting.Save(&s, described.SettingsField(), value)
		}
	}
	if !f.given("service") {
		s.Instances = 0
	}
	if f.Distances != nil {
		s.AddRTTByServerMs = map[string]float64{}
	}
	for server, roundTrip := range f.Distances {
		s.AddRTTByServerMs[string(server)] = results.Ms(roundTrip)
	}
	if len(f.Faults) == 0 && f.Search != campaign.SearchClients {
		s.Procs = min(s.Procs, slices.Max(s.Clients))
	}
	if f.Target > 0 {
		s.Procs, s.Instances = 0, 0
	}
	return s
}

func (f *saleFlags) strategyNames() []string { return catalog.Catalog{Entries: f.Strategies}.Names() }

func thisHost() results.Host {
	name, _ := os.Hostname()
	return results.Host{
		Name: name, OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, CPUs: runtime.NumCPU(),
		Go: runtime.Version(), Lockbench: version(),
	}
}
