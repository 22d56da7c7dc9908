package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
)

// struckTrial stands for a result under strikes: of those with its verdict, the
// one that was slowest to recover.
func struckTrial(r *result) trial {
	trials := r.SummaryTrials()
	if len(trials) == 0 {
		return trial{}
	}
	return slices.MinFunc(trials, func(a, b trial) int {
		return cmp.Or(worseFirst(a.Verdict, b.Verdict), cmp.Compare(orZero(recovered.Of(b)), orZero(recovered.Of(a))))
	})
}

func hasCourse(r *result) bool {
	return has(r.Trials, func(t trial) bool { return len(t.Struck)+len(t.Course) > 0 })
}

// strikes has a row for each strike that landed, and explains each "never".
func (v *view) strikes() block {
	title := "Strikes" + when(v.isRepeated(), ", in the trial with the worst verdict and the slowest recovery")
	keys := append(v.keyColumns(), wordColumn("strike"))
	t := newTable(title, keys, numberColumns("at", "for", "no_sales", "recovered"), wordColumns("what happened"))
	t.Keys = len(keys)
	for _, r := range v.measured {
		for _, s := range struckTrial(r).Struck {
			t.Add(v.keyCells(r), textCell(s.Kind),
				numberCell(&s.AtMs, display.Ms),
				timeCell(s.ForMs),
				numberCell(&s.NoSalesMs, display.Ms),
				numberCell(new(figure.Recovered(s)), recovered.Spell),
				document.Cell{Text: s.Text})
		}
	}
	return group(t, unbroken(v.eachResult("Why the sale did not recover", func(r *result) string {
		for _, s := range struckTrial(r).Struck {
			if s.WhyNotRecovered != "" { // a later strike met a sale that was already down
				return fmt.Sprintf("it never recovered from the %s, because %s.", s.Kind, s.WhyNotRecovered)
			}
		}
		return ""
	})))
}

// shrunk gives the shortest schedules that showed the failures of random ones.
func (v *view) shrunk() document.List {
	return unbroken(v.eachResult("The fewest strikes that still caused the failure", func(r *result) string {
		s := orZero(r.Shrunk)
		return whenf(r.Shrunk != nil, "--during %s was %s in %d of %s",
			s.During, document.VerdictCell(s.Verdict).Text, s.Showed, display.Count(s.Reruns, "rerun"))
	}))
}
