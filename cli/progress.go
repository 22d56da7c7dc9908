package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/results"
)

const (
	clearLine = "\r\x1b[K"
	// redrawEvery is rare enough to take no time from a trial.
	redrawEvery = 500 * time.Millisecond
	// longestSilence is how long a log waits for a sign of life.
	longestSilence = 15 * time.Second
)

// progress shows a bar on a terminal, and otherwise a line for each trial. Both tell the
// time while a step goes on.
type progress struct {
	afterTrial func()
	out        io.Writer
	terminal   bool
	// expected is how long a step takes, or zero if that is not known.
	expected time.Duration

	mu          sync.Mutex
	begun       bool
	done, steps int
	// stepBegan and lastLine are when the present step began, and when a line was last written.
	stepBegan, lastLine time.Time
}

// start keeps the progress moving until stop is called.
func (p *progress) start() (stop func()) {
	p.stepBegan = time.Now()
	p.lastLine = p.stepBegan
	quit := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(redrawEvery):
				p.tick()
			case <-quit:
				return
			}
		}
	}()
	return func() {
		quit <- struct{}{}
		p.clear()
	}
}

func (p *progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	elapsed := time.Since(p.stepBegan)
	status := "getting ready"
	percent := 100 * p.done
	if p.begun {
		status = fmt.Sprintf("running %d of %d", min(p.done+1, p.steps), p.steps)
	}
	if p.begun && p.expected > 0 {
		percent += int(min(99, 100*elapsed/p.expected))
	}
	status += fmt.Sprintf(", %v so far", elapsed.Truncate(time.Second))
	if p.terminal {
		percent = min(100, percent/max(1, p.steps)) // a schedule is shrunk after the last step
		fmt.Fprintf(p.out, "%s%3d%% |%-20s| %s", clearLine, percent, strings.Repeat("█", percent/5), status)
	} else if time.Since(p.lastLine) >= longestSilence {
		p.println(status)
	}
}

func (p *progress) println(line string) {
	p.clear()
	fmt.Fprintln(p.out, oneLine(line))
	p.lastLine = time.Now()
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.out, clearLine)
	}
}

func (p *progress) Planned(steps int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begun = true
	p.steps = steps
	p.stepBegan = time.Now()
}

func (p *progress) Tried(result results.Result, trial *results.Trial, counts bool) {
	defer p.afterTrial()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.terminal || !counts { // the bar cannot show the steps of a search
		p.println(fmt.Sprintf("[%d/%d] %s%s", p.done+1, p.steps, result.Strategy, describeTrial(result, trial)))
	}
	if counts {
		p.done++
		p.stepBegan = time.Now()
	}
}

// Note tells of something that takes a while, or that the user should know now.
func (p *progress) Note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.println(text)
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
	case trial.Passed:
		return " " + campaign.Load(*trial.Step) + ": passed"
	}
	return fmt.Sprintf(" %s: failed (%s)", campaign.Load(*trial.Step), trial.LimitedBy)
}
