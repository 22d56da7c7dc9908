package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/results"
)

// noteSettings fills in what a saved sale says of its command line.
func (f *commandFlags) noteSettings() {
	s := &f.saved
	for _, described := range setting.All {
		if described.Label != "" {
			setting.Save(s, described.SettingsField(), f.Sweep[described.Flag]...)
		} else if value := described.Stored(&f.Config); value != nil {
			setting.Save(s, described.SettingsField(), value)
		}
	}
	s.Remote = f.joining
	s.RetryMinMs = results.Ms(f.Retry.Min)
	s.RetryMaxMs = results.Ms(f.Retry.Max)
	s.During = f.During.String()
	s.Again = fmt.Sprint(f.again(), " --seed ", f.Seed)
	s.AddRTTByServerMs = map[string]float64{}
	for server, roundTrip := range f.Distances {
		s.AddRTTByServerMs[string(server)] = results.Ms(roundTrip)
	}
	if len(f.Faults) == 0 && f.Search != campaign.SearchClients {
		s.Procs = min(s.Procs, slices.Max(s.Clients))
	}
	if f.Target > 0 {
		s.Procs = 0
	}
	if f.Target > 0 || !f.given("service") {
		s.Instances = 0
	}
}

// blankSettings has empty lists, where the saved format allows no null.
func blankSettings() results.Settings {
	return results.Settings{Faults: []string{}, Clients: []int{}, HoldMs: []float64{}, Rates: []float64{}}
}

func thisHost() results.Host {
	name, _ := os.Hostname()
	return results.Host{
		Name: name, OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, CPUs: runtime.NumCPU(),
		Go: runtime.Version(), Lockbench: version,
	}
}

// versions gives a tag, or a name that ends in the commit, which is the same for an archive's binary and for
// go install. The full one also names the commit behind a tag, where the build recorded it.
func versions() (module, full string) {
	info, _ := debug.ReadBuildInfo()
	info = cmp.Or(info, new(debug.BuildInfo))
	module = cmp.Or(info.Main.Version, "(devel)")
	for _, s := range info.Settings {
		commit := fmt.Sprintf("%.12s", s.Value)
		if s.Key == "vcs.revision" && !strings.Contains(module, commit) {
			return module, module + " (commit " + commit + ")"
		}
	}
	return module, module
}

// version also names the commit behind a tag, where the build recorded it.
var moduleVersion, version = versions()
