package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
		RunE: func(*cobra.Command, []string) error {
			byDefault := map[bool][]row{}
			for _, entry := range known.Entries {
				byDefault[entry.Default] = append(byDefault[entry.Default], row{entry.Name, entry.Summary})
			}
			var faults, strikes []row
			for _, f := range fault.All() {
				faults = append(faults, row{f.Name, f.Summary})
			}
			for _, kind := range fault.Kinds {
				strikes = append(strikes, row{kind.Name + "@", kind.Summary})
			}
			_, err := fmt.Println("To learn more about a strategy or a fault, run: lockbench explain NAME")
			writeSection("Strategies that run by default:", byDefault[true])
			writeSection("Other strategies, for --strategy:", byDefault[false])
			writeSection("Faults, for --fault. Each happens before the other buyers come:", faults)
			writeSection("Strikes, for --during [VICTIM:]KIND@AT[+LENGTH]. Each happens mid-sale:", strikes)
			return couldNotRun(err)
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
		RunE: func(_ *cobra.Command, arguments []string) error {
			typed := strings.TrimSpace(arguments[0])
			name, err := setting.OneOf("strategy or fault", names...)(typed)
			if err != nil {
				return explainStrike(typed, err)
			}
			if entry, ok := known.Find(name); ok {
				explanation := entry.Explanation
				explanation.Show = cmp.Or(explanation.Show, "lockbench faults --strategy "+name)
				explain(name, entry.Summary, explanation, "What it sends", "What breaks it")
			} else {
				f := fault.All()[slices.Index(faultNames(), name)]
				explain(name, f.Summary, f.Explanation, "Step by step", "What it breaks")
			}
			return nil
		},
	}
}

// explainStrike returns the error if no kind of strike was typed.
func explainStrike(typed string, unknown error) error {
	name, _, _ := strings.Cut(typed, "@")
	for _, kind := range fault.Kinds {
		if strings.EqualFold(name, kind.Name) {
			explain(kind.Name+"@", kind.Summary, strategies.Explanation{
				Mechanism: "This is a strike: it happens at the time that you give, in the middle of a sale. " +
					"The report says what it cost, and how long the sale took to recover.",
				Show: "lockbench --strategy lua --rate 100 --duration 8s --ttl 1s --during " + kind.Name + "@2s",
			}, "", "")
			return nil
		}
	}
	return unknown
}

func explain(name, summary string, e strategies.Explanation, commandsTitle, breaksTitle string) {
	fmt.Println(wrap(name+": "+summary, 0))
	section := func(title, text string) {
		if text != "" {
			fmt.Printf("\n%s\n  %s\n", title, text)
		}
	}
	var commands []string
	for _, command := range e.Commands {
		commands = append(commands, wrap(command, 6)) // the indent shows where one goes on
	}
	section("How it works", wrap(e.Mechanism, 2))
	section(commandsTitle, strings.Join(commands, "\n  "))
	section(breaksTitle, wrap(e.Breaks, 2))
	section("What to use instead", wrap(e.Instead, 2))
	section("To see it for yourself", strings.ReplaceAll(e.Show, "\n", "\n  "))
}
