package cli

import (
	"fmt"
	"os"

	"github.com/schollz/progressbar/v3"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// progress shows a bar on a terminal, and otherwise a line for each trial.
type progress struct {
	label      func(results.Result) string
	afterTrial func()

	begun       bool
	done, steps int
	bar         *progressbar.ProgressBar
}

func (p *progress) Planned(steps int) {
	p.begun, p.steps = true, steps
	if isTerminal(os.Stderr) && steps > 0 {
		p.bar = progressbar.NewOptions(steps,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("selling"), progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))
	}
}

func (p *progress) Tried(result results.Result, trial *results.Trial, counts bool) {
	line := oneLine(p.label(result) + describeTrial(result, trial))
	position := p.done + 1
	if counts {
		p.done++
	}
	if p.bar == nil {
		fmt.Fprintf(os.Stderr, "[%d/%d] %s\n", position, p.steps, line)
	} else {
		p.bar.Describe(fmt.Sprintf("%-42.42s", line))
		_ = p.bar.Set(p.done)
	}
	p.afterTrial()
}

// Note tells of something that takes a while, or that the user should know now.
func (p *progress) Note(text string) {
	p.finish()
	fmt.Fprintln(os.Stderr, oneLine(text))
	if p.bar != nil {
		_ = p.bar.RenderBlank()
	}
}

func describeTrial(result results.Result, trial *results.Trial) string {
	switch {
	case trial == nil && result.Capacity != nil:
		return ": searched"
	case trial == nil && result.Skipped == "":
		return ": checked"
	case trial == nil:
		return ": skipped"
	case trial.Step == nil:
		return ": " + string(trial.Verdict)
	}
	load := fmt.Sprintf(" at %.6g a second", trial.Rate)
	if trial.Rate == 0 {
		load = fmt.Sprintf(" with %d buyers", trial.Clients)
	}
	if trial.Procs > 0 {
		load += " with " + display.Count(trial.Procs, "instance")
	}
	if trial.Segments > 0 {
		load += " and " + display.Count(trial.Segments, "segment")
	}
	if trial.Passed {
		return load + ": passed"
	}
	return load + ": missed (" + trial.LimitedBy + ")"
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
