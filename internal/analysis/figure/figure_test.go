package figure

import (
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/results"
)

// A description names its field as text, which the compiler cannot check.
func TestEveryFigureGoesFromItsTrialsToItsResult(t *testing.T) {
	for _, f := range All {
		if ofStrikes[f.Name] != nil {
			continue
		}
		run := results.Run{Results: []results.Result{{Trials: make([]results.Trial, 3)}}}
		for i, value := range []float64{1, 7, 2} {
			jsonfield.SetNumber(&run.Results[0].Trials[i], f.Field(), value)
		}
		results.Summarize(&run)
		want := 2.0 // the median
		if f.Name == "sold" || f.Name == "stock_left" {
			want = 1 // the worst trial's
		} else if f.Unit == described.Count {
			want = 7
		}
		if got := Named(f.Field()).In(&run.Results[0]); got == nil || *got != want {
			t.Errorf("%s is not %v: does results.Trial have %s?", f.Name, want, f.Field())
		}
	}
}
