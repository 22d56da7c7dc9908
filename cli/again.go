package cli

import (
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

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
