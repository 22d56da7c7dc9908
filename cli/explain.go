package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
)

func newListCommand(known catalog.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the strategies and the faults",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(w, "Strategies (* runs by default)")
			for _, entry := range known.Entries {
				mark := " "
				if entry.Default {
					mark = "*"
				}
				fmt.Fprintf(w, "%s %s\t%s\n", mark, entry.Name, entry.Summary)
			}
			fmt.Fprintln(w, "\nFaults")
			for _, f := range fault.All() {
				fmt.Fprintf(w, "  %s\t%s\n", f.Name, f.Summary)
			}
			fmt.Fprintln(w, "\nMore on any of them: lockbench explain NAME\n\nStrikes, for --during KIND@AT[+LENGTH]")
			for _, kind := range fault.Kinds {
				fmt.Fprintf(w, "  %s@\t%s\n", kind.Name, kind.Summary)
			}
			return couldNotRun(w.Flush())
		},
	}
}

func newExplainCommand(known catalog.Catalog) *cobra.Command {
	names := append(known.Names(), faultNames()...)
	return &cobra.Command{
		Use:       "explain NAME",
		Short:     "Say how a strategy or a fault works, what breaks, and what to use instead",
		Example:   "  lockbench explain watchdog\n  lockbench explain pause",
		ValidArgs: names,
		Args:      cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, arguments []string) error {
			if len(arguments) != 1 {
				return errors.New("explain takes one name, as in `lockbench explain lua`; `lockbench list` names them all")
			}
			name, err := setting.OneOf("strategy or fault", names...)(strings.TrimSpace(arguments[0]))
			if err != nil {
				return err
			}
			if entry, ok := known.Find(name); ok {
				explanation := entry.Explanation
				explanation.Show = cmp.Or(explanation.Show, "lockbench faults --strategy "+name)
				explain(cmd.OutOrStdout(), name, entry.Summary, explanation, "What it sends", "What breaks it")
				return nil
			}
			f := fault.All()[slices.Index(faultNames(), name)]
			explain(cmd.OutOrStdout(), name, f.Summary, f.Explanation, "Step by step", "What it breaks")
			return nil
		},
	}
}

func explain(w io.Writer, name, summary string, e strategies.Explanation, commandsTitle, breaksTitle string) {
	fmt.Fprintf(w, "%s: %s\n", name, summary)
	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(w, "\n%s\n  %s\n", title, strings.ReplaceAll(text, "\n", "\n  "))
		}
	}
	const width = 96
	section("How it works", wordwrap.WrapString(e.Mechanism, width))
	section(commandsTitle, wordwrap.WrapString(strings.Join(e.Commands, "\n"), width))
	section(breaksTitle, wordwrap.WrapString(e.Breaks, width))
	section("What to use instead", wordwrap.WrapString(e.Instead, width))
	section("See it", e.Show)
}
