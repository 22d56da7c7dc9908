package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
)

// ineffective has, by flag, a warning for each one that none of the chosen strategies uses. These
// are not refused, because one script often runs the same flags with one strategy after another.
func (f *saleFlags) ineffective(c campaign.Config) map[string]string {
	var names []string
	for _, entry := range c.Strategies {
		names = append(names, entry.Name)
	}
	warnings := map[string]string{}
	for _, s := range setting.All {
		if f.given(s.Flag) && !slices.ContainsFunc(c.Strategies, func(e catalog.Entry) bool { return f.affects(s, e, c) }) {
			warnings[s.Flag] = fmt.Sprintf("--%s has no effect on %s", s.Flag, display.List(names, 3))
			if slices.Contains(setting.Named("store").Type.Choices, s.Flag) && !runsService(c) {
				warnings[s.Flag] += "; to keep the stock there, add --store " + s.Flag
			}
		}
	}
	return warnings
}

func (f *saleFlags) affects(s *setting.Setting, e catalog.Entry, c campaign.Config) bool {
	switch s.Flag {
	case "ttl":
		return e.Holds || f.given("during")
	case "retry":
		return !e.Service || slices.ContainsFunc([]string{"again", "again-status", "flow", "retries"}, f.given)
	case "segments":
		return e.Splits()
	case "permits":
		return e.Permits != nil
	case "store", "pool":
		return !e.Service
	case "embedded":
		return usesServer(e, c, strategies.Redis) || usesServer(e, c, strategies.Redlock)
	}
	return s.Type.Syntax != setting.Address || usesServer(e, c, strategies.Server(s.Flag))
}

func usesServer(e catalog.Entry, c campaign.Config, kind strategies.Server) bool {
	if e.Service {
		return slices.Contains(c.Shop.Servers(), kind)
	}
	isSQL := kind == strategies.MySQL || kind == strategies.Postgres
	return e.Command != nil || kind == e.Needs || kind == c.Store || isSQL && e.NeedsSQL && c.Store == strategies.Redis // an adapter is told of every server
}

func warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", oneLine(warning))
	}
}
