package coordinator

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/results"
)

// warmingBuyers is enough to fill a service's pools, and too few to swamp one that is cold.
const warmingBuyers = 32

// rushAfterWarmUp first has a few buyers buy again and again, at the instances that the rush will meet.
// That sale is counted like any other, so that no late order of it lands after the reset.
func (s *session) rushAfterWarmUp(ctx context.Context) (Report, error) {
	warming := s.Trial
	warming.Duration, warming.Warmup, s.Warmup = s.Warmup, 0, 0
	warming.Clients, warming.Procs = min(s.Clients, warmingBuyers), 1
	warming.Clicks, warming.Ramp, warming.Spike, warming.Patience, warming.Retries = 1, 0, false, 0, 0
	warming.During, warming.Trace, warming.History = nil, false, nil
	first := newSession(warming)
	first.site = s.site
	warmUp, err := first.runSale(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("during the warm-up, %w", err)
	}
	s.site.Forget()
	report, err := s.runSale(ctx)
	if warmUp.Verdict == results.Unsafe {
		report.Stale = warmUp.Stale
	}
	if warmUp.Verdict == results.Unsafe && report.Verdict != results.Unsafe && err == nil {
		report.Verdict, report.Evidence = results.Unsafe, "during the warm-up, which the figures leave out: "+warmUp.Evidence
	}
	return report, err
}
