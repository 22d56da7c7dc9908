package coordinator

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

func TestTheGeneratorIsBlamedOnlyForItsOwnLimits(t *testing.T) {
	for name, c := range map[string]struct {
		workerCores, serverCores float64
		origin                   string
		burst                    bool
		backlog                  int64
		lockWait, poolWait       time.Duration
		remedy                   string
	}{
		"a slow lock":             {backlog: 1000, lockWait: 9 * time.Second},
		"a busy server elsewhere": {serverCores: 0.98, origin: results.OriginGuest, poolWait: 9 * time.Second},
		"a short burst":           {burst: true, workerCores: 2},
		"busy workers":            {workerCores: 1.9, remedy: "--procs"},
		"workers and a private server": {workerCores: 1.2, serverCores: 0.7, origin: results.OriginPrivate,
			remedy: "--procs"},
		"a small pool":    {poolWait: 9 * time.Second, remedy: "--pool"},
		"too few clients": {backlog: 1000, remedy: "--clients"},
	} {
		total := wire.Done{Elapsed: 2 * time.Second, StorePoolWait: c.poolWait, Cores: 2, Threads: 4}
		if c.burst {
			total.Elapsed = time.Millisecond
		}
		total.CPU = time.Duration(c.workerCores * float64(total.Elapsed))
		s := &session{serverCores: &c.serverCores, workers: []*worker{{ready: &wire.Ready{}, done: total}}}
		s.Clients = 8
		s.Store = &servers.Service{Kind: strategies.Redis, Info: results.Server{Origin: c.origin}}
		found := audit.Findings{Trial: results.Trial{Backlog: c.backlog}, Busy: 10 * time.Second, LockWait: c.lockWait}
		got := s.generatorLimit(total, found)
		if (got == "") != (c.remedy == "") || !strings.Contains(got, c.remedy) {
			t.Errorf("%s: got %q, want one that names %q", name, got, c.remedy)
		}
	}
}

func TestAStepThatAlwaysFailsIsNotMerelyTooLightALoad(t *testing.T) {
	var r Report
	r.Verdict = results.Inconclusive
	r.Uncontested = true
	r.Steps = []results.FlowStep{{Name: "pay", Count: 3, Errors: 3}}
	r.blameStep()
	if r.Verdict != results.Inconclusive || r.Uncontested || !strings.Contains(r.Evidence, "failed for every buyer") {
		t.Errorf("%s, uncontested %v: %s", r.Verdict, r.Uncontested, r.Evidence)
	}
}
