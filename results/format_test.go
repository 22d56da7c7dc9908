package results_test

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestResultsSavedWithoutTheirSettingsGetThemFromTheRun(t *testing.T) {
	run := must(results.Read(strings.NewReader(`{"format": 1, "command": "faults",
		"settings": {"procs": 4, "items": 3, "pool": 7, "add_rtt_ms": 2}, "results": [
		{"strategy": "handoff", "clients": 2, "skipped": "etcd is not installed"},
		{"strategy": "atomic", "clients": 2, "fault": "nested", "skipped": "there is no lock to strike"},
		{"strategy": "local", "fault": "restart", "skipped": "this lock has no server"},
		{"strategy": "mysql-row", "fault": "failover",
			"skipped": "lockbench starts one MySQL server, with no replica to promote; replicas get no locks"},
		{"strategy": "http", "procs": 1, "skipped": "lockbench has no failover of mysql", "inapplicable": true},
		{"strategy": "lua", "fault": "restart", "skipped": "lockbench never kills or restarts your server"}]}`)))
	if r := run.Results[0]; r.Procs != 2 || r.Items != 3 || r.Segments != 1 || r.Pool != 7 || r.AddRTTMs != 2 ||
		!r.Fenced ||
		run.Results[1].Procs != 4 {
		t.Errorf("got %+v", run.Results[:2])
	}
	for i, want := range []bool{false, true, true, false, false, false} {
		if r := run.Results[i]; r.Inapplicable != want || r.Service != (r.Strategy == "http") {
			t.Errorf("%q is inapplicable: %v", r.Skipped, r.Inapplicable)
		}
	}
}

func TestASearchForATargetKeepsItsOwnSegments(t *testing.T) {
	run := must(results.Read(strings.NewReader(`{"format": 1, "command": "capacity", "settings": {"target": 500},
		"results": [{"strategy": "handoff", "procs": 0, "segments": 4}]}`)))
	if got := run.Results[0].Segments; got != 4 {
		t.Errorf("it has %d segments", got)
	}
}
