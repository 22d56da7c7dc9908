package view

import (
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// statements sets the two purchases of a finding about a service side by side.
func statements(f results.Finding) document.Sides {
	return document.Sides{Headings: f.Sides, Lines: mapped(f.Statements, func(s results.Statement) document.SideLine {
		return document.SideLine{Right: s.Side == 2, Label: s.Server, Text: s.Text + when(s.Times > 1, " ("+whole(s.Times)+" times)"), Mark: s.Mark}
	})}
}
