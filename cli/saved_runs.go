package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/diff"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/internal/render/export"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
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
		if err == nil {
			defer file.Close()
		}
	}
	if cmp.Or(f.err, err) == nil {
		run, err = results.Read(file)
	}
	f.fail(inFile(path, "a file that --out FILE.json saved", err))
	return run
}

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two saved runs, and fail if the newer one is worse",
		Long: `Compare two runs that you saved with --out FILE.json. The report shows their
verdicts and medians. To tell a real change from chance, make both runs with
--repeat 4 or more.

With --max-regress this is a gate for CI. The exit status is 0 if it passed, and
1 if a verdict or a figure got worse. It is 2 if lockbench cannot tell: the
settings differ, there are too few trials, or a result is missing.`,
		Example: `  lockbench diff old.json new.json
  lockbench diff old.json new.json --max-regress 'p99=20%,sales_per_sec=10%'
  lockbench diff old-faults.json new-faults.json --max-regress verdict`,
		Args:              takes(2, "two saved runs, as in: lockbench diff old.json new.json"),
		ValidArgsFunction: completeSavedRun,
	}
	f := newFlags(cmd)
	f.set.String("format", "table", "print the comparison in this `FORMAT`: table, markdown or junit")
	f.complete("format", []string{"table", "markdown", "junit"})
	f.set.StringArray("out", nil, "also save the comparison to this `FILE`: .md or .xml (JUnit); may be repeated")
	f.set.StringArray("max-regress", nil,
		"exit with status 1 if a verdict got worse, or a figure got worse by more than these `BOUNDS`, such as "+
			"'p99=20%'; give 'verdict' to compare only verdicts")
	cmd.RunE = f.runDiff
	return cmd
}

var diffWriters = map[report.Format]func(io.Writer, *diff.Diff) error{
	report.Table:    func(w io.Writer, d *diff.Diff) error { return document.WriteTerminal(w, view.Diff(d), screen()) },
	report.Markdown: func(w io.Writer, d *diff.Diff) error { return document.WriteMarkdown(w, view.Diff(d)) },
	report.JUnit:    func(w io.Writer, d *diff.Diff) error { return export.JUnitCells(w, "diff", d.Cells, d.Notes) },
}

func (f *commandFlags) runDiff(_ *cobra.Command, paths []string) (err error) {
	// The errors of package report would list formats that diff does not have.
	format, _ := report.ParseFormat(f.text("format"))
	f.refuse(diffWriters[format] == nil,
		"--format: diff cannot print %q; use table or markdown, or junit for a CI system", f.text("format"))
	for _, path := range f.each("out") {
		format, _ := report.FormatOfFile(path)
		f.refuse(diffWriters[format] == nil, "--out: diff cannot save %q; end the name in .md or .xml", path)
	}
	f.readOutput()
	var limits *diff.Limits
	if f.given("max-regress") {
		limits, err = diff.ParseLimits(strings.Join(f.each("max-regress"), ","))
		f.check("max-regress", err)
	}
	before, after := f.readRun(paths[0]), f.readRun(paths[1])
	if f.err != nil {
		return f.err
	}
	d := diff.Compare(before, after, limits)
	for _, file := range f.files {
		err = errors.Join(err, file.save(func(w io.Writer) error { return diffWriters[file.format](w, d) }))
	}
	err = errors.Join(err, diffWriters[format](os.Stdout, d))
	switch {
	case err != nil || limits == nil:
		return couldNotRun(err)
	case len(d.Regressions) > 0:
		return exitError{firstOf("--max-regress was missed", d.Regressions), exitMissed}
	case len(d.Obstacles) > 0:
		return firstOf("--max-regress cannot be judged", d.Obstacles)
	}
	return nil
}

func firstOf(what string, reasons []string) error {
	if len(reasons) > 1 {
		return fmt.Errorf("%s: %s (and %d more)", what, reasons[0], len(reasons)-1)
	}
	return fmt.Errorf("%s: %s", what, reasons[0])
}
