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
	warming.Duration = s.Warmup
	warming.Warmup = 0
	s.Warmup = 0
	warming.Clients = min(s.Clients, warmingBuyers)
	warming.Procs = 1
	warming.Clicks = 1
	warming.Ramp = 0
	warming.Spike = false
	warming.Patience = 0
	warming.Retries = 0
	warming.During = nil
	warming.Trace = false
	warming.History = nil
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
		if report.Verdict != results.Unsafe && err == nil {
			report.Verdict = results.Unsafe
			report.Evidence = "during the warm-up, which the figures leave out: " + warmUp.Evidence
		}
	}
	return report, err
}
