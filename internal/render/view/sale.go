package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A sale is the view of the plain command, which compares the speeds of whole sales.
type sale struct {
	*view
}

// enoughTrials is the fewest with which a lead can be significant.
const enoughTrials = "--repeat 5"

const busyMachine = "Other programs kept this machine busy, so the speeds may be too low, and their order wrong."

var (
	salesFigure = figure.Named("sales_per_sec")
	p99Figure   = figure.Named("p99")
	recovered   = figure.Named("recovered")
)

func (s sale) scenario() string {
	set := s.Settings
	one := slices.Equal(set.Clients, []int{1})
	load := s.buyers() + " arrive" + when(one, "s")
	length := display.ExactMs(set.DurationMs)
	switch {
	case len(set.Rates) > 0 && slices.Max(set.Rates) > 0:
		rates := span(set.Rates, label.Rate.Spell)
		load = rates + " buyers a second arrive" + s.arrivalManner() + " for " + length + s.processes() + s.mostAtOnce()
	case set.DurationMs > 0:
		load = s.buyers() + " buy" + when(one, "s") + " again and again for " + length
	case set.RampMs > 0:
		load += when(set.Arrivals == "spike", s.arrivalManner()) + " over " + display.ExactMs(set.RampMs)
	case !one:
		load += " all at once"
	}
	return s.withSettings(load)
}

func (s sale) tables() block { return group(s.results(), s.byItem(), s.detail()) }

func (s sale) picture() block {
	bars := s.bars(
		column{numberColumn("Sales a second"), salesColumn.cell},
		column{numberColumn("p99 latency"), p99Column.cell})
	return group(bars, faults(s).picture())
}

func (s sale) results() block {
	table := s.table(slices.Concat(s.columnsOf(described.Count), []column{
		salesColumn,
		s.interval(salesFigure, func(s results.Summary) *[2]float64 { return s.SalesPerSecCI }),
		onlyIf(s.isRanked(), column{numberColumn("vs best"), s.versusBest}),
	}, s.columnsOf(described.PerSecond), []column{
		p50Column, p99Column,
		s.interval(p99Figure, func(s results.Summary) *[2]float64 { return s.P99MsCI }),
		s.ifMeasured(readersColumn), s.ifMeasured(writersColumn),
	}, s.columnsOf(described.Ratio), s.columnsOf(described.Milliseconds)))
	return group(table, document.Hint{
		when(s.isRepeated(), "Counts are from the worst trial. Speeds are the median of the trials. "+
			"Confidence intervals need at least --repeat 6."),
		whenf(s.isRanked(), `"vs best" divides %s by that of the best safe %s. A ~ means that the difference is `+
			"not significant, and a ? that there are too few trials to tell; use %s.",
			either(has(s.measured, s.isPaced), "p99", "sales/s"), s.noun, enoughTrials),
	})
}

func (s sale) isRanked() bool { return s.isRepeated() && s.compares() }

func (s sale) brief(r *result) string {
	if ms := recovered.In(r); ms != nil {
		return "recovered: " + recovered.Spell(*ms)
	}
	return either(s.isPaced(r), "p99 "+display.Ms(r.Summary.P99Ms), perSecond(r.Summary.SalesPerSec))
}

func (s sale) answer() document.Answer {
	a := s.view.answer()
	if s.compares() {
		behind := mapped(except(s.alwaysSafe(), keptUp), s.names.Name)
		a.Details = append(a.Details,
			when(has(s.measured, s.isPaced),
				"The arrivals set the rate of sales, so the results are compared by latency."),
			fill("These did not keep up with the arrivals: %s.", listed(behind, maxNamed)))
	}
	return a
}

func (s sale) alwaysSafe() []*result {
	return slices.Concat(where(grouped(s.measured, strategyOf), allSafe)...)
}

func (s sale) canWin(r *result) bool { return keptUp(r) && allSafe(s.byStrategy[r.Strategy]) }

func (s sale) score(r *result) string {
	p99 := "a p99 latency of " + display.Ms(r.Summary.P99Ms)
	if !s.isPaced(r) {
		return display.Number(r.Summary.SalesPerSec) + " sales a second and " + p99
	}
	oneRate := r.Rate > 0 && !slices.Contains(s.names.Swept, label.Rate)
	return p99 + whenf(oneRate, " at %s arrivals a second", label.Rate.Spell(r.Rate)) +
		whenf(r.Summary.Unserved > 0, " and %s unserved", display.Count(r.Summary.Unserved, "attempt"))
}

func (s sale) claim(c *race) string {
	best := c.ranked[0]
	claim := "the fastest safe " + s.noun
	switch {
	case !s.compares():
		claim = "safe"
	case len(strategiesOf(s.alwaysSafe())) == 1:
		claim = "the only safe " + s.noun + when(len(s.races) > 1, " throughout") +
			when(len(s.measured) < len(s.all), " of those that ran")
	case !best.Embedded && has(s.measured, isEmbedded):
		claim += " on a real server"
	case s.isPaced(best) && has(c.ranked, func(r *result) bool { return r.Summary.P99Ms < best.Summary.P99Ms }):
		claim = "the safe " + s.noun + " that served the most buyers"
	case len(where(c.rows, s.canWin)) > len(c.ranked):
		claim = either(len(c.ranked) == 1, "the only safe "+s.noun, claim) + " that met " + s.requirements()
	}
	return " was " + claim + ", with "
}

func (s sale) doubts(r *result) []string {
	who := code(r.Strategy)
	fairness := display.Sane(*cmp.Or(r.Summary.Fairness, new(1.0)))
	return []string{
		whenf(has(r.Trials, func(t trial) bool { return t.GeneratorLimited }),
			"lockbench could not send requests any faster, so %s may be faster than it was here.", who),
		when(has(s.measured, gate.WasBusy), busyMachine),
		whenf(r.Summary.Unserved > 0, "%s left %s unserved.", who, display.Count(r.Summary.Unserved, "attempt")),
		whenf(fairness < 0.5, "%s is unfair: a few buyers made most of the purchases (fairness %.2f).", who, fairness),
	}
}

func (s sale) noWinner() string {
	swept := len(s.races) > 1
	switch {
	case len(s.alwaysSafe()) > 0:
		return s.nobody("kept up", "was safe, but did not keep up") + " with the arrivals."
	case s.compares():
		return "No " + s.noun + " was shown to be safe" + when(swept, " throughout") + "."
	}
	verdict := name(VerdictCell(worstOf(s.measured)).Text)
	return fmt.Sprintf("The %sverdict on %s is %s.", when(swept, "worst "), named(s.measured), verdict)
}

func (s sale) certainty(best, rival *result) string {
	_, significant := s.compare(rival, best)
	switch {
	case s.servedFewer(rival, unservedShare(best)):
		return ""
	case significant != nil:
		return "The gap between the two is " + when(!s.beats(best, rival), "not ") + "statistically significant."
	case s.beats(best, rival):
		return "The gap between the two is wide, but there were too few trials for a test of significance; " +
			"that takes " + code(enoughTrials) + "."
	}
	return "With so few trials, a difference this small may be chance. Use " + code(enoughTrials) + " to tell."
}
