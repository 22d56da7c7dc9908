package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// isWeak tells whether a cell's verdict leaves the data wrong, or in doubt.
func isWeak(c gate.Cell) bool { return results.Verdict(c.Found).WorseThan(results.Overlap) }

func isMissed(c gate.Cell) bool { return c.Decision == gate.Missed }

// failures has a row for each result that was not safe or missed a requirement.
func (v *view) failures() document.Table {
	t := document.Table{Columns: mapped([]string{"strategy", "verdict", "what went wrong"}, words)}
	for _, c := range where(v.cells, func(c gate.Cell) bool { return isMissed(c) || isWeak(c) }) {
		row := failureRow(c)
		row[1].Link = v.links[c.Result]
		t.Rows = append(t.Rows, row)
	}
	return t
}

const failuresID = "failures"

// explanation is the place on a page that tells why a result was not safe.
func (v *view) explanation(r *result) string {
	return cmp.Or(v.links[r], when(r.Verdict.WorseThan(results.Overlap), v.anchor+failuresID))
}

func failureRow(c gate.Cell) []document.Cell {
	why := cmp.Or(strings.Join(mapped(c.Reasons, sentence), " "), sentence(c.Evidence))
	if r := c.Result; r != nil && isWeak(c) && len(r.SummaryTrials()) > 1 {
		why += fmt.Sprintf(" That was the verdict of %d of the %d trials.", trialsLikeTheWorst(r), len(r.Trials))
	}
	return []document.Cell{{Text: c.Name}, foundCell(c.Found), {Text: why}}
}

func trialsLikeTheWorst(r *result) int {
	return len(where(r.Trials, func(t results.Trial) bool { return t.Verdict == r.Verdict }))
}

// sentence makes a message stand alone. It capitalises only common words, since any
// other may be a name such as p99 or lua.
func sentence(message string) string {
	if first, _, _ := strings.Cut(message, " "); slices.Contains([]string{"a", "an", "the", "it", "its", "no", "buyer", "buyers", "lock"}, first) {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	return when(message != "", strings.TrimSuffix(message, ".")+".")
}

// foundCell takes a verdict, a promise's status, or why there is neither.
func foundCell(word string) document.Cell {
	if word == string(results.StatusKept) || results.Verdict(word).WorseThan("") {
		return statusCell(results.Status(word))
	}
	return document.Cell{Text: cmp.Or(strings.ReplaceAll(word, "_", " "), document.Absent)}
}
