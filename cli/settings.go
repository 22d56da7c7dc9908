package cli

import (
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/results"
)

// settings is what a saved run says of its command line.
func (f *saleFlags) settings(c campaign.Config) results.Settings {
	s := results.Settings{
		Faults: []string{}, Arrivals: f.arrivals(), RetryMinMs: results.Ms(c.Sale.Retry.Min), RetryMaxMs: results.Ms(c.Sale.Retry.Max),
		During: c.During.String(), Require: f.text("require"), Again: f.again(c),
	}
	for _, described := range setting.All {
		if described.Label != "" {
			setting.Save(&s, described.SettingsField(), c.Sweep[described.Flag]...)
		} else if value := described.Stored(&c); value != nil {
			setting.Save(&s, described.SettingsField(), value)
		}
	}
	if !f.given("service") {
		s.Instances = 0
	}
	for server, roundTrip := range c.Distances {
		if s.AddRTTByServerMs == nil {
			s.AddRTTByServerMs = map[string]float64{}
		}
		s.AddRTTByServerMs[string(server)] = results.Ms(roundTrip)
	}
	if len(c.Faults) == 0 && c.Search != campaign.SearchClients {
		s.Procs = min(s.Procs, slices.Max(s.Clients))
	}
	if c.Target > 0 {
		s.Procs, s.Instances = 0, 0
	}
	for _, entry := range c.Strategies {
		s.Strategies = append(s.Strategies, entry.Name)
	}
	for _, fault := range c.Faults {
		s.Faults = append(s.Faults, fault.Name)
	}
	return s
}

func thisHost() results.Host {
	name, _ := os.Hostname()
	return results.Host{
		Name: name, OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, CPUs: runtime.NumCPU(),
		Go: runtime.Version(), Lockbench: version(),
	}
}
