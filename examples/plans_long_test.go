//go:build long

package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestTheWholeCIPlanNamesTheBrokenPromise(t *testing.T) {
	gatePlanNeedsTheOwnerCheck(t, "promises: mine (release)")
}

func TestTheWholeDesignPlanRuns(t *testing.T) {
	designPlanTellsTheDesignsApart(t)
}

// Whether a design is fast enough depends on the machine, so the exit status may be 0 or 1.
func TestTheWholeSalePlanAnswersItsThreeQuestions(t *testing.T) {
	root := t.TempDir()
	run, _, stderr := runPlan(t, root, "whole-sale.yaml", "--strategy", "atomic,queue", "--out", "sale.html")
	if !run.Complete {
		t.Fatal(stderr)
	}
	page, err := os.ReadFile(filepath.Join(root, "sale.html"))
	must(t, err)
	_, rest, _ := strings.Cut(string(page), "<body>")
	for _, part := range []string{"<h1>", "instances for the peak", "MySQL replica lags", "lost order",
		"Experiment: opening spike", "20 items"} {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing from the page, or out of order", part)
		}
	}
	want := map[string]results.Verdict{"MySQL fails over": results.Safe, "MySQL replica lags": results.Unsafe}
	for _, e := range run.Experiments {
		for _, r := range e.Run.Results {
			if verdict, known := want[e.Name]; known && r.Verdict != verdict {
				t.Errorf("%s: %s is %s, want %s", e.Name, r.Strategy, r.Verdict, verdict)
			}
		}
	}
}

func TestTheTicketPlanJudgesBothDesignsThreeWays(t *testing.T) {
	run, status, stderr := runPlan(t, "tickets", "../tickets/plan.yaml")
	if !run.Complete || status != 1 {
		t.Fatalf("exit %d\n%s", status, stderr)
	}
	races, spike, capacity := run.Experiments[0].Run, run.Experiments[1].Run, run.Experiments[2].Run
	if races.Results[0].Verdict != results.Broken || races.Results[1].Verdict != results.Safe {
		t.Errorf("the races: %+v", races.Results)
	}
	if r := spike.Results[1]; r.Verdict != results.Safe || r.Trials[0].Abandoned == 0 {
		t.Errorf("the spike: %+v", r)
	}
	for _, r := range capacity.Results {
		if r.Capacity == nil || *r.Capacity.Rate == 0 {
			t.Errorf("the capacity of %s: %+v", r.Strategy, r.Capacity)
		}
	}
}
