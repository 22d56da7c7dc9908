package report_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

func TestAnExperimentThatCouldNotRunIsAnErrorInJUnit(t *testing.T) {
	const cause = "it could not finish: connection refused"
	failed := runtest.Run()
	failed.Complete, failed.Warnings = false, []string{cause}
	plan := runtest.Plan(
		results.Experiment{
			Name: "fine",
			Run:  runtest.Of(results.CommandRun, "safe", runtest.Result("lua", runtest.Trial(400))),
		},
		results.Experiment{Name: "ungated", Run: failed},
		results.Experiment{Name: "never begun"},
	)
	plan.Complete = false
	for run, want := range map[*results.Run]map[string]string{plan: {"fine": "", "ungated": cause,
		"never begun": "ended before"}, failed: {"lockbench run": cause}} {
		var junit struct {
			Suites []struct {
				Name   string `xml:"name,attr"`
				Errors int    `xml:"errors,attr"`
				Error  string `xml:"testcase>error"`
				Output string `xml:"system-out"`
			} `xml:"testsuite"`
		}
		if err := xml.Unmarshal([]byte(write(t, report.JUnit, run)), &junit); err != nil {
			t.Fatal(err)
		}
		for _, suite := range junit.Suites {
			fails := want[suite.Name] != ""
			if !strings.Contains(suite.Error, want[suite.Name]) || (suite.Errors == 1) != fails ||
				!fails && strings.Contains(suite.Output, cause) {
				t.Errorf("got %+v", suite)
			}
			delete(want, suite.Name)
		}
		if len(want) > 0 {
			t.Errorf("these have no suite: %v", want)
		}
	}
}
