package cli

import (
	"bytes"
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
	"github.com/lockbench/lockbench/results/report"
)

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
	name := formatFlag(cmd, "print the comparison in this `FORMAT`: table, markdown or junit", "table", "markdown",
		"junit")
	out := cmd.Flags().StringArray("out", nil,
		"also save the comparison to this `FILE`: .md or .xml (JUnit); may be repeated")
	bounds := cmd.Flags().StringArray("max-regress", nil,
		"exit with status 1 if a verdict got worse, or a figure got worse by more than these `BOUNDS`, such as "+
			"'p99=20%'; give 'verdict' to compare only verdicts")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		format, _ := report.ParseFormat(*name) // its error lists formats that diff does not have
		if diffWriters[format] == nil {
			return fmt.Errorf("--format: diff cannot print %q; use table or markdown, or junit for a CI system", *name)
		}
		for _, path := range *out {
			format, _ := report.FormatOfFile(path)
			if diffWriters[format] == nil {
				return fmt.Errorf("--out: diff cannot save %q; end the name in .md or .xml", path)
			}
		}
		files, err := outFiles(*out)
		if err != nil {
			return err
		}
		return runDiff(paths[0], paths[1], *bounds, format, files)
	}
	return cmd
}

var diffWriters = map[report.Format]func(io.Writer, *diff.Diff) error{
	report.Table:    func(w io.Writer, d *diff.Diff) error { return document.WriteTerminal(w, view.Diff(d), screen()) },
	report.Markdown: func(w io.Writer, d *diff.Diff) error { return document.WriteMarkdown(w, view.Diff(d)) },
	report.JUnit:    func(w io.Writer, d *diff.Diff) error { return export.JUnitCells(w, "diff", d.Cells, d.Notes) },
}

func runDiff(oldPath, newPath string, bounds []string, format report.Format, files []outFile) (err error) {
	var limits *diff.Limits
	if len(bounds) > 0 {
		limits, err = diff.ParseLimits(strings.Join(bounds, ","))
		if err != nil {
			return fmt.Errorf("--max-regress: %w", err)
		}
	}
	before, err := readRun(oldPath)
	if err != nil {
		return err
	}
	after, err := readRun(newPath)
	if err != nil {
		return err
	}
	d := diff.Compare(before, after, limits)
	for _, file := range files {
		var content bytes.Buffer
		if failure := errors.Join(diffWriters[file.format](&content, d), file.write(content.Bytes())); failure != nil {
			err = errors.Join(err, fmt.Errorf("could not save %s: %w", file.path, failure))
		}
	}
	err = errors.Join(err, diffWriters[format](os.Stdout, d))
	switch {
	case err != nil || limits == nil:
		return couldNotRun(err)
	case len(d.Regressions) > 0:
		return exitError{exitMissed, firstOf("--max-regress was missed", d.Regressions)}
	case len(d.Obstacles) > 0:
		return firstOf("--max-regress cannot be judged", d.Obstacles)
	}
	return nil
}

func firstOf(what string, reasons []string) error {
	text := what + ": " + reasons[0]
	if len(reasons) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(reasons)-1)
	}
	return errors.New(text)
}
