package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/worker"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/remote"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

var localWorkers = launch.Local{Arguments: []string{"worker", "--stdio"}}

func newWorkerCommand(known catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker --join ADDR",
		Short: "Run buyers for a coordinator on another host",
		Long: `Run buyers for a lockbench that was started with --listen and --remote, until
its run is over. Both need the same secret in ` + remote.TokenVariable + `.`,
		Example: "  " + remote.TokenVariable + "=... lockbench worker --join coordinator:7700",
		Args:    noArguments,
	}
	f := newFlags(cmd)
	f.set.String("join", "", "the `ADDRESS` of the coordinator, as host:port")
	f.set.String("join-timeout", setting.Named("join-timeout").Default,
		"the longest `TIME` to keep trying to reach the coordinator")
	f.set.StringArray("exec", nil,
		"allow the coordinator to run this adapter here: the same `NAME=COMMAND` that it was given; may be repeated")
	f.set.Bool("stdio", false, "serve the process that started this one")
	f.set.Lookup("stdio").Hidden = true
	cmd.RunE = func(*cobra.Command, []string) error {
		if !f.given("stdio") {
			return f.join(cmd.Context())
		}
		parent := wire.NewConn(os.Stdin, os.Stdout)
		os.Stdout = os.Stderr // what a user's lock prints must not reach the coordinator
		return couldNotRun(worker.Serve(parent, known))
	}
	return cmd
}

func (f *commandFlags) join(ctx context.Context) error {
	f.refuse(!f.given("join"), "worker needs --join ADDR: the host and port of the coordinator's --listen")
	var allowed [][]string
	for _, definition := range f.each("exec") {
		adapter, err := execlock.Parse(definition)
		f.check("exec", err)
		allowed = append(allowed, adapter.Command)
	}
	f.readMeeting("join", 1)
	if err := cmp.Or(f.err, f.readCredentials()); err != nil {
		return err
	}
	return couldNotRun(remote.Host{Options: f.meeting, Workers: localWorkers, Allow: allowOnly(allowed)}.Join(ctx))
}

// allowOnly keeps the token from being a way to run anything on a worker's host.
func allowOnly(commands [][]string) func(wire.Plan) error {
	return func(plan wire.Plan) error {
		isWanted := func(command []string) bool { return slices.Equal(command, plan.Command) }
		if plan.Command != nil && !slices.ContainsFunc(commands, isWanted) {
			return fmt.Errorf(
				"it may not run the command of --exec %s: start every worker with the coordinator's exact --exec",
				plan.Strategy)
		}
		if plan.Shop != nil && plan.Shop.RunsCommands() {
			return errors.New("it may not run the command of a flow's operation")
		}
		for name := range plan.Environment {
			if !strings.HasPrefix(name, "LOCKBENCH_") { // such as LD_PRELOAD
				return fmt.Errorf("it may not set %s for an adapter", name)
			}
		}
		return nil
	}
}
