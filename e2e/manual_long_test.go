//go:build long && unix

package e2e

import "testing"

func TestTheManualShowsWhatItsComparisonOfDesignsPrints(t *testing.T) {
	expectExamples(t, "../docs/choosing.md", true)
	expectExamples(t, "../docs/capacity.md", true)
}
