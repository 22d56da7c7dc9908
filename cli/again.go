package cli

import (
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
)

// again is the command that repeats the run, without anything that may be secret.
func (f *saleFlags) again() string {
	words := []string{"lockbench"}
	if f.Command != results.CommandRun {
		words = append(words, f.Command)
	}
	f.set.Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" && f.on(flag.Name) {
			words = append(words, "--"+flag.Name)
		}
		for _, value := range publicValues(flag) {
			words = append(words, "--"+flag.Name, shellescape.Quote(value))
		}
	})
	for _, kind := range servers.Kinds {
		if address := f.Servers.Given[kind]; strings.ContainsAny(address, "@=") {
			words = append(words, "--"+string(kind), `"$`+campaign.Variable(kind)+`"`)
		} else if address != "" {
			words = append(words, "--"+string(kind), shellescape.Quote(address))
		}
	}
	return strings.Join(append(words, "--seed", strconv.FormatInt(f.Sale.Seed, 10)), " ")
}

func publicValues(flag *pflag.Flag) (values []string) {
	if flag.Value.Type() == "bool" || syntaxOf(flag.Name) == setting.Address || slices.Contains([]string{"out", "format", "seed", kube.SecretFlags}, flag.Name) {
		return nil
	}
	for _, value := range valuesOf(flag) {
		values = append(values, publicValue(flag.Name, value))
	}
	return values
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
