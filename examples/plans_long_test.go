//go:build long

package examples

import "testing"

func TestTheWholeCIPlanNamesTheBrokenPromise(t *testing.T) {
	gatePlanNeedsTheOwnerCheck(t, "promises: mine (release)")
}

func TestTheWholeDesignPlanRuns(t *testing.T) {
	designPlanTellsTheDesignsApart(t)
}
