package coordinator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
)

// A barrier holds a service's workers until all have done the steps before the one that
// races. Only then may they connect: an idle connection can occupy one of the service's workers.
type barrier struct {
	mu      sync.Mutex
	missing int
	total   wire.Prepared
	all     chan struct{}
}

func newBarrier(workers int) *barrier { return &barrier{missing: workers, all: make(chan struct{})} }

// pass has a worker prepare its people. That has no time limit beyond each request's own.
func (b *barrier) pass(ctx context.Context, w *worker) error {
	report, err := w.ask(ctx, wire.Instruction{Kind: wire.Prepare, Plan: &w.plan})
	if err != nil {
		return err
	}
	b.mu.Lock()
	b.total.People += report.Prepared.People
	b.total.Failed += report.Prepared.Failed
	b.total.Steps = results.AddSteps(b.total.Steps, report.Prepared.Steps)
	b.total.Exchanges = append(b.total.Exchanges, report.Prepared.Exchanges...)
	if b.missing--; b.missing == 0 {
		close(b.all)
	}
	b.mu.Unlock()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-b.all:
	}
	if b.total.People > 0 && b.total.Failed == b.total.People {
		return nobodyPrepared{b.total}
	}
	return nil
}

// nobodyPrepared is the error of a flow that broke off for every person before the sale.
type nobodyPrepared struct{ wire.Prepared }

func (n nobodyPrepared) Error() string {
	var failures []string
	for _, step := range n.Steps {
		if step.Errors > 0 {
			failures = append(failures, fmt.Sprintf("for %d of %d buyers, %s", step.Errors, n.People, step.Failure()))
		}
	}
	return "no buyer got as far as the sale: " + strings.Join(failures, "; and ")
}

// blameStep names the step that no buyer got past, since that explains whatever else is in doubt.
// The cancels that were asked for did not happen either if one of their steps always failed.
func (r *Report) blameStep() {
	i := slices.IndexFunc(r.Steps, func(step results.FlowStep) bool { return step.Count > 0 && step.Errors == step.Count })
	if i >= 0 && r.Verdict != results.Unsafe {
		r.Verdict, r.Evidence = results.Inconclusive, "a step failed for every buyer who reached it: "+r.Steps[i].Failure()
	}
	ran := map[string]int64{}
	for _, step := range r.Steps {
		ran[step.Operation] += step.Count
		if step.Share > 0 && ran[step.Operation] == 0 && r.Verdict == results.Safe {
			r.Verdict = results.Inconclusive
			r.Evidence = fmt.Sprintf("no buyer ran the operation %q, so it was not tested: "+
				"too few got past the step that its after names. Send more buyers, or raise its share", step.Operation)
		}
	}
}
