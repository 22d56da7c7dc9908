package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

var verdictLegend = []struct {
	cell    string
	meaning string
}{
	{"safe", "nothing went wrong in this trial"},
	{"overlap", "two held the lock at once, and the data is right all the same"},
	{"?", "inconclusive: the trial shows nothing"},
	{"STUCK", "buyers were kept from a lock that nobody held, or a holder from its own"},
	{"UNSAFE", "units were oversold, updates lost or orders wrong"},
	{null, "skipped, for the reason below"},
	{"not run", "the run ended first"},
}

// matrix sets strategies against faults, once for verdicts and once for times.
func matrix(run *results.Run) []document.Block {
	verdicts := pivot("", run, matrixCell)
	var legend document.Drawing
	for _, entry := range verdictLegend {
		shown := slices.ContainsFunc(verdicts.Rows, func(row []document.Cell) bool {
			return slices.ContainsFunc(row, func(c document.Cell) bool { return c.Text == entry.cell })
		})
		if shown {
			legend = append(legend, fmt.Sprintf("  %-8s %s", entry.cell, entry.meaning))
		}
	}
	title := "Time from the fault to the next sale"
	if leases := leases(run); leases != "" {
		title += " (" + leases + ")"
	}
	times := pivot(title, run, func(r results.Result) document.Cell { return document.Cell{Text: resumed(r)} })
	return []document.Block{verdicts, legend, times}
}

func matrixCell(r results.Result) document.Cell {
	switch {
	case r.Skipped != "":
		return document.Cell{Text: null}
	case r.Verdict == results.Inconclusive:
		return document.Cell{Text: "?", Verdict: r.Verdict}
	}
	return document.ResultCell(r)
}

// resumed is "never" if any trial ended stuck without another sale: a median
// of the other trials would hide it.
func resumed(r results.Result) string {
	if slices.ContainsFunc(r.Trials, func(t results.Trial) bool { return t.ResumedMs == nil && t.Verdict == results.Stuck }) {
		return "never"
	}
	return spellMedian(r.Trials, "resumed")
}

func leases(run *results.Run) string {
	granted := where(mapped(run.Results, func(r results.Result) float64 { return r.LeaseMs }), func(ms float64) bool { return ms > 0 })
	if len(granted) == 0 {
		return ""
	}
	return "lease " + span(granted, display.ExactMs)
}

func pivot(title string, run *results.Run, cell func(results.Result) document.Cell) document.Table {
	loads := display.SweptLoads(run.Results)
	rows := grouped(run.Results, func(r results.Result) string { return display.Label(r, loads) })
	table := tabulate(title, mapped(rows, func(row []results.Result) results.Result { return row[0] }), keyColumns(loads))
	for _, fault := range distinct(mapped(run.Results, func(r results.Result) string { return r.Fault })) {
		table.Columns = append(table.Columns, document.Column{Heading: cmp.Or(fault, "no-fault"), Words: true})
		for i, row := range rows {
			var r results.Result
			if found := slices.IndexFunc(row, func(r results.Result) bool { return r.Fault == fault }); found >= 0 {
				r = row[found]
			}
			table.Rows[i] = append(table.Rows[i], cell(r))
		}
	}
	return table
}
