package cli

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/results"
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
	all []measurer
}

func (t *inTurn) Planned(int) { t.Watcher.Planned(len(t.all)) }

func (t *inTurn) Run(ctx context.Context, watcher campaign.Watcher) (err error) {
	t.Watcher = watcher
	for _, m := range t.all {
		if err == nil {
			err = m.Run(ctx, t)
		}
		err = errors.Join(err, m.Close())
	}
	return err
}

func (t *inTurn) Results() (all []results.Result) {
	for _, m := range t.all {
		all = append(all, m.Results()...)
	}
	return all
}

// Close has nothing left to do after Run.
func (*inTurn) Close() error { return nil }

// run measures, prints and saves whatever was finished, and applies the gate.
func (f *commandFlags) run(ctx context.Context) error {
	run := f.newRun()
	m := f.start()
	begun, err := f.measure(ctx, m, run, newSaver(f.files, run))
	if begun {
		err = errors.Join(err, f.publish(run))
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
		tell("missed: %s", miss)
	}
	if tally := cells.Tally(); tally != "" {
		tell("gate: %s", tally)
	}
	if len(misses) > 0 {
		return exitError{errors.New(missed), exitMissed}
	}
	return nil
}

func (f *commandFlags) newRun() *results.Run {
	name, _ := os.Hostname()
	return &results.Run{
		Format: results.Format, Command: f.Command, Started: time.Now().UTC().Truncate(time.Second),
		Settings: f.saved, Warnings: []string{}, Results: []results.Result{},
		Host: results.Host{
			Name: name, OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, CPUs: runtime.NumCPU(),
			Go: runtime.Version(), Lockbench: version,
		},
	}
}

// measure fills run in, and tells whether the work began, or was refused before that.
func (f *commandFlags) measure(ctx context.Context, m measurer, run *results.Run, s *saver) (begun bool, err error) {
	surviveClosedPipes()
	update := func() {
		run.Results = append(run.Results[:0], m.Results()...)
		results.Summarize(run)
	}
	progress := &progress{out: os.Stderr, terminal: isTerminal(os.Stderr), afterTrial: func() { s.checkpoint(update) }}
	if f.Search == "" { // a search has as many steps as it takes
		progress.expected = f.Warmup + f.Duration + f.Ramp
	}
	stop := progress.start()
	err = m.Run(ctx, progress)
	stop()
	run.Complete = err == nil
	if err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		run.Warnings = append(run.Warnings, "it could not finish: "+oneLine(err.Error()))
	}
	begun = progress.begun || run.Complete
	if begun {
		update()
	}
	return begun, err
}

// publish saves a run that is over, and prints it.
func (o output) publish(run *results.Run) error {
	return errors.Join(keep(run, o.files...), show(o.format, run))
}

// keep saves a run, unless that would replace a good file with one that failed before it measured anything.
func keep(run *results.Run, files ...outFile) error {
	if !worthSaving(run) {
		return nil
	}
	return save(files, run)
}

func worthSaving(run *results.Run) bool {
	tookPlace := func(t results.Trial) bool { return t.Attempts > 0 || t.Verdict != results.Inconclusive }
	measured := func(r results.Result) bool { return r.Experiments > 0 || slices.ContainsFunc(r.Trials, tookPlace) }
	ran := func(e results.Experiment) bool { return e.Run != nil && worthSaving(e.Run) }
	return run.Complete || slices.ContainsFunc(run.Results, measured) || slices.ContainsFunc(run.Experiments, ran)
}
