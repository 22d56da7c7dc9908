// Package htmlpage draws a saved run as one HTML file that works offline.
package htmlpage

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/lockbench/lockbench/results"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed sort.js
	sortJS string
)

// A page is everything that the template shows.
type page struct {
	Style    template.CSS
	Script   template.JS
	Subtitle string
	Answer   answer
	Glance   glance
	Matrix   matrix
	Table    table
	Sections []section
	Findings findings
	Facts    facts
}

// Write draws the page. Its size is bounded whatever the run's: where rows or
// charts are left out, the page says so.
func Write(w io.Writer, run *results.Run) error {
	// Parsed here and not at start-up, which every worker process would pay for.
	layout, err := template.New("page").Funcs(template.FuncMap{"prose": prose, "plain": plain}).Parse(pageHTML)
	if err != nil {
		return err
	}
	s := newStudy(run)
	found := s.findings()
	return layout.Execute(w, page{
		Style:    template.CSS(pageCSS),
		Script:   template.JS(sortJS),
		Subtitle: s.subtitle(),
		Answer:   s.answer(),
		Glance:   s.glance(),
		Matrix:   s.matrix(found.anchors),
		Sections: s.sections(),
		Findings: found,
		Table:    s.table(),
		Facts:    s.facts(),
	})
}
