package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// The report of capacity --target.

func (v *view) hasTarget() bool { return v.Settings.Target > 0 }

// targetOf is nil for a search that did not finish.
func targetOf(r *result) *results.Target { return orZero(r.Capacity).Target }

func buyersASecond(rate float64) string { return display.Number(rate) + " buyers a second" }

func instances(n int) string { return display.Count(n, "instance") }

// limitWords name each limit in a sentence, and say what lifts one that instances share.
var limitWords = map[string]struct{ name, remedy string }{
	results.LimitThreads: {name: "threads"},
	results.LimitPool:    {name: "pooled connections"},
	results.LimitCPU:     {name: "processor time"},
	results.LimitLock:    {"the lock", "Hold the lock for less time, or use a design with no lock on the item, such as " + code("atomic") + "."},
	results.LimitRow:     {"the stock's row", "Write to that row less often, as " + code("batched") + " and " + code("queue") + " do, or keep a row for each unit, as " + code("skip-locked") + " does."},
	results.LimitServer:  {"the server's processor time", "Use a faster server, send it fewer requests for each purchase, or spread the items over several servers."},
}

// resource names a limit. From outside a service, some cannot be told apart.
func (v *view) resource(limit string) string {
	switch {
	case v.isService() && limit == results.LimitThreads:
		return "threads or pooled connections"
	case v.isService() && (limit == results.LimitLock || limit == results.LimitRow):
		return "a lock or a row that all instances share"
	}
	return cmp.Or(limitWords[limit].name, name(limit))
}

// targetSentence says how many instances a result needs, or why no number is enough.
func (v *view) targetSentence(r *result) string {
	t, who := targetOf(r), code(r.Strategy)+inBrackets(v.names.Conditions(r))
	switch {
	case t == nil:
		return "The search for " + who + " ended without an answer."
	case t.Reachable:
		return who + when(t.Measured, " needs ") + when(!t.Measured, " is predicted to need ") + instances(t.Procs) + " to serve " + buyersASecond(t.Rate) + "."
	case r.Verdict == results.Unsafe:
		return who + " is unsafe, so no number of instances will do."
	}
	cannot := "No number of instances " + when(t.Measured, "lets ") + when(!t.Measured, "is predicted to let ") + who + " serve " + buyersASecond(t.Rate)
	if limitWords[t.Limit].remedy == "" {
		return cannot + " and meet the requirements."
	}
	return cannot + ": the limit is " + v.resource(t.Limit) + "."
}

// targetReasons follow the sentence: the limit, and what would help.
func (v *view) targetReasons(r *result) []string {
	t := targetOf(r)
	if t == nil {
		return nil
	}
	shared := t.Ceilings.Lowest(false)
	ceiling := when(shared.Limit != "", "However many instances there are, "+v.resource(shared.Limit)+" allows about "+buyersASecond(shared.PerSec)+".")
	switch remedy := limitWords[t.Limit].remedy; {
	case t.Reachable:
		return []string{when(t.Procs > 1, "With fewer instances it runs out of "+v.resource(t.Limit)+"."), ceiling}
	case remedy == "":
		return []string{"More instances did not help: " + quoted(r.Capacity.Detail) + "."}
	case t.Segments > max(1, r.Segments):
		return []string{ceiling, "It would take " + display.Count(t.Segments, "segment") + ", which are parts of each item's stock with a lock of their own." +
			when(!v.isService(), " Run again with "+code("--segments "+whole(t.Segments))+" to find the fewest instances that those need.")}
	default:
		return []string{ceiling, remedy}
	}
}

// targetAnswer puts first the results that need the fewest instances.
func (v *view) targetAnswer() (a document.Answer) {
	rows := slices.Clone(v.measured)
	slices.SortStableFunc(rows, v.fasterFirst)
	rows, more := display.FirstOf(rows, 2*maxNamed, "results")
	level := where(rows, func(r *result) bool {
		t, first := orZero(targetOf(r)), orZero(targetOf(rows[0]))
		return t.Reachable && t.Procs == first.Procs && t.Measured == first.Measured && v.names.Conditions(r) == v.names.Conditions(rows[0])
	})
	if len(rows) > 1 && !slices.ContainsFunc(v.measured, func(r *result) bool { return targetOf(r) == nil || targetOf(r).Reachable }) {
		a.Headline = "No strategy can serve " + buyersASecond(v.Settings.Target) + ", however many instances it has."
	}
	for i, r := range rows {
		switch reasons := display.Join(" ", v.targetReasons(r)...); {
		case len(level) > 1 && slices.Contains(level, r): // none of them is ahead, so none stands first
			t := targetOf(r)
			a.Headline = named(level) + inBrackets(v.names.Conditions(r)) + cmp.Or(when(t.Measured, " each need "), " are each predicted to need ") +
				instances(t.Procs) + " to serve " + buyersASecond(t.Rate) + "."
			a.Details = append(a.Details, when(reasons != "", code(r.Strategy)+": "+reasons))
		case i == 0 && a.Headline == "":
			a.Headline, a.Details = v.targetSentence(r), v.targetReasons(r)
		default:
			a.Details = append(a.Details, display.Join(" ", v.targetSentence(r), reasons))
		}
	}
	a.Details, a.Alerts = append(a.Details, more), []string{busyMachine(rows)}
	return a
}

