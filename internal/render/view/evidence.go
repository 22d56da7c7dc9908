package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxTimelinesEach = 4
	timelineBudget   = 1200 << 10 // bytes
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

// findings has one for every verdict but safe and, if asked, for every trace.
func (v *view) findings(traced bool) (all []finding) {
	for _, r := range v.measured {
		worst := results.WorstTrial(r.Trials)
		if len(r.Trials) == 0 {
			all = append(all, v.brokenPromises(r)...)
		} else if r.Verdict != results.Safe || traced && len(worst.Trace) > 0 {
			all = append(all, finding{result: r, Item: document.Item{
				About: v.names.Name(r), Verdict: r.Verdict,
				Text: when(len(r.Trials) > 1, fmt.Sprintf("in %d of %d trials", trialsLikeTheWorst(r), len(r.Trials))+when(worst.Evidence != "", ", ")) + worst.Evidence,
			}, shade: orZero(worst.Overlaps) > 0})
		}
	}
	return all
}

func (v *view) evidence() document.List {
	list := document.List{Title: when(v.Command != results.CommandCheck, "Evidence"), Unbroken: true}
	for _, f := range v.findings(false) {
		if trials := len(f.result.Trials); trials > 0 { // a page has a badge for the verdict
			f.Text = display.Join(when(trials == 1, ",")+" ", VerdictCell(f.result).Text, f.Text)
		}
		list.Items = append(list.Items, f.Item)
	}
	return list
}

const timelineKey = "Click a line to open its timeline. Each buyer has a lane, with its process (p1, p2) above it. Time runs downwards, one step to a row. " +
	"A blue bar means that the buyer holds the lock, and shading means that two hold it at once. R and W are the read and the write of the stock. A dashed line is the fault."

// illustratedEvidence has the findings with more to show than the table of failures
// does, worst first, with as many timelines as fit.
func (v *view) illustratedEvidence(pictures bool) []document.Block {
	all := v.findings(true)
	for i, f := range all {
		if f.stories == nil {
			all[i].stories = stories(results.WorstTrial(f.result.Trials))
		}
	}
	all = where(all, func(f finding) bool { return len(f.stories) > 0 || f.Again != "" || f.Verdict == results.Overlap })
	slices.SortStableFunc(all, func(a, b finding) int { return worseFirst(a.Verdict, b.Verdict) })
	shown, saved := pointers(all[:min(len(all), document.MaxItems)]), 0
	for i, f := range shown {
		f.ID = v.anchor + "finding-" + whole(i+1)
		v.links[f.result] = cmp.Or(v.links[f.result], f.ID)
		saved += len(f.stories)
	}
	// Every finding gets its first timeline before any gets a second.
	drawn, size := 0, 0
	for round := range maxTimelinesEach {
		for _, f := range shown {
			if !pictures || round >= len(f.stories) || size > timelineBudget {
				continue
			}
			story := f.stories[round]
			oneLock := story.Kind != "" || f.result.Items <= 1 && f.result.Segments <= 1
			made := chart.Timeline(story, oneLock && f.shade)
			f.Figures, f.Open = append(f.Figures, made), f.Open || drawn < openFindings
			drawn, size = drawn+1, size+len(made.SVG)+len(made.Caption)
		}
	}
	return []document.Block{
		document.Hint{when(drawn > 0, timelineKey)},
		document.List{Items: mapped(all, func(f finding) document.Item { return f.Item }), Unbroken: true},
		document.Aside{when(drawn < saved, fmt.Sprintf("Showing %d of the %d timelines of the worst trials. The run saved as JSON has them all.", drawn, saved))},
	}
}

// stories are what a trial has to draw. Those with mostly the same steps share a
// timeline: an overlap, the update that it lost, and the trace of a small run.
func stories(t results.Trial) (all []results.Violation) {
	told := slices.Clone(t.Violations[:min(len(t.Violations), 8*maxTimelinesEach)])
	if len(t.Trace) > 0 {
		told = append(told, results.Violation{Text: "the whole run, step by step", Events: t.Trace})
	}
	for _, story := range told {
		all = slices.DeleteFunc(all, func(earlier results.Violation) bool {
			both, alike := together(earlier.Events, story.Events)
			if alike {
				story.Text, story.AtMs, story.Events = display.Join("; ", earlier.Text, story.Text), earlier.AtMs, both
			}
			return alike
		})
		all = append(all, story)
	}
	return all
}

// together gives the steps of both stories, if one timeline tells them as well as two.
func together(a, b []results.Event) (both []results.Event, alike bool) {
	inB := map[results.Event]bool{}
	for _, e := range b {
		inB[e] = true
	}
	onlyA := where(a, func(e results.Event) bool { return !inB[e] })
	shared := len(a) - len(onlyA)
	both = slices.Concat(b, onlyA)
	slices.SortStableFunc(both, func(x, y results.Event) int { return cmp.Compare(x.AtMs, y.AtMs) })
	return both, shared == len(both) || 2*shared > min(len(a), len(b)) && chart.DrawnWhole(both)
}
