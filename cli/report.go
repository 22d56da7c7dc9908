package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/results"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE",
		Short: "Show a saved run again, in any format",
		Long: `Show a run that you saved with --out FILE.json. This needs no server.
Give - as the FILE to read standard input.`,
		Example: `  lockbench report run.json
  lockbench report run.json --format markdown
  lockbench report run.json --out report.html --out run.csv`,
		Args:              takes(1, "one saved run, as in: lockbench report run.json"),
		ValidArgsFunction: completeSavedRun,
	}
	f := newFlags(cmd, "format", "out")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		f.readOutput()
		run := f.readRun(paths[0])
		if f.err != nil {
			return f.err
		}
		return couldNotRun(errors.Join(save(f.files, run), show(f.format, run)))
	}
	return cmd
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

// readRun does not wait for standard input after a mistake.
func (f *commandFlags) readRun(path string) (run *results.Run) {
	var err error
	file := os.Stdin
	if path == "-" {
		path = "standard input"
	} else {
		file, err = os.Open(path)
		defer file.Close() // a nil file closes too
	}
	if cmp.Or(f.err, err) == nil {
		run, err = results.Read(file)
	}
	f.fail(inFile(path, "a file that --out FILE.json saved", err))
	return run
}
