package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// faults is the view of the command that sets strategies against faults.
type faults struct {
	*view
}

func (f faults) scenario() string {
	return f.withSettings("Each fault strikes a small sale of its own, with " + f.buyers())
}

func (f faults) tables() block {
	matrix := f.matrix()
	resumed := matrix
	resumed.Title = "Time from the fault to the next sale" + f.leaseNote()
	resumed.Rows = mapped(matrix.Rows, func(row []document.Cell) []document.Cell {
		return mapped(row, func(c document.Cell) document.Cell { return textCell(cmp.Or(c.Beneath, c.Text)) })
	})
	return group(withLegend(matrix, verdictTerms), resumed)
}

func (f faults) results() block { return f.table(f.columnsOf(described.Count)) }

func (faults) brief(*result) string { return "" }

var verdictTerms = document.Legend{
	term("safe", results.Safe, "Nothing went wrong in this trial."),
	term("overlap", results.Overlap, "More buyers held the lock at once than it allows, but the data is still right."),
	term("?", results.Inconclusive, "The trial is inconclusive: it shows neither safety nor harm."),
	term("STUCK", results.Stuck,
		"Buyers could not get a lock that nobody held, or a holder could not re-enter its own."),
	term("UNSAFE", results.Unsafe, "Units were oversold, updates were lost, or orders are wrong."),
	term(document.Absent, "", "The fault does not apply: the strategy has no part that it could strike."),
	skippedTerm,
	term("not run", "", "It was not tested, because the run ended first."),
}

func (f faults) picture() block {
	if !f.names.Faults {
		return nil
	}
	hint := "Beneath each verdict, where there is room, is the time from the fault to the next sale"
	return f.section("matrix", "", withLegend(f.matrix(), verdictTerms), document.Hint{hint + f.leaseNote() + "."})
}

func (f faults) matrix() document.Table {
	loads := label.Labeller{Swept: f.names.Swept} // without the fault
	rows := grouped(f.all, loads.Name)
	names := mapped(rows, func(row []*result) string { return loads.Name(row[0]) })
	heading := func(r *result) string { return cmp.Or(r.Fault, "no-fault") }
	return newMatrix("strategy", names, distinct(mapped(f.all, heading)), func(row int, fault string) document.Cell {
		r := worstOf(append(where(rows[row], func(r *result) bool { return heading(r) == fault }), &result{}))
		cell := VerdictCell(r)
		if gate.DoesNotApply(r) {
			cell = absent
		} else if cell.Verdict == results.Inconclusive {
			cell.Text = "?"
		}
		cell.Beneath = resumed(r)
		cell.Link = f.links[r]
		return cell
	})
}

// resumed is "never" if any trial ended stuck without another sale: a median
// of the other trials would hide it.
func resumed(r *result) string {
	never := has(r.Trials, func(t trial) bool { return t.ResumedMs == nil && t.Verdict == results.Stuck })
	return either(never, "never", spellMedian(r.Trials, "resumed"))
}

func (f faults) leaseNote() string {
	leases := aboveZero(f.all, func(r *result) float64 { return r.LeaseMs })
	return fill(", with a lease of %s", span(leases, display.ExactMs))
}

// askedFaults include those that did not run.
func (v *view) askedFaults() []string { return distinct(append(faultsOf(v.all), v.Settings.Faults...)) }

// coverage sorts the run's faults by what became of them for one strategy.
func (v *view) coverage(strategy string) (met, spared, untested []string) {
	met = faultsOf(v.byStrategy[strategy])
	spared = faultsOf(where(ofStrategy(strategy, v.all), gate.DoesNotApply))
	return met, spared, without(v.askedFaults(), slices.Concat(met, spared)...)
}

// testedAgainst names the faults that a strategy met, and the run's others.
func (v *view) testedAgainst(strategy string) string {
	const most = 16
	met, spared, untested := v.coverage(strategy)
	return when(v.names.Faults, sentences(
		code(strategy)+" was tested against",
		cmp.Or(fill("%s, and no other fault.", listed(met, most)), "no fault."),
		fill("It was not tested against %s.", listed(untested, most)),
		fill("It has no part that %s could strike.", listed(spared, most))))
}

// answer ranks no strategy above another for having more parts that a fault can strike.
func (f faults) answer() document.Answer {
	var sound, partly []*result
	var gaps []string
	for _, rows := range grouped(f.measured, strategyOf) {
		met, _, untested := f.coverage(rows[0].Strategy)
		switch {
		case worstOf(rows).Verdict.WorseThan(results.Overlap): // an overlap is a fence that did its work
			continue
		case len(untested) > 0:
			partly = append(partly, rows...)
		default:
			sound = append(sound, rows...)
		}
		gaps = append(gaps, when(len(met) < len(f.askedFaults()), f.testedAgainst(rows[0].Strategy)))
	}
	const all = " under every fault of this run that applies."
	claims := nonEmpty(
		when(len(sound) > 0, heldUp(sound)+all),
		when(len(partly) > 0, heldUp(partly)+" so far, but some faults were not tested."),
		when(len(sound)+len(partly) == 0, "No "+f.noun+" was shown to be safe"+all))
	return document.Answer{Headline: claims[0], Details: append(claims[1:], first(maxNamed, nonEmpty(gaps...))...)}
}

func heldUp(rows []*result) string {
	overlapped := len(withVerdict(rows, results.Overlap)) > 0
	return named(rows) + " " + either(overlapped, "kept the data right", was(strategiesOf(rows))+" safe")
}
