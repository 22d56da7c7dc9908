package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE",
		Short: "Show a saved run again, in any format",
		Long: "Show a run that you saved with --out FILE.json. This needs no server.\nGive - as the FILE to read " +
			"standard input.",
		Example: `  lockbench report run.json
  lockbench report run.json --format markdown
  lockbench report run.json --out report.html --out run.csv`,
		Args:              takes(1, "one saved run, as in: lockbench report run.json"),
		ValidArgsFunction: completeSavedRun,
	}
	name := formatFlag(cmd,
		"print the report in this `FORMAT`: table, json, csv, markdown, benchstat, hlog, html or junit", "table",
		"json", "csv", "markdown", "benchstat", "hlog", "html", "junit")
	paths := cmd.Flags().StringArray("out", nil,
		"also save the report to this `FILE`: .json, .csv, .md, .html, .hlog or .xml (JUnit); may be repeated")
	cmd.RunE = func(_ *cobra.Command, arguments []string) error {
		format, err := report.ParseFormat(*name)
		if err != nil {
			return fmt.Errorf("--format: %w", err)
		}
		files, err := outFiles(*paths)
		if err != nil {
			return err
		}
		run, err := readRun(arguments[0])
		if err != nil {
			return err
		}
		return couldNotRun(errors.Join(save(files, run), show(format, run)))
	}
	return cmd
}

func formatFlag(cmd *cobra.Command, usage string, choices ...string) *string {
	name := cmd.Flags().String("format", choices[0], usage)
	// the flag exists
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return name
}

var completeSavedRun = cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt)

func takes(count int, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, arguments []string) error {
		if len(arguments) != count {
			return fmt.Errorf("%s takes %s", cmd.Name(), wanted)
		}
		return nil
	}
}

func readRun(path string) (run *results.Run, err error) {
	file := os.Stdin
	if path == "-" {
		path = "standard input"
	} else {
		file, err = os.Open(path)
		defer func() { _ = file.Close() }() // a nil file closes too
	}
	if err == nil {
		run, err = results.Read(file)
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w; name a file that --out FILE.json saved", path, unreadable.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}
