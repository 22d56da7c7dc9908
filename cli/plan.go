package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

func newPlanCommand(known catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Run the experiments of a YAML file, with one report and one gate",
		Long: `Run the experiments of a YAML file. Its keys are the names of flags. You can
also give those flags here, and they then override the file.

  defaults: {hold: 5ms, strategy: [watchdog, fenced]}
  experiments:
    - name: opening rush
      clients: 1000
      redis: ${STAGING_REDIS}
      require: safe,p99<2s
    - name: a paused holder
      command: faults
      fault: pause
      expect: {watchdog: unsafe, fenced: overlap}

The exit status is 0 if the plan passed, and 1 if a require or an expect was
missed. It is 2 for a mistake in the file, in which case nothing runs, and 3 if
an experiment could not run or finish.`,
		Example: `  lockbench plan sale.yaml --dry-run
  lockbench plan sale.yaml --out report.html --out junit.xml
  lockbench plan sale.yaml --only 'opening rush' --clients 200`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		Args:              takes(1, "one file, as in: lockbench plan sale.yaml; put a name of several words in quotes"),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	only := flags.StringArray("only", nil, "run only the experiment of this `NAME`; may be repeated")
	dryRun := flags.Bool("dry-run", false, "check the file, print each experiment's command, and run nothing")
	reader := newPlanReader(cmd, known)
	cmd.RunE = func(cmd *cobra.Command, arguments []string) error {
		p, err := reader.read(arguments[0], *only)
		if err != nil {
			return err
		}
		warn(p.warnings...)
		if *dryRun {
			var blocks []string
			for _, e := range p.experiments {
				blocks = append(blocks, "# "+oneLine(e.name)+"\n"+e.line+"\n")
			}
			_, err = fmt.Print(strings.Join(blocks, "\n"))
			return couldNotRun(err)
		}
		p.again = reader.again(arguments[0], *only)
		return p.run(cmd.Context())
	}
	return cmd
}

// A checkedPlan is ready to run.
type checkedPlan struct {
	experiments []experiment
	format      report.Format
	files       []outFile
	again       string
	warnings    []string
}

// An experiment is a job with a name, and what is expected of it.
type experiment struct {
	job
	name   string
	expect []results.Expectation
	// line is its command line, with ${NAME} for each variable.
	line    string
	results int
}

// run goes on past an experiment that could not run, since the others still answer their questions.
func (p checkedPlan) run(ctx context.Context) (err error) {
	whole := newRun(results.CommandPlan, results.Settings{
		Strategies: []string{},
		Faults:     []string{},
		Clients:    []int{},
		HoldMs:     []float64{},
		Rates:      []float64{},
		Again:      p.again,
	})
	whole.Results = []results.Result{}
	for _, e := range p.experiments {
		whole.Experiments = append(whole.Experiments, results.Experiment{Name: e.name, Expect: e.expect})
		for _, name := range e.Strategies {
			if !slices.Contains(whole.Settings.Strategies, name) {
				whole.Settings.Strategies = append(whole.Settings.Strategies, name)
			}
		}
	}
	saver := newSaver(p.files, whole)
	complete := true
	for i, e := range p.experiments {
		if ctx.Err() != nil {
			complete = false
			err = cmp.Or(err, errors.New("interrupted"))
			break
		}
		fmt.Fprintf(os.Stderr, "experiment %d of %d: %s\n", i+1, len(p.experiments), oneLine(e.name))
		run := newRun(e.command, e.Settings)
		whole.Experiments[i].Run = run
		if failure := e.runInto(ctx, run, saver); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", e.name, failure))
		}
		complete = complete && run.Complete
	}
	whole.Complete = complete
	var missed error
	if err == nil { // before the report, so that its answer stays in sight
		cells := gate.Judge(whole)
		missed = applyGate(cells, "the plan's gate was missed")
		suggestExpectations(whole, cells)
	}
	return cmp.Or(couldNotRun(errors.Join(err, publish(whole, p.files, p.format))), missed)
}

func (e experiment) runInto(ctx context.Context, run *results.Run, saver *saver) error {
	m := e.start()
	err := measure(ctx, m, run, saver)
	if run.Results == nil {
		run.Results = []results.Result{}
	}
	saver.checkpoint(func() {})
	if worthSaving(run) {
		err = errors.Join(err, save(e.files, run))
	}
	return errors.Join(err, m.Close())
}

func suggestExpectations(whole *results.Run, cells gate.Cells) {
	for _, e := range whole.Experiments {
		own := slices.DeleteFunc(slices.Clone(cells), func(c gate.Cell) bool { return c.Experiment != e.Name })
		block := plan.ExpectBlock(own)
		if block != "" {
			fmt.Fprintf(os.Stderr, "\nIf these verdicts are right, this block matches %s:\n%s\n",
				shellescape.Quote(oneLine(e.Name)), block)
		}
	}
}
