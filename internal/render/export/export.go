// Package export writes a saved run for other programs.
package export

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

// JSON writes the saved format.
func JSON(w io.Writer, run *results.Run) error {
	text, err := json.MarshalIndent(struct {
		*results.Run
		Notes []string `json:"notes,omitempty"`
	}{run, view.Notes(run)}, "", "  ")
	if err != nil {
		return err
	}
	escape := func(control string) string { return fmt.Sprintf(`\u%04x`, []rune(control)[0]) }
	_, err = fmt.Fprintln(w, controls.ReplaceAllStringFunc(string(text), escape))
	return err
}

// controls are the control and direction characters that encoding/json lets through. A terminal would obey them.
var controls = regexp.MustCompile("[\u007f-\u009f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")

// An entry is a result, wherever it stands in a run or a plan.
type entry struct {
	*results.Result
	experiment string
	run        *results.Run
	swept      []*label.Setting
}

func entries(run *results.Run) (all []entry) {
	for _, e := range view.Parts(run) {
		swept := label.For(e.Run.Results).Swept
		for i := range e.Run.Results {
			all = append(all, entry{&e.Run.Results[i], e.Name, e.Run, swept})
		}
	}
	return all
}

var notInName = regexp.MustCompile(`[^\pL\pN._-]`)

// identity names a result by key=value pairs with no spaces, commas or slashes.
// Its first pairs do not depend on what else the run holds, so runs can be compared.
func (e entry) identity() string {
	var pairs []string
	add := func(key, value string) {
		if value != "" {
			pairs = append(pairs, key+"="+notInName.ReplaceAllString(value, "_"))
		}
	}
	add("experiment", e.experiment)
	add("strategy", e.Strategy)
	add("fault", e.Fault)
	for _, s := range label.Settings {
		if s == label.Clients || s == label.Hold || s == label.Rate && e.Rate > 0 || slices.Contains(e.swept, s) {
			add(s.Flag, s.Spell(s.Of(e.Result)))
		}
	}
	return strings.Join(pairs, "/")
}

// remarks are the notes and the warnings about the run as a whole.
func remarks(run *results.Run) []string {
	all := view.Notes(run)
	for _, e := range view.Parts(run) {
		all = append(all, e.Run.Warnings...)
	}
	return all
}
