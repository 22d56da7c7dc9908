package view

import (
	"fmt"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const shownCulprits = 5

// culprits names the buyers behind an unsafe service's violations.
func (v *view) culprits() document.List {
	list := document.List{Title: "Buyers to search for in the service's logs", Unbroken: true}
	for _, r := range v.measured {
		all := results.WorstTrial(r.Trials).Culprits
		about := when(len(v.all) > 1, v.names.Name(r))
		for _, c := range all[:min(len(all), shownCulprits)] {
			list.Items = append(list.Items, document.Item{About: about, Text: c.Text})
		}
		if len(all) > shownCulprits {
			list.Items = append(list.Items, document.Item{About: about, Text: fmt.Sprintf("the run saved as JSON names %d more, under \"culprits\"", len(all)-shownCulprits)})
		}
	}
	return list
}

// counting tells how far a service's counts were put to the test.
func (v *view) counting() document.Aside {
	var watched []float64
	uncontested, uncounted := false, false
	for _, r := range v.measured {
		for _, t := range r.SummaryTrials() {
			uncounted = uncounted || r.Strategy == httpStrategy && t.Verdict == results.Safe && t.CountsWatchedMs == nil && t.LostOrders == nil && t.StockLeft == nil
			if t.CountsWatchedMs != nil {
				watched = append(watched, *t.CountsWatchedMs)
				uncontested = uncontested || t.Verdict == results.Safe && t.Outcomes.SoldOut == 0 && orZero(t.StockLeft) > 0
			}
		}
	}
	return document.Aside{display.Join(" ",
		when(len(watched) > 0, "The service's counts were watched for "+span(watched, display.Ms)+" after the sale."),
		when(uncounted, "Only the service's replies were checked, and not its orders or its stock. To check those, give --list-orders and --count-stock."),
		when(uncontested, "The stock did not run out, so the last unit was not contested. To test that, run a rush with more buyers than units."))}
}
