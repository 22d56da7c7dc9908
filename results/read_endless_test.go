// The race detector would multiply the memory that this test fills.
//go:build !race

package results_test

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefusedAtTheSizeLimit(t *testing.T) {
	if _, err := results.Read(endless{}); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v", err)
	}
}
