package htmlpage

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

const (
	maxFindings      = 200
	maxTimelinesEach = 4
	timelineBudget   = 1200 << 10 // bytes
	openFindings     = 2
	maxMatrixRows    = 100
	maxMatrixColumns = 16
)

// findings are the results that were not safe, or were traced, each with its evidence.
type findings struct {
	Items []finding
	Drawn bool
	Note  string
	// anchors are the ids of the results that are listed.
	anchors map[*results.Result]string
}

type finding struct {
	ID, Title, Evidence string
	Badge               badge
	Open                bool
	Timelines           []illustration
}

// harm says in figures what went wrong.
func harm(sum results.Summary) string {
	some := func(n *int64, noun string) string { return when(orZero(n) != 0, display.Count(orZero(n), noun)) }
	return cmp.Or(
		joined(", ", when(orZero(sum.Oversold) != 0, count(orZero(sum.Oversold))+" oversold"), some(sum.LostUpdates, "lost update"), some(sum.Duplicates, "duplicate order")),
		some(sum.Overlaps, "overlap"))
}

// stories are what a trial has to draw. An overlap and the update that it lost
// have the same steps, and share one.
func stories(t results.Trial) []results.Violation {
	var all []results.Violation
	for _, v := range t.Violations {
		if last := len(all) - 1; last >= 0 && len(all[last].Text) < maxText && slices.Equal(all[last].Events, v.Events) {
			all[last].Text = joined("; ", all[last].Text, v.Text)
		} else {
			all = append(all, v)
		}
	}
	if len(t.Trace) > 0 {
		all = append(all, results.Violation{Text: "The whole run, step by step", Events: t.Trace})
	}
	return all
}

func (s *study) findings() findings {
	rows, note := firstOf(worstFirst(filter(s.measured, func(r *results.Result) bool {
		return r.Verdict != results.Safe || len(results.WorstTrial(r.Trials).Trace) > 0
	})), maxFindings, "findings, worst first")
	f := findings{anchors: map[*results.Result]string{}}
	saved := 0
	for i, r := range rows {
		f.anchors[r] = "finding-" + strconv.Itoa(i+1)
		evidence := cmp.Or(clip(results.WorstTrial(r.Trials).Evidence, maxText), harm(r.Summary))
		f.Items = append(f.Items, finding{ID: f.anchors[r], Title: s.title(r), Badge: badgeOf(r), Evidence: evidence})
		for j := range r.Trials {
			saved += len(stories(r.Trials[j]))
		}
	}
	// Every result gets its first timeline before any gets a second.
	drawn, bytes := 0, 0
	for round := range maxTimelinesEach {
		for i, r := range rows {
			trial := results.WorstTrial(r.Trials)
			all := stories(trial)
			if round >= len(all) || bytes > timelineBudget {
				continue
			}
			oneLock := all[round].Kind != "" || s.Settings.Items <= 1
			made := drawTimeline(all[round], oneLock && orZero(trial.Overlaps) > 0)
			f.Items[i].Timelines = append(f.Items[i].Timelines, made)
			f.Items[i].Open = f.Items[i].Open || drawn < openFindings
			drawn, bytes = drawn+1, bytes+len(made.SVG)+len(made.Caption)
		}
	}
	f.Drawn = drawn > 0
	f.Note = joined(" ", note, when(drawn < saved,
		count(drawn)+" of "+count(saved)+" saved timelines are drawn, from each result's worst trial; the run saved as JSON has them all."))
	return f
}

type matrix struct {
	Faults []string
	Rows   []matrixRow
	Note   string
}

type matrixRow struct {
	Strategy, Load string
	Cells          []matrixCell
}

type matrixCell struct {
	Badge                 badge
	Anchor, Resumed, Hint string
}

func (s *study) matrix(anchors map[*results.Result]string) matrix {
	if len(s.faults) == 0 {
		return matrix{}
	}
	type line struct {
		strategy string
		load     scene
	}
	faults, columnNote := firstOf(groupBy(s.rows, faultOf), maxMatrixColumns, "faults")
	lines, rowNote := firstOf(groupBy(s.rows, func(r *results.Result) line {
		return line{r.Strategy, scene{"", r.Clients, r.HoldMs, r.Rate}}
	}), maxMatrixRows, "rows")
	m := matrix{Note: joined(" ", columnNote, rowNote)}
	for _, fault := range faults {
		m.Faults = append(m.Faults, cmp.Or(name(fault.key), "no fault"))
	}
	for _, l := range lines {
		row := matrixRow{Strategy: name(l.key.strategy), Load: s.describeLoad(l.key.load)}
		for _, fault := range faults {
			r := &results.Result{}
			if found := filter(l.rows, func(r *results.Result) bool { return r.Fault == fault.key }); len(found) > 0 {
				r = worstFirst(found)[0]
			}
			row.Cells = append(row.Cells, matrixCell{badgeOf(r), anchors[r], when(resumed(r).Sort != "", resumed(r).Text), clip(r.Skipped, 2*maxName)})
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}
