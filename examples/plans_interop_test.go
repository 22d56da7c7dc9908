//go:build interop

package examples

import "testing"

// These leave out the plans' searches, which plans_long_test.go runs.

func TestTheCIPlanFailsWhenTheOwnerCheckIsTakenOut(t *testing.T) {
	t.Parallel()
	gatePlanNeedsTheOwnerCheck(t, "known limits: mine (late-release)", "--only", "a rush", "--only", "known limits")
}

func TestTheDesignPlanTellsTheDesignsApartOnOnePage(t *testing.T) {
	t.Parallel()
	designPlanTellsTheDesignsApart(t, "--only", "steady load", "--only", "a holder stalls or dies")
}
