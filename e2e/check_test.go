package e2e

import (
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
)

func expectPromisesKept(t *testing.T, words string) {
	t.Helper()
	r := sell(t, "check "+words).Results[0]
	if r.Skipped != "" {
		servertest.Missing(t, r.Skipped)
	}
	if r.Verdict != results.Safe || r.Experiments == 0 {
		t.Errorf("%s after %d experiments: %+v", r.Verdict, r.Experiments, r.Promises)
	}
}

func TestACheckHasMoreConnectionsThanPostgresAllowsByDefault(t *testing.T) {
	t.Parallel()
	expectPromisesKept(t, "--strategy pg-advisory --experiment contention/other-process")
}