// busyMachine warns of measured answers that rest on a step whose buyers were not run on time.
func busyMachine(rows []*result) string {
	const lateShare, lateMs = 0.1, 2
	late := where(rows, func(r *result) bool {
		return orZero(targetOf(r)).Measured && slices.ContainsFunc(r.Trials, func(t results.Trial) bool {
			return !orZero(t.Step).Passed && t.Latency[results.LatencyWork].P90Ms > r.HoldMs*(1+lateShare)+lateMs
		})
	})
	return when(len(late) > 0, "This machine was short of processor time while it measured "+named(late)+
		", so the work often took longer than --hold. A quieter machine may find that less is needed.")
}

func (v *view) targetTable() document.Table {
	table := document.Table{Title: "What it takes to serve " + buyersASecond(v.Settings.Target) + when(v.Settings.Require != "", " and meet "+v.Settings.Require)}
	table.Columns = keyColumns(v.names)
	table.Keys = len(table.Columns)
	table.Columns = slices.Concat(table.Columns, []document.Column{words("verdict")}, numbers("instances", "segments"),
		[]document.Column{words("limit"), words("answer is")}, numbers("p50", "p99"))
	for _, r := range slices.Concat(grouped(v.all, v.names.Conditions)...) {
		cells := slices.Repeat([]document.Cell{absent}, 6)
		if t := targetOf(r); t != nil {
			cells[0], cells[1] = document.Cell{Text: "none"}, numberCell(new(float64(t.Segments)), display.Number)
			cells[2], cells[3] = document.Cell{Text: cmp.Or(t.Limit, document.Absent)}, document.Cell{Text: cmp.Or(when(t.Measured, "measured"), "predicted")}
			if t.Reachable {
				cells[0] = numberCell(new(float64(t.Procs)), display.Number)
			}
			if t.Reachable && t.Measured {
				cells[4], cells[5] = numberCell(&r.Summary.P50Ms, display.Ms), numberCell(&r.Summary.P99Ms, display.Ms)
			}
		}
		table.Rows = append(table.Rows, slices.Concat(keyCells(v.names, r), []document.Cell{VerdictCell(r)}, cells))
	}
	return table
}

// ceilingTable has a column for each resource that was measured.
func (v *view) ceilingTable() document.Table {
	table := document.Table{Title: "The most buyers a second that each resource allows", Columns: keyColumns(v.names)}
	table.Keys = len(table.Columns)
	rows := where(v.measured, func(r *result) bool { return len(orZero(targetOf(r)).Ceilings) > 0 })
	heading := func(c results.Ceiling) string { return name(c.Limit) + when(c.PerInstance, "/instance") }
	var headings []string
	for _, perInstance := range []bool{true, false} {
		for _, r := range rows {
			headings = append(headings, mapped(where(targetOf(r).Ceilings, func(c results.Ceiling) bool { return c.PerInstance == perInstance }), heading)...)
		}
	}
	headings = distinct(headings)
	table.Columns = append(table.Columns, numbers(headings...)...)
	for _, r := range rows {
		cells := slices.Repeat([]document.Cell{absent}, len(headings))
		for _, c := range targetOf(r).Ceilings {
			cells[slices.Index(headings, heading(c))] = numberCell(&c.PerSec, display.Number)
		}
		table.Rows = append(table.Rows, append(keyCells(v.names, r), cells...))
	}
	return table
}

func (v *view) assumptions() document.List {
	list := document.List{Title: "What the predictions assume"}
	for _, r := range v.measured {
		if assumed := orZero(targetOf(r)).Assumptions; len(assumed) > 0 {
			list.Items = append(list.Items, document.Item{About: v.names.Name(r), Text: display.Join(" ", assumed...)})
		}
	}
	return list
}

// resultTables leave out the target's own table, which a page has at its top.
func (v *view) resultTables() []document.Block {
	if v.hasTarget() {
		return []document.Block{v.ceilingTable(), v.assumptions()}
	}
	return []document.Block{v.table(), v.tableLegend()}
}
