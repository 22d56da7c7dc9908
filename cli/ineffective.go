package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
)

// ineffective has, by flag, a warning for each one that none of the chosen strategies uses. These
// are not refused, because one script often runs the same flags with one strategy after another.
func (f *saleFlags) ineffective() map[string]string {
	warnings := map[string]string{}
	for _, s := range setting.All {
		if f.given(s.Flag) &&
			!slices.ContainsFunc(f.Strategies, func(e catalog.Entry) bool { return f.affects(s, e) }) {
			warnings[s.Flag] = fmt.Sprintf("--%s has no effect on %s", s.Flag, display.List(f.strategyNames(), 3))
			if slices.Contains(setting.Named("store").Type.Choices, s.Flag) && !f.runsService() {
				warnings[s.Flag] += "; to keep the stock there, add --store " + s.Flag
			}
		}
	}
	return warnings
}

func (f *saleFlags) affects(s *setting.Setting, e catalog.Entry) bool {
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
		return f.usesServer(e, strategies.Redis) || f.usesServer(e, strategies.Redlock)
	}
	return s.Type.Syntax != setting.Address || f.usesServer(e, strategies.Server(s.Flag))
}

func (f *saleFlags) usesServer(e catalog.Entry, kind strategies.Server) bool {
	if e.Service {
		return slices.Contains(f.Shop.Servers(), kind)
	}
	// An adapter is told of every server.
	return e.Command != nil || kind == e.Needs || kind == f.Store ||
		servers.IsSQL(kind) && e.NeedsSQL && f.Store == strategies.Redis
}

func warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", oneLine(warning))
	}
}
