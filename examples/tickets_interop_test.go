//go:build interop

package examples

import (
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestCheckTellsTheTicketShopsDesignsApart(t *testing.T) {
	run, _, stderr := runPlan(t, "tickets", "../tickets/plan.yaml", "--only", "races",
		"--experiment", "pay+pay/provider-post-charges")
	rows := run.Experiments[0].Run.Results
	if len(rows) != 2 || rows[0].Verdict != results.Broken || rows[1].Verdict != results.Safe {
		t.Fatalf("%+v\n%s", rows, stderr)
	}
	if cause := rows[0].Promises[0].Findings[0].Cause; cause == nil || cause.On != "holds" {
		t.Errorf("the cause is %+v", cause)
	}
}
