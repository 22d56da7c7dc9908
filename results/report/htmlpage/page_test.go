package htmlpage

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func render(t testing.TB, run *results.Run) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, run); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestASkippedResultShowsItsReason(t *testing.T) {
	page := render(t, &results.Run{Results: []results.Result{{Strategy: "etcd", Skipped: "etcd is not installed"}}})
	if !strings.Contains(page, "etcd is not installed") {
		t.Error("the reason is missing")
	}
}
