package cli

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/klauspost/cpuid/v2"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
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
		Precheck: sale.Precheck, AddRTTMs: results.Ms(c.AddRTT), Store: string(c.Store),
		Repeat: c.Repeat, Seed: sale.Seed, Trace: c.Trace, Require: f.text("require"), Search: c.Search, Again: f.again(c),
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

// again is the command that repeats the run, without anything that may be secret.
func (f *saleFlags) again(c campaign.Config) string {
	words := []string{"lockbench"}
	if f.command != results.CommandRun {
		words = append(words, f.command)
	}
	var shop httpshop.Config
	if c.Shop != nil {
		shop = c.Shop.Redacted()
	}
	f.set.Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" && f.on(flag.Name) {
			words = append(words, "--"+flag.Name)
		}
		for _, value := range f.publicValues(flag, shop) {
			words = append(words, "--"+flag.Name, shellescape.Quote(value))
		}
	})
	for _, kind := range servers.Kinds {
		if address := c.Servers.Given[kind]; strings.ContainsAny(address, "@=") {
			words = append(words, "--"+string(kind), `"$`+campaign.Variable(kind)+`"`)
		} else if address != "" {
			words = append(words, "--"+string(kind), shellescape.Quote(address))
		}
	}
	return strings.Join(append(words, "--seed", strconv.FormatInt(c.Sale.Seed, 10)), " ")
}

func (f *saleFlags) publicValues(flag *pflag.Flag, shop httpshop.Config) (values []string) {
	if flag.Value.Type() == "bool" || slices.Contains(servers.Kinds, strategies.Server(flag.Name)) {
		return nil
	}
	switch flag.Name {
	case "out", "format", "seed", kube.SecretFlags:
		return nil
	case "url":
		return shop.URLs
	case "header":
		return shop.Headers
	case "body":
		return []string{shop.Body}
	case "before", "count-orders", "count-stock":
		return []string{"COMMAND"}
	case "exec":
		for _, definition := range f.each("exec") {
			name, _, _ := strings.Cut(definition, "=")
			values = append(values, name+"=COMMAND")
		}
		return values
	}
	return []string{flag.Value.String()}
}

func thisHost() results.Host {
	name, _ := os.Hostname()
	return results.Host{
		Name: name, OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, CPUs: runtime.NumCPU(),
		Go: runtime.Version(), Lockbench: version(),
	}
}
