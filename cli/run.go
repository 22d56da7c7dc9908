package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

// A measurer does the work of one command.
type measurer interface {
	Run(context.Context, campaign.Watcher) error
	// Results are what is finished. It is called from the Watcher, and after Run.
	Results() []results.Result
	Close() error
}

// inTurn runs measurers of one step each, and closes each before the next begins.
type inTurn struct {
	campaign.Watcher
	all    []measurer
	closed int
}

func (t *inTurn) Planned(int) { t.Watcher.Planned(len(t.all)) }

func (t *inTurn) Run(ctx context.Context, watcher campaign.Watcher) error {
	t.Watcher = watcher
	for _, m := range t.all {
		t.closed++
		if err := errors.Join(m.Run(ctx, t), m.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (t *inTurn) Results() (all []results.Result) {
	for _, m := range t.all {
		all = append(all, m.Results()...)
	}
	return all
}

func (t *inTurn) Close() (err error) {
	for _, m := range t.all[t.closed:] {
		err = errors.Join(err, m.Close())
	}
	return err
}

// A job is a command that measures, with its flags read and checked. It has started
// nothing, so a plan can check all of its jobs before the first runs.
type job struct {
	command string
	results.Settings
	format report.Format
	files  []outFile
	start  func() measurer
	// ineffective has a warning for each given flag that has no effect.
	ineffective map[string]string
}

// run measures, prints and saves whatever was finished, and applies the gate.
func (j job) run(ctx context.Context) error {
	run := newRun(j.command, j.Settings)
	m := j.start()
	err := measure(ctx, m, run, newSaver(j.files, run))
	if run.Results != nil {
		err = errors.Join(err, publish(run, j.files, j.format))
	}
	if err = errors.Join(err, m.Close()); err != nil {
		return couldNotRun(err)
	}
	return applyGate(gate.Judge(run), "--require was missed")
}

// applyGate names each miss, and counts the cells aloud, since those that cannot apply pass.
func applyGate(cells gate.Cells, missed string) error {
	misses := cells.Misses()
	for _, miss := range misses {
		fmt.Fprintln(os.Stderr, "missed:", oneLine(miss))
	}
	if tally := cells.Tally(); tally != "" {
		fmt.Fprintln(os.Stderr, "gate:", tally)
	}
	if len(misses) > 0 {
		return exitError{exitMissed, errors.New(missed)}
	}
	return nil
}

func newRun(command string, settings results.Settings) *results.Run {
	return &results.Run{
		Format: results.Format, Command: command, Started: time.Now().UTC().Truncate(time.Second),
		Settings: settings, Host: thisHost(), Warnings: []string{},
	}
}

// measure fills run in. Its Results stay nil if the work was refused before it began.
func measure(ctx context.Context, m measurer, run *results.Run, saver *saver) error {
	surviveClosedPipes()
	update := func() {
		run.Results = append([]results.Result{}, m.Results()...)
		results.Summarize(run)
	}
	progress := &progress{
		out: os.Stderr, terminal: isTerminal(os.Stderr),
		label:      func(r results.Result) string { return r.Strategy },
		afterTrial: func() { saver.checkpoint(update) },
	}
	if c, ok := m.(interface{ Label(results.Result) string }); ok { // it knows what is swept
		progress.label = c.Label
	}
	if run.Command != results.CommandCapacity { // a search has as many steps as it takes
		s := run.Settings
		progress.expected = time.Duration((s.WarmupMs + s.DurationMs + s.RampMs) * float64(time.Millisecond))
	}
	stop := progress.start()
	err := m.Run(ctx, progress)
	stop()
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	run.Complete = err == nil
	if err != nil {
		run.Warnings = append(run.Warnings, "it could not finish: "+oneLine(err.Error()))
	}
	if progress.begun || run.Complete {
		update()
	}
	return err
}

// publish saves a run that is over, and prints it.
func publish(run *results.Run, files []outFile, format report.Format) (err error) {
	if worthSaving(run) {
		err = save(files, run)
	}
	return errors.Join(err, show(format, run))
}

// worthSaving keeps a run that failed before it measured anything from replacing a good file.
func worthSaving(run *results.Run) bool {
	tookPlace := func(t results.Trial) bool { return t.Attempts > 0 || t.Verdict != results.Inconclusive }
	measured := func(r results.Result) bool { return r.Experiments > 0 || slices.ContainsFunc(r.Trials, tookPlace) }
	ran := func(e results.Experiment) bool { return e.Run != nil && worthSaving(e.Run) }
	return run.Complete || slices.ContainsFunc(run.Results, measured) || slices.ContainsFunc(run.Experiments, ran)
}
