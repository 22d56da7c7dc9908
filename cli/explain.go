package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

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
		Short: "List the strategies, the faults and the strikes",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var usual, others, faults, strikes [][2]string
			for _, entry := range known.Entries {
				row := [2]string{entry.Name, entry.Summary}
				if entry.Default {
					usual = append(usual, row)
				} else {
					others = append(others, row)
				}
			}
			for _, f := range fault.All() {
				faults = append(faults, [2]string{f.Name, f.Summary})
			}
			for _, kind := range fault.Kinds {
				strikes = append(strikes, [2]string{kind.Name + "@", kind.Summary})
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			fmt.Fprintln(out, "To learn more about a strategy or a fault, run: lockbench explain NAME")
			writeSection(out, "Strategies that run by default:", usual)
			writeSection(out, "Other strategies, for --strategy:", others)
			writeSection(out, "Faults, for --fault. Each happens before the other buyers come:", faults)
			writeSection(out, "Strikes, for --during [VICTIM:]KIND@AT[+LENGTH]. Each happens mid-sale:", strikes)
			return couldNotRun(out.Flush())
		},
	}
}

func newExplainCommand(known catalog.Catalog) *cobra.Command {
	names := append(known.Names(), faultNames()...)
	return &cobra.Command{
		Use:       "explain NAME",
		Short:     "Explain how a strategy or a fault works, and what breaks",
		Example:   "  lockbench explain watchdog\n  lockbench explain pause",
		ValidArgs: names,
		Args:      takes(1, "one name, as in `lockbench explain lua`; `lockbench list` names them all"),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			typed := strings.TrimSpace(arguments[0])
			name, err := setting.OneOf("strategy or fault", names...)(typed)
			strike, _, _ := strings.Cut(typed, "@")
			for _, kind := range fault.Kinds {
				if err != nil && strings.EqualFold(strike, kind.Name) {
					explain(cmd.OutOrStdout(), kind.Name+"@", kind.Summary, strategies.Explanation{
						Mechanism: "This is a strike: it happens at the time that you give, in the middle of a " +
							"sale. The report says what it cost, and how long the sale took to recover.",
						Show: "lockbench --strategy lua --rate 100 --duration 8s --ttl 1s --during " + kind.Name +
							"@2s",
					}, "", "")
					return nil
				}
			}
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
	fmt.Fprintln(w, wordwrap.WrapString(name+": "+summary, helpWidth))
	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(w, "\n%s\n  %s\n", title, strings.ReplaceAll(text, "\n", "\n  "))
		}
	}
	const width = helpWidth - 2
	var commands []string
	for _, command := range e.Commands { // the indent shows where one goes on
		commands = append(commands, strings.ReplaceAll(wordwrap.WrapString(command, width-4), "\n", "\n    "))
	}
	section("How it works", wordwrap.WrapString(e.Mechanism, width))
	section(commandsTitle, strings.Join(commands, "\n"))
	section(breaksTitle, wordwrap.WrapString(e.Breaks, width))
	section("What to use instead", wordwrap.WrapString(e.Instead, width))
	section("To see it for yourself", e.Show)
}
