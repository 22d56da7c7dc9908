package results_test

import (
	"os"
	"path/filepath"
	"reflect"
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
		{"strategy": "mysql-row", "fault": "failover", "skipped": "lockbench starts one MySQL server, with no replica to promote; replicas get no locks"},
		{"strategy": "lua", "fault": "restart", "skipped": "lockbench never kills or restarts your server"}]}`)))
	if r := run.Results[0]; r.Procs != 2 || r.Items != 3 || r.Segments != 1 || r.Pool != 7 || r.AddRTTMs != 2 || !r.Fenced || run.Results[1].Procs != 4 {
		t.Errorf("got %+v", run.Results[:2])
	}
	for i, want := range []bool{false, true, true, true, false} {
		if r := run.Results[i]; r.Inapplicable != want {
			t.Errorf("%q is inapplicable: %v", r.Skipped, r.Inapplicable)
		}
	}
}

func TestTheManualNamesEveryFieldOfTheSavedFormat(t *testing.T) {
	manual := string(must(os.ReadFile(filepath.Join("..", "docs", "results.md"))))
	seen := map[reflect.Type]bool{} // a plan's run holds runs
	var check func(reflect.Type)
	check = func(kind reflect.Type) {
		if seen[kind] {
			return
		}
		seen[kind] = true
		switch kind.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(manual, "`"+name+"`") {
					t.Errorf("docs/results.md does not name %s of %s", name, kind.Name())
				}
				if field.IsExported() {
					check(field.Type)
				}
			}
		default:
		}
	}
	check(reflect.TypeFor[results.Run]())
}
