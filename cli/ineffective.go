package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// ineffective is the warning for a given flag that none of a sale's strategies uses, and otherwise empty. Such a
// flag is not refused, because one script often runs the same flags with one strategy after another.
func (f *commandFlags) ineffective(flag string) string {
	affected := func(e catalog.Entry) bool { return f.affects(flag, e) }
	if f.Command == results.CommandCheck || !f.given(flag) || slices.ContainsFunc(f.Strategies, affected) {
		return ""
	}
	warning := fmt.Sprintf("--%s has no effect on %s", flag, display.List(f.saved.Strategies, 3))
	if slices.Contains(setting.Named("store").Type.Choices, flag) && !f.hasService {
		warning += "; to keep the stock there, add --store " + flag
	}
	return warning
}

func (f *commandFlags) warnOfIneffective() {
	for _, s := range f.typed() {
		warn(f.ineffective(s.Key))
	}
}

func (f *commandFlags) affects(flag string, e catalog.Entry) bool {
	switch flag {
	case "ttl":
		return e.Holds || f.given("during")
	case "retry":
		return !e.Service || f.given("again", "again-status", "flow", "retries")
	case "segments":
		return e.Splits()
	case "permits":
		return e.Permits != nil
	case "store", "pool":
		return !e.Service
	case "embedded":
		return f.usesServer(e, strategies.Redis) || f.usesServer(e, strategies.Redlock)
	}
	return syntaxOf(flag) != setting.Address || f.usesServer(e, strategies.Server(flag))
}

func (f *commandFlags) usesServer(e catalog.Entry, kind strategies.Server) bool {
	if e.Service {
		return slices.Contains(f.Shop.Servers(), kind)
	}
	// An adapter is told of every server.
	return e.Command != nil || kind == e.Needs || kind == f.Store ||
		servers.IsSQL(kind) && e.NeedsSQL && f.Store == strategies.Redis
}

func warn(warning string) {
	if warning != "" {
		fmt.Fprintln(os.Stderr, "warning:", oneLine(warning))
	}
}
