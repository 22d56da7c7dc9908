package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A search is the view of capacity, which finds the highest load that meets the requirements.
type search struct {
	*view
}

func (s search) seeksClients() bool { return s.Settings.Search == "clients" }

func (s search) scenario() string {
	if s.seeksClients() {
		return s.withSettings("Ever more buyers" + s.processes() + " rush at once")
	}
	each := when(s.Settings.DurationMs > 0, ". Each rate is tried for "+display.ExactMs(s.Settings.DurationMs))
	return s.withSettings("Buyers" + s.processes() + " arrive" + s.arrivalManner() + s.mostAtOnce() + each)
}

func (s search) tables() block {
	load := rateKey
	if s.seeksClients() {
		load = stepKey{"buyers", "clients"}
	}
	steps := mapped(s.measured, func(r *result) block { return s.stepTable(r, load) })
	return group(group(steps...), s.results())
}

func (s search) picture() block { return s.bars(capacityColumn) }

var capacityColumn = column{numberColumn("capacity"), capacityCell}

func (s search) results() block {
	ceiling := onlyIf(!s.service, column{numberColumn("lock ceiling"), func(r *result) document.Cell {
		return positiveCell(orZero(r.Capacity).CeilingPerSec, perSecond)
	}})
	table := s.table(slices.Concat(
		[]column{capacityColumn, ceiling, salesColumn},
		s.columnsOf(described.PerSecond),
		[]column{p50Column, p99Column, s.ifMeasured(readersColumn), s.ifMeasured(writersColumn)},
		s.columnsOf(described.Milliseconds),
		[]column{{wordColumn("limited by"), func(r *result) document.Cell { return textCell(limitedBy(r)) }}}))
	table.Title = "The highest load that meets " + s.Settings.Require
	hint := "The lock ceiling is the most that the locks could sell in a second, " +
		"since each buyer holds one for the work and the round trips to the store."
	return group(table, document.Hint{when(!s.service, hint)}, s.eachResult("What limited the capacity", limitDetail))
}

func limitDetail(r *result) string { return orZero(r.Capacity).Detail }

func limitedBy(r *result) string { return orZero(r.Capacity).LimitedBy }

// isLowerBound tells whether lockbench or its machine gave out before the strategy did.
func isLowerBound(r *result) bool {
	return slices.Contains([]string{"generator", "search limit", results.LimitMachine}, limitedBy(r))
}

func capacityCell(r *result) document.Cell {
	answer := gate.Capacity(r)
	cell := document.Cell{Text: when(isLowerBound(r), "at least "), Value: &answer}
	switch {
	case r.Capacity == nil:
		return document.Cell{Text: "unfinished"}
	case answer <= 0:
		cell.Text = either(isLowerBound(r), "unknown", "none")
	case r.Capacity.Target != nil:
		cell.Text = instances(r.Capacity.Target.Procs)
	case r.Capacity.Clients != nil:
		cell.Text += display.Count(*r.Capacity.Clients, "buyer")
	default:
		cell.Text += perSecond(answer)
	}
	return cell
}

func (search) brief(r *result) string { return capacityCell(r).Text }

// canWin allows for a step beyond the answer, which may well be stuck or inconclusive.
func (search) canWin(r *result) bool { return gate.Capacity(r) > 0 && r.Verdict != results.Unsafe }

func (search) rank(rows []*result) {
	slices.SortStableFunc(rows, func(a, b *result) int { return cmp.Compare(gate.Capacity(b), gate.Capacity(a)) })
}

func (search) beats(best, r *result) bool {
	return gate.Capacity(best) >= clearRateFactor*gate.Capacity(r) && !isLowerBound(r)
}

func (s search) score(r *result) string {
	return display.Number(gate.Capacity(r)) + either(s.seeksClients(), " buyers in one rush", " arrivals a second")
}

func (search) doubts(r *result) []string {
	why := either(limitedBy(r) == results.LimitMachine, "because other programs kept this machine busy",
		"at lockbench's own limit")
	return []string{
		whenf(isLowerBound(r), "The search of %s ended %s, so its real capacity may be higher.", code(r.Strategy), why),
	}
}

func (s search) claim(*race) string {
	among := when(len(s.barred) > 0, " of those that met "+s.requirements())
	return either(s.compares(), " had the highest capacity"+among+", with ", " has a capacity of ")
}

func (s search) certainty(best, rival *result) string {
	return when(!s.beats(best, rival) && !isLowerBound(rival),
		"Each capacity comes from one search, so a difference this small may be chance.")
}

func (s search) noWinner() string {
	if has(s.measured, func(r *result) bool { return r.Capacity == nil || isLowerBound(r) }) {
		return "The search ended without an answer."
	}
	return "No load was found at which " + either(s.compares(), "any "+s.noun, named(s.measured)) +
		" is safe and meets the requirement."
}

// isStep tells whether a trial is of a search. Only then may the fields of its Step be read.
func isStep(t trial) bool { return t.Step != nil }

// A stepKey is one of the things that a search varies, with its name in a saved step.
type stepKey struct{ heading, field string }

var rateKey = stepKey{"arrivals/s", "rate"}

// stepTable has the loads that a search tried, with the usual figures and any other that made a step fail.
func (s search) stepTable(r *result, keys ...stepKey) document.Table {
	load := func(t trial) []float64 {
		step := *t.Step
		step.Segments = cmp.Or(step.Segments, r.Segments)
		return mapped(keys, func(k stepKey) float64 { return *jsonfield.Number(step, k.field) })
	}
	steps := where(r.Trials, isStep)
	slices.SortStableFunc(steps, func(a, b trial) int { return slices.Compare(load(a), load(b)) })
	figures := []string{"sales/s", "unserved", "p50", "p99"}
	for _, t := range steps {
		f, err := figure.Lookup(t.LimitedBy)
		if err == nil && f.Name != salesFigure.Name {
			figures = distinct(append(figures, f.Name))
		}
	}
	headings := mapped(keys, func(k stepKey) string { return k.heading })
	table := newTable("Loads that were tried: "+s.names.Name(r),
		numberColumns(headings...), numberColumns(figures...), wordColumns("result"))
	table.Keys = len(keys)
	for _, t := range steps {
		texts := mapped(load(t), display.Number)
		for _, name := range figures {
			texts = append(texts, spellMedian([]trial{t}, name))
		}
		table.Add(document.Cells(texts...), stepCell(t))
	}
	return table
}

func stepCell(t trial) document.Cell {
	cell := textCell("failed: " + t.LimitedBy)
	if t.Passed {
		cell = passedTerm.Cell
	} else if t.Verdict != results.Safe {
		cell = document.VerdictCell(t.Verdict)
	}
	cell.Text += when(t.Confirming, " (confirming)")
	return cell
}
