package view

import (
	"cmp"
	"fmt"

	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// traces tell each traced trial step by step, and then what went wrong in it.
func (v *view) traces() []document.Block {
	var blocks []document.Block
	for _, r := range v.all {
		for i, t := range r.Trials {
			if len(t.Trace) == 0 || len(t.Exchanges) > 0 {
				continue
			}
			title := "Step by step: " + v.names.Name(r)
			if len(r.Trials) > 1 {
				title += fmt.Sprintf(", trial %d", i+1)
			}
			blocks = append(blocks, document.Table{
				Title: title,
				Columns: []document.Column{
					{Heading: "time"}, {Heading: "process"}, {Heading: "buyer", Words: true},
					{Heading: "step", Words: true}, {Heading: "result", Words: true},
				},
				Rows: mapped(t.Trace, eventRow), Keys: 3,
			}, document.List{Title: "What went wrong", Items: mapped(t.Violations, func(v results.Violation) document.Item {
				return document.Item{About: eventTime(v.AtMs), Text: v.Text}
			})})
		}
	}
	return blocks
}

func eventRow(e results.Event) []document.Cell {
	process := document.Absent
	if e.Process > 0 {
		process = whole(int64(e.Process))
	}
	row := document.Cells(eventTime(e.AtMs), process, cmp.Or(e.Buyer, document.Absent), e.Step, e.Result)
	if e.Step == results.EventFault || e.Step == results.EventKilled {
		row[3].Verdict = results.Unsafe
	}
	return row
}

// eventTime keeps one unit and the digits that put steps in order.
func eventTime(ms float64) string { return fmt.Sprintf("%.2fms", ms) }
