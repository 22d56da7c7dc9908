package view

import (
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// flowSteps has a table for each result that ran a flow, so that the slow step can be seen.
func (v *view) flowSteps() (blocks []document.Block) {
	for _, r := range v.all {
		if len(r.Trials) == 0 {
			continue
		}
		title, trials := "The steps of the flow"+when(len(v.all) > 1, ": "+v.names.Name(r)), r.Trials
		if step := trials[len(trials)-1].Step; step != nil {
			trials = trials[len(trials)-1:]
			title += ", at the last load tried (" + when(step.Rate > 0, display.Number(step.Rate)+" a second") + when(step.Rate == 0, display.Count(step.Clients, "buyer")) + ")"
		} else if len(trials) > 1 {
			title += fmt.Sprintf(", all %d trials together", len(trials))
		}
		var steps []results.FlowStep
		for _, t := range trials {
			steps = results.AddSteps(steps, t.Steps)
		}
		if len(steps) > 0 {
			blocks = append(blocks, flowTable(title, steps))
		}
	}
	return blocks
}

func flowTable(title string, steps []results.FlowStep) document.Table {
	table := document.Table{Title: title, Columns: append([]document.Column{words("step")}, numbers("count", "requests", "errors", "p50", "p99", "max")...)}
	for _, s := range steps {
		name := s.Name + when(s.Together && len(steps) > 1, " (races)") + when(s.Cancel && !strings.Contains(strings.ToLower(s.Name), "cancel"), " (cancels)")
		row := document.Cells(name, whole(s.Count), whole(s.Requests), whole(s.Errors))
		row[3].Bad = s.Errors > 0
		for _, ms := range []float64{s.Latency.P50Ms, s.Latency.P99Ms, s.Latency.MaxMs} {
			cell := document.Cell{Text: document.Absent}
			if s.Count > 0 {
				cell = document.Cell{Text: display.Ms(ms), Value: &ms}
			}
			row = append(row, cell)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// exchanges show what each traced buyer sent to a service, and what came back.
func (v *view) exchanges() (blocks []document.Block) {
	for _, r := range v.all {
		for i, t := range r.Trials {
			for _, own := range grouped(t.Exchanges, func(e results.Exchange) string { return e.Buyer }) {
				title := "Requests of buyer " + own[0].Buyer + when(len(r.Trials) > 1, fmt.Sprintf(", trial %d", i+1))
				list := document.List{Title: title}
				for _, e := range own {
					list.Items = append(list.Items, exchangeItems(e)...)
				}
				blocks = append(blocks, list)
			}
		}
	}
	return blocks
}

func exchangeItems(e results.Exchange) []document.Item {
	sent := e.Request + when(len(e.Cookies) > 0, " | cookies: "+strings.Join(e.Cookies, ", ")) + when(e.Instance > 1, fmt.Sprintf(" | to instance %d", e.Instance))
	items := []document.Item{{About: e.Step, Text: sent}}
	if e.Status != 0 {
		items = append(items, document.Item{Text: fmt.Sprintf("  <- %d after %s%s", e.Status, display.Ms(e.TookMs), when(e.Reply != "", ": "+e.Reply))})
	}
	return append(items, document.Item{Text: "  => " + when(len(e.Captured) > 0, "captures "+strings.Join(e.Captured, ", ")+"; ") + e.Result})
}
