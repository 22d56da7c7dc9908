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
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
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
	cmd.Flags().StringArray("only", nil, "run only the experiment of this `NAME`; may be repeated")
	dryRun := cmd.Flags().Bool("dry-run", false, "check the file, print each experiment's command, and run nothing")
	p := &planCommand{commandFlags: defineFlags(cmd, known, planCommands...)}
	p.Command = results.CommandPlan
	for _, s := range setting.All {
		cmd.Flag(s.Flag).Hidden = !isOutputFlag(s.Flag)
	}
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if err := p.readFile(paths[0]); err != nil {
			return err
		}
		for _, warning := range p.warnings {
			warn(warning)
		}
		if !*dryRun {
			return p.run(cmd.Context())
		}
		var blocks []string
		for _, e := range p.experiments {
			blocks = append(blocks, "# "+oneLine(e.Name)+"\n"+e.line+"\n")
		}
		_, err := fmt.Print(strings.Join(blocks, "\n"))
		return couldNotRun(err)
	}
	return cmd
}

// A planCommand has the flags of every command that a plan can run, which override its file.
type planCommand struct {
	*commandFlags
	// experiments are those that were chosen.
	experiments []experiment
	warnings    []string
}

// An experiment is a command with a name, and what is expected of it.
type experiment struct {
	*commandFlags
	results.Experiment
	// line is its command line, with ${NAME} for each variable.
	line string
}

// run goes on past an experiment that could not run, since the others still answer their questions.
func (p *planCommand) run(ctx context.Context) (err error) {
	whole := p.newRun()
	for _, e := range p.experiments {
		whole.Experiments = append(whole.Experiments, e.Experiment)
	}
	saver := newSaver(p.files, whole)
	finished := 0
	for i, e := range p.experiments {
		if ctx.Err() != nil {
			err = cmp.Or(err, errors.New("interrupted"))
			break
		}
		tell("experiment %d of %d: %s", i+1, len(p.experiments), e.Name)
		run := e.newRun()
		whole.Experiments[i].Run = run
		m := e.start()
		_, failure := e.measure(ctx, m, run, saver)
		saver.checkpoint(func() {})
		if failure = errors.Join(failure, keep(run, e.files...), m.Close()); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", e.Name, failure))
		}
		if run.Complete {
			finished++
		}
	}
	whole.Complete = finished == len(p.experiments)
	var missed error
	if err == nil { // before the report, so that its answer stays in sight
		cells := gate.Judge(whole)
		missed = applyGate(cells, "the plan's gate was missed")
		p.suggestExpectations(cells)
	}
	return cmp.Or(couldNotRun(errors.Join(err, p.publish(whole))), missed)
}

func (p *planCommand) suggestExpectations(cells gate.Cells) {
	for _, e := range p.experiments {
		own := slices.DeleteFunc(slices.Clone(cells), func(c gate.Cell) bool { return c.Experiment != e.Name })
		block := plan.ExpectBlock(own)
		if block != "" {
			fmt.Fprintf(os.Stderr, "\nIf these verdicts are right, this block matches %s:\n%s\n",
				shellescape.Quote(oneLine(e.Name)), block)
		}
	}
}
