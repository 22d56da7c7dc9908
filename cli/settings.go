package cli

import (
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/results"
)

// settings is what a saved run says of its command line.
func (f *saleFlags) settings(c campaign.Config) results.Settings {
	sale := c.Sale
	s := results.Settings{
		Faults: []string{}, Clients: c.Clients, Rates: append([]float64{}, c.Rates...), Arrivals: "poisson",
		Procs: sale.Procs, Stock: sale.Stock, Items: sale.Items, Skew: sale.Skew, Clicks: sale.Clicks,
		TTLMs: results.Ms(sale.TTL), WaitMs: results.Ms(sale.Wait), RetryMinMs: results.Ms(sale.Retry.Min), RetryMaxMs: results.Ms(sale.Retry.Max),
		Pool: sale.Pool, Pipeline: sale.Pipeline,
		RampMs: results.Ms(sale.Ramp), DurationMs: results.Ms(sale.Duration), WarmupMs: results.Ms(sale.Warmup),
		Precheck: sale.Precheck, AddRTTMs: results.Ms(sale.AddRTT), During: c.During.String(), Store: string(c.Store),
		Repeat: c.Repeat, Seed: sale.Seed, Trace: c.Trace, Require: f.text("require"), Search: c.Search, Again: f.again(c),
	}
	if c.Shop != nil && c.Shop.Starts() {
		s.Instances = c.Shop.Instances()
	}
	for server, roundTrip := range c.Distances {
		if s.AddRTTByServerMs == nil {
			s.AddRTTByServerMs = map[string]float64{}
		}
		s.AddRTTByServerMs[string(server)] = results.Ms(roundTrip)
	}
	if sale.EvenArrivals {
		s.Arrivals = "even"
	}
	if len(c.Faults) == 0 && c.Search != campaign.SearchClients {
		s.Procs = min(s.Procs, slices.Max(c.Clients))
	}
	for _, entry := range c.Strategies {
		s.Strategies = append(s.Strategies, entry.Name)
	}
	for _, fault := range c.Faults {
		s.Faults = append(s.Faults, fault.Name)
	}
	for _, hold := range c.Holds {
		s.HoldMs = append(s.HoldMs, results.Ms(hold))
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
