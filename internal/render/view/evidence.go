package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxTimelinesEach = 4
	openFindings     = 2
)

// A finding is a line of evidence, with the stories that a page can draw of it.
type finding struct {
	document.Item
	result  *result
	stories []results.Violation
	// shade says that two holds at once in a story are an overlap.
	shade bool
}

func findingList(all []finding) document.List {
	return document.List{Items: mapped(all, func(f finding) document.Item { return f.Item }), Unbroken: true}
}

// evidenceOf is what led to a result's verdict or, if that is safe, what it does not cover.
func evidenceOf(r *result) string {
	alike := where(r.Trials, func(t trial) bool { return t.Verdict == r.Verdict })
	often := whenf(len(r.Trials) > 1, "in %d of %d trials", len(alike), len(r.Trials))
	return display.Join(", ", often, worstTrial(r).Evidence)
}

func hasEvidence(r *result) bool {
	return len(r.Trials) > 0 && (!isSafe(r) || r.Service && worstTrial(r).Evidence != "")
}

func (v *view) evidence() document.List {
	return unbroken(v.eachResult("Evidence", func(r *result) string {
		separator := either(len(r.Trials) > 1, " ", ", ")
		return when(hasEvidence(r), display.Join(separator, VerdictCell(r).Text, evidenceOf(r)))
	}))
}

// findings are the results with evidence or a story.
func (v *view) findings() (all []finding) {
	for _, r := range v.measured {
		worst := worstTrial(r)
		stories := worst.Violations
		if len(worst.Trace) > 0 {
			stories = slices.Concat([]results.Violation{{Text: "the whole run", Events: worst.Trace}}, stories)
		}
		if len(stories) > 0 || hasEvidence(r) {
			item := document.Item{About: v.names.Name(r), Text: evidenceOf(r), Verdict: r.Verdict}
			all = append(all, finding{item, r, stories, orZero(worst.Overlaps) > 0})
		}
	}
	return all
}

const timelineKey = "Click a line to open its timeline. Each buyer has a lane, with its process (p1, p2) above it. " +
	"Time runs downwards, one step to a row. A blue bar means that the buyer holds the lock, and shading means " +
	"that two hold it at once. R and W are the read and the write of the stock. A dashed line is the fault."

// illustrated has the findings, worst first, with as many timelines as fit.
func (v *view) illustrated(pictures bool) block {
	all := sortedBy(v.command.findings(), func(f finding) int { return -f.Verdict.Severity() })
	var drawn, saved int
	for i, f := range pointers(first(document.MaxItems, all)) {
		f.ID = v.anchor + "finding-" + whole(i+1)
		f.Open = i < openFindings
		v.links[f.result] = cmp.Or(v.links[f.result], f.ID)
		saved += len(f.stories)
		if !pictures {
			continue
		}
		for _, story := range first(min(maxTimelinesEach, document.MaxItems/len(all)+1), f.stories) {
			oneLock := story.Kind != "" || f.result.Items <= 1 && f.result.Segments <= 1
			f.Timelines = append(f.Timelines, timeline(story, oneLock && f.shade))
			drawn++
		}
	}
	note := whenf(drawn < saved,
		"Showing %d of the %d timelines of the worst trials. The run saved as JSON has them all.", drawn, saved)
	return group(document.Hint{when(drawn > 0, timelineKey)}, findingList(all), document.Aside{note})
}

// isWeak tells whether a cell's verdict leaves the data wrong, or in doubt.
func isWeak(c gate.Cell) bool { return results.Verdict(c.Found).WorseThan(results.Overlap) }

func isMissed(c gate.Cell) bool { return c.Decision == gate.Missed }

func why(c gate.Cell) string { return cmp.Or(strings.Join(c.Reasons, "; "), c.Evidence) }

// foundCell takes a verdict, a promise's status, or why there is neither.
func foundCell(word string) document.Cell {
	if word == string(results.StatusKept) || results.Verdict(word).WorseThan("") {
		return statusCell(results.Status(word))
	}
	return textCell(strings.ReplaceAll(word, "_", " "))
}
