package cli

import (
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
)

// again is the command that repeats the run, without anything that may be secret.
func (f *saleFlags) again() string {
	words := []string{invocation(f.Command)}
	f.set.Visit(func(flag *pflag.Flag) {
		apart := slices.Contains([]string{"out", "format", "seed", kube.SecretFlags}, flag.Name)
		if !apart && syntaxOf(flag.Name) != setting.Address {
			words = append(words, shownFlag(flag, plan.Setting{Key: flag.Name, Values: valuesOf(flag)})...)
		}
	})
	for _, kind := range servers.Kinds {
		address := f.Servers.Given[kind]
		if strings.ContainsAny(address, "@=") {
			words = append(words, "--"+string(kind), `"$`+campaign.Variable(kind)+`"`)
		} else if address != "" {
			words = append(words, "--"+string(kind), shellescape.Quote(address))
		}
	}
	return strings.Join(append(words, "--seed", strconv.FormatInt(f.Seed, 10)), " ")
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
	default:
		return value
	}
}

// invocation is what one types to run a command, before its flags.
func invocation(command string) string {
	return strings.TrimSuffix("lockbench "+command, " "+results.CommandRun)
}
