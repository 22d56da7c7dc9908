package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/results"
)

// run runs the request, and prints and saves whatever was finished.
func (r request) run(ctx context.Context) error {
	c := campaign.New(r.config)
	run := &results.Run{
		Format: results.Format, Command: r.config.Command, Started: time.Now().UTC().Truncate(time.Second),
		Settings: r.settings, Host: thisHost(), Warnings: []string{},
	}
	update := func() {
		run.Results = c.Results()
		results.Summarize(run)
	}
	progress := &progress{label: c.Label, afterTrial: func() {
		if len(r.files) > 0 {
			update()
			_ = save(r.files, run) // the last save reports a lasting failure
		}
	}}

	err := c.Run(ctx, progress)
	progress.finish()
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	run.Complete = err == nil
	if progress.begun {
		update()
		err = errors.Join(err, save(r.files, run), show(r.format, run))
	}
	if err = errors.Join(err, c.Close()); err != nil {
		return couldNotRun(err)
	}

	misses := c.Misses()
	for _, miss := range misses {
		fmt.Fprintln(os.Stderr, "missed:", oneLine(miss))
	}
	if len(misses) > 0 {
		return exitError{exitMissed, errors.New("--require was missed")}
	}
	return nil
}
