// Package htmlpage draws a saved run as one HTML file that works offline.
package htmlpage

import (
	"io"

	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

// Write draws the page. Its size is bounded whatever the run's: where rows or
// charts are left out, the page says so.
func Write(w io.Writer, run *results.Run) error { return document.WriteHTML(w, view.Page(run)) }
