package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
)

func newRootCommand(known catalog.Catalog) *cobra.Command {
	root := newSaleCommand(results.CommandRun, known, &cobra.Command{
		Use:   "lockbench",
		Short: "Load-test distributed locks with a flash sale",
		Long: `lockbench sends buyers in separate processes at a flash sale, under each lock
strategy, and reports throughput, latency and how much was oversold.

Exit status: 0 it ran (an oversell is a finding, not an error); 1 a gate was
missed; 2 bad usage; 3 it could not run or finish; 130 interrupted.`,
		Example: `  lockbench                                   compare the usual strategies
  lockbench --strategy lua --clients 500      one strategy, with its histogram
  lockbench --strategy lua,handoff --duration 5s --repeat 6 --out report.html
  lockbench --strategy pubsub --rate 300 --duration 10s --require 'safe,p99<50ms'
  lockbench --strategy lua,handoff --rate 300 --duration 6s --ttl 1s --during pause@2s
  lockbench --redis redis://user:password@host:6379/0`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	})
	root.AddCommand(
		newSaleCommand(results.CommandFaults, known, &cobra.Command{
			Use:   "faults",
			Short: "Run every chosen strategy against every chosen fault",
			Example: `  lockbench faults
  lockbench faults --strategy watchdog,fenced --fault pause --trace`,
		}),
		newSaleCommand(results.CommandCapacity, known, &cobra.Command{
			Use:   "capacity --require EXPR",
			Short: "Find the highest load that stays safe and meets a requirement",
			Example: `  lockbench capacity --strategy pubsub --hold 10ms --require 'p99<500ms'
  lockbench capacity --search clients --strategy handoff --precheck flag --require 'max<2s'`,
		}),
		newCheckCommand(known),
		newPlanCommand(known),
		newReportCommand(),
		newDiffCommand(),
		newListCommand(known),
		newExplainCommand(known),
		newWorkerCommand(known),
		newKubeCommand(known),
	)
	showFlagsInGroups(root)
	root.SetFlagErrorFunc(explainFlagError)
	return root
}

func newSaleCommand(command string, known catalog.Catalog, cmd *cobra.Command) *cobra.Command {
	flags := defineFlags(cmd, command, known)
	cmd.Args = noArguments
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request, err := flags.request(known)
		if err != nil {
			return err
		}
		return request.runWithHosts(cmd.Context())
	}
	return cmd
}

func noArguments(cmd *cobra.Command, arguments []string) error {
	if len(arguments) == 0 {
		return nil
	}
	if err := splitSecret(cmd.Flags()); err != nil {
		return err
	}
	if word := arguments[0]; !strings.ContainsAny(word, "@:=") { // those may hold a password
		var commands []string
		for _, sub := range cmd.Commands() {
			commands = append(commands, sub.Name())
		}
		return fmt.Errorf("unexpected %q%s; settings need their flag, as in --strategy lua (see --help)", word, setting.Suggestion(word, commands))
	}
	return errors.New("unexpected argument; an address needs its flag, as in --redis host:port (see --help)")
}

func explainFlagError(cmd *cobra.Command, err error) error {
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		name := unknown.GetSpecifiedName()
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			name, _, _ = strings.Cut(short, "=")
			if split := splitSecret(cmd.Flags()); split != nil && !slices.Contains(names, "--"+name) { // as in --before mysql -pPASSWORD
				return split
			}
			err = errors.New("unknown flag: -" + name) // without its value, which may hold a password
		}
		if users := commandsUsing(setting.Named(name)); users != "" && unknown.GetSpecifiedShortnames() == "" {
			return fmt.Errorf("%s does not use --%s, which is a flag of %s: leave it out", cmd.CommandPath(), name, users)
		}
		hint = setting.Suggestion("--"+name, names)
	}
	return fmt.Errorf("%w%s; see %s --help", err, hint, cmd.CommandPath())
}

// commandsUsing is such as "lockbench and lockbench faults".
func commandsUsing(s *setting.Setting) string {
	var users []string
	for _, command := range planCommands {
		if s.Use&jobsOf[command] != 0 {
			users = append(users, strings.TrimSuffix("lockbench "+command, " "+results.CommandRun))
		}
	}
	return display.List(users, len(users))
}
