package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/internal/worker/kube"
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

// again is the command that repeats the run, without its seed, and without anything that may be secret.
func (f *commandFlags) again() string {
	line := invocation(f.Command) + f.typed().without(func(key string) bool {
		return isOutputFlag(key) || key == "seed" || key == kube.SecretFlags || syntaxOf(key) == setting.Address
	}).words()
	for _, kind := range servers.Kinds {
		address := f.Servers.Given[kind]
		if strings.ContainsAny(address, "@=") {
			line += fmt.Sprintf(` --%s "$%s"`, kind, campaign.Variable(kind))
		} else if address != "" {
			line += fmt.Sprintf(" --%s %s", kind, shellescape.Quote(address))
		}
	}
	return line
}

// words writes settings as flags, each after a space. It shows what a plan says, and so no variable's value, but
// for passwords. What was typed may come from a shell's variable, and is shown as in a saved run.
func (all flagSettings) words() (line string) {
	for _, s := range all {
		for _, value := range occurrences(s) {
			var passwords secret.Set
			passwords.Passwords(value)
			value = passwords.Text(value)
			line += " --" + s.Key
			switch {
			case setting.Named(s.Key).Type.Form == setting.Switch:
				line += strings.TrimSuffix("="+plan.ShellWord(truth(value)), "=true")
			case s.Line == 0:
				line += " " + shellescape.Quote(publicValue(s.Key, value))
			default:
				line += " " + plan.ShellWord(value)
			}
		}
	}
	return line
}

func publicValue(flag, value string) string {
	switch syntaxOf(flag) {
	case setting.URL:
		return secret.ShownURL(value)
	case setting.Header:
		return secret.ShownHeader(value)
	case setting.Body:
		return secret.Mask
	case setting.NamedCommand:
		nameAndServer, _, _ := strings.Cut(value, "=")
		return nameAndServer + "=COMMAND"
	case setting.Command:
		return "COMMAND"
	}
	return value
}

// invocation is what one types to run a command, before its flags.
func invocation(command string) string {
	return strings.TrimSuffix("lockbench "+command, " "+results.CommandRun)
}
