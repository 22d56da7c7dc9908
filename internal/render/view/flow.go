package view

import (
	"cmp"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// flowSteps has a table for each result that ran a flow, so that the slow step can be seen.
func (v *view) flowSteps() block {
	return group(mapped(v.measured, func(r *result) block {
		trials := r.SummaryTrials()
		title := "The steps of the flow" + when(len(v.all) > 1, ": "+v.names.Name(r)) +
			whenf(len(trials) > 1, ", all %d trials together", len(trials))
		var steps []results.FlowStep
		for _, t := range trials {
			steps = results.AddSteps(steps, t.Steps)
			if isStep(t) {
				title += ", with " + either(t.Rate > 0, buyersASecond(t.Rate), display.Count(t.Clients, "buyer"))
			}
		}
		return flowTable(title, steps)
	})...)
}

func flowTable(title string, steps []results.FlowStep) document.Table {
	table := newTable(title, wordColumns("step"), numberColumns("count", "requests", "errors", "p50", "p99", "max"))
	for _, s := range steps {
		operation := cmp.Or(s.Operation, when(s.Cancel, "cancel"))
		name := strings.Join(distinct([]string{operation, s.Name}), ": ") +
			when(s.Together && len(steps) > 1, " (races)") +
			whenf(s.Share > 0, " (%s%% of buyers)", display.Number(100*s.Share))
		table.Add(document.Cells(name),
			countCell(s.Count, false), countCell(s.Requests, false), countCell(s.Errors, true),
			timeCell(s.Latency.P50Ms), timeCell(s.Latency.P99Ms), timeCell(s.Latency.MaxMs))
	}
	return table
}

func timeCell(ms float64) document.Cell { return positiveCell(ms, display.Ms) }

// exchanges show what each traced buyer sent to a service, and what came back.
func (v *view) exchanges() block {
	var blocks []block
	for _, r := range v.all {
		for i, t := range r.Trials {
			for _, own := range grouped(t.Exchanges, func(e results.Exchange) string { return e.Buyer }) {
				to := when(len(v.all) > 1, " to "+v.names.Name(r))
				title := "Requests of buyer " + own[0].Buyer + to + whichTrial(r, i)
				blocks = append(blocks, document.List{Title: title, Items: flat(own, exchangeItems)})
			}
		}
	}
	return group(blocks...)
}

func exchangeItems(e results.Exchange) []document.Item {
	sent := e.Request + fill(" | cookies: %s", commas(e.Cookies)) +
		whenf(e.Instance > 1, " | to instance %d", e.Instance)
	reply := whenf(e.Status != 0, "  <- %d after %s%s", e.Status, display.Ms(e.TookMs), fill(": %s", e.Reply))
	next := "  => " + fill("captures %s; ", commas(e.Captured)) + e.Result
	items := document.Items(nonEmpty(sent, reply, next)...)
	items[0].About = e.Step
	return items
}
