package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
)

func newRootCommand(known catalog.Catalog) *cobra.Command {
	root := newJobCommand(results.CommandRun, known, &cobra.Command{
		Use:   "lockbench",
		Short: "Load-test distributed locks with a flash sale",
		Long: `lockbench load-tests distributed locks and checkout services with a flash sale.
It reports throughput and latency, and whether anything was oversold.

The exit status is 0 if it ran, even if it found an oversell; 1 if --require was
missed; 2 for a mistake in the flags; 3 if it could not run; 130 if interrupted.`,
		Example: `  lockbench                                 # compare the usual locks
  lockbench --strategy lua --clients 500    # one lock, in detail
  lockbench --strategy lua,handoff --duration 5s --out report.html
  lockbench --url 'localhost/buy?u={buyer}' --sold OK --sold-out NO --stock 100`,
		Version:           version,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: checkValues,
	})
	cobra.EnableCommandSorting = false // the main jobs come first
	root.AddCommand(
		newJobCommand(results.CommandFaults, known, &cobra.Command{
			Use:   "faults",
			Short: "Show what each lock does when a holder pauses or a server fails",
			Example: `  lockbench faults
  lockbench faults --strategy watchdog,fenced --fault pause --trace`,
		}),
		newJobCommand(results.CommandCapacity, known, &cobra.Command{
			Use:   "capacity",
			Short: "Find the highest load that stays safe and meets a requirement",
			Example: `  lockbench capacity --strategy pubsub --hold 10ms --require 'p99<500ms'
  lockbench capacity --search clients --strategy handoff --require 'max<2s'
  lockbench capacity --strategy atomic --threads 10 --hold 50ms --target 900`,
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
	// A pod reads flags from its Secret, which keeps them off its command line.
	root.PersistentFlags().String(kube.SecretFlags, "", "JSON `FILE` of more flags")
	root.Flag(kube.SecretFlags).Hidden = true
	addHelp(root)
	root.SetFlagErrorFunc(explainFlagError)
	return root
}

// newJobCommand completes a command that measures.
func newJobCommand(command string, known catalog.Catalog, cmd *cobra.Command) *cobra.Command {
	f := defineFlags(cmd, known, command)
	cmd.Args = noArguments
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := f.read(); err != nil {
			return err
		}
		f.warnOfIneffective()
		return f.runWithHosts(cmd.Context())
	}
	return cmd
}

// read reads and checks the flags of a command that measures.
func (f *commandFlags) read() error {
	if f.Command == results.CommandCheck {
		f.readCheck()
	} else {
		f.readSale()
	}
	f.saved.Strategies = catalog.Catalog{Entries: f.Strategies}.Names()
	f.saved.Require = f.text("require")
	return f.err
}

func noArguments(cmd *cobra.Command, arguments []string) error {
	if len(arguments) == 0 {
		return nil
	}
	if err := splitSecret(cmd); err != nil {
		return err
	}
	word := arguments[0]
	if strings.ContainsAny(word, "@:=") { // it may hold a password
		return errors.New("unexpected argument; an address needs its flag, as in --redis host:port (see --help)")
	}
	var commands []string
	for _, sub := range cmd.Commands() {
		commands = append(commands, sub.Name())
	}
	return fmt.Errorf("unexpected argument %q%s; a value needs its flag before it, as in --strategy lua (see --help)",
		word, setting.Suggestion(word, commands))
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && invalid.GetFlag().Changed {
		return invalid.Unwrap() // without the value, which may hold a password
	}
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name := unknown.GetSpecifiedName()
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			name, _, _ = strings.Cut(short, "=")
			if split := splitSecret(cmd); split != nil && cmd.Flag(name) == nil { // as in --before mysql -pPASSWORD
				return split
			}
			err = errors.New("unknown flag: -" + name) // without its value, which may hold a password
		} else if users := commandsUsing(setting.Named(name)); users != "" {
			return fmt.Errorf("--%s is not a flag of `%s`; it works only with %s", name, cmd.CommandPath(), users)
		}
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		hint = setting.Suggestion(name, names)
	}
	return fmt.Errorf("%w%s; see %s --help", err, hint, cmd.CommandPath())
}

// commandsUsing is such as "`lockbench` and `lockbench faults`".
func commandsUsing(s *setting.Setting) string {
	var users []string
	for _, command := range planCommands {
		if s.Use&jobsOf[command] != 0 {
			users = append(users, "`"+invocation(command)+"`")
		}
	}
	return display.List(users, len(users))
}
