package coordinator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
)

// connectToService lets a service's workers connect, now that all have done the steps before the one
// that races. Before that, an idle connection could occupy one of the service's workers.
func connectToService(ctx context.Context, workers []*worker) error {
	var total wire.Prepared
	for _, w := range workers {
		total.People += w.prepared.People
		total.Failed += w.prepared.Failed
		total.Steps = results.AddSteps(total.Steps, w.prepared.Steps)
		total.Exchanges = append(total.Exchanges, w.prepared.Exchanges...)
	}
	if total.People > 0 && total.Failed == total.People {
		return nobodyPrepared{total}
	}
	connecting, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		connecting.Go(func() error { return w.ask(ctx, wire.Instruction{Kind: wire.Connect}) })
	}
	return connecting.Wait()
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
	i := slices.IndexFunc(r.Steps, func(step results.FlowStep) bool {
		return step.Count > 0 && step.Errors == step.Count
	})
	if i >= 0 && r.Verdict != results.Unsafe {
		r.Verdict = results.Inconclusive
		r.Evidence = "a step failed for every buyer who reached it: " + r.Steps[i].Failure()
	}
	ran := map[string]int64{}
	for _, step := range r.Steps {
		ran[step.Operation] += step.Count
		if step.Share > 0 && ran[step.Operation] == 0 && r.Verdict == results.Safe {
			r.Verdict = results.Inconclusive
			r.Uncontested = true
			r.Evidence = fmt.Sprintf("no buyer ran the operation %q, so it was not tested: "+
				"too few got past the step that its after names. Send more buyers, or raise its share", step.Operation)
		}
	}
}
