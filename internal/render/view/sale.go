package view

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A sale is the view of the plain command, which compares the speeds of whole sales.
type sale struct {
	*view
}

// alpha is stricter than the usual 0.05 because the best is picked after the
// fact, so among equals it is the luckiest.
const (
	alpha        = 0.01
	enoughTrials = "--repeat 5"
)

const busyMachine = "Other programs kept this machine busy, so the speeds may be too low, and their order wrong."

var (
	salesFigure = figure.Named("sales_per_sec")
	p99Figure   = figure.Named("p99")
	recovered   = figure.Named("recovered")
)

func (s sale) scenario() string {
	set := s.Settings
	one := slices.Equal(set.Clients, []int{1})
	arrive := s.buyers() + " arrive" + when(one, "s")
	length := display.ExactMs(set.DurationMs)
	switch {
	case len(set.Rates) > 0 && slices.Max(set.Rates) > 0:
		rates := span(set.Rates, label.Rate.Spell)
		return s.withSettings(
			rates + " buyers a second arrive" + s.manner() + " for " + length + s.processes() + s.inFlight())
	case set.DurationMs > 0:
		return s.withSettings(s.buyers() + " buy" + when(one, "s") + " again and again for " + length)
	case set.RampMs > 0:
		return s.withSettings(
			arrive + when(set.Arrivals == "spike", s.manner()) + " over " + display.ExactMs(set.RampMs))
	}
	return s.withSettings(arrive + when(!one, " all at once"))
}

func (s sale) tables() document.Block { return group(s.results(), s.byItem(), s.detail()) }

func (s sale) picture() document.Block {
	bars := s.bars(column{numeric("Sales a second"), salesColumn.cell}, column{numeric("p99 latency"), p99Column.cell})
	return group(bars, faults(s).picture())
}

func (s sale) results() document.Block {
	table := s.table(slices.Concat(s.columnsOf(figure.Count), []column{
		salesColumn,
		s.ifMeasured(interval(display.Number, func(s *results.Summary) *[2]float64 { return s.SalesPerSecCI })),
		onlyIf(s.isRanked(), column{numeric("vs best"), s.versusBest}),
	}, s.columnsOf(figure.PerSecond), []column{
		p50Column, p99Column,
		s.ifMeasured(interval(display.Ms, func(s *results.Summary) *[2]float64 { return s.P99MsCI })),
		s.ifMeasured(readersColumn), s.ifMeasured(writersColumn),
	}, s.columnsOf(figure.Ratio), s.columnsOf(figure.Milliseconds)))
	return group(table, document.Hint{
		when(s.isRepeated(), "Counts are from the worst trial. Speeds are the median of the trials. "+
			"Confidence intervals need at least --repeat 6."),
		when(s.isRanked(), `"vs best" divides `+either(has(s.measured, s.isPaced), "p99", "sales/s")+
			" by that of the best safe "+s.noun+". A ~ means that the difference is not significant, "+
			"and a ? that there are too few trials to tell; use "+enoughTrials+"."),
	})
}

func (s sale) isRanked() bool { return s.isRepeated() && s.compares() }

func (s sale) brief(r *result) string {
	if recovered.In(r) != nil {
		return "recovered: " + recovered.Spell(*recovered.In(r))
	}
	return either(s.isPaced(r), "p99 "+display.Ms(r.Summary.P99Ms), perSecond(r.Summary.SalesPerSec))
}

func (s sale) answer() document.Answer {
	a := s.view.answer()
	behind := where(s.alwaysSafe(), func(r *result) bool { return !keptUp(r) })
	a.Details = append(
		a.Details,
		when(s.compares() && has(s.measured, s.isPaced),
			"The arrivals set the rate of sales, so the results are compared by latency."),
		when(s.compares() && len(behind) > 0,
			"These did not keep up with the arrivals: "+listed(mapped(behind, s.names.Name), maxNamed)+"."),
	)
	return a
}

func (s sale) alwaysSafe() []*result {
	return slices.Concat(where(grouped(s.measured, strategyOf), isSafe)...)
}

func isSafe(rows []*result) bool { return worstOf(rows).Verdict == results.Safe }

func (s sale) canWin(r *result) bool { return keptUp(r) && isSafe(of(r.Strategy, s.measured)) }

func (s sale) score(r *result) string {
	p99 := "a p99 latency of " + display.Ms(r.Summary.P99Ms)
	if !s.isPaced(r) {
		return display.Number(r.Summary.SalesPerSec) + " sales a second and " + p99
	}
	oneRate := r.Rate > 0 && !slices.Contains(s.names.Swept, label.Rate)
	return p99 + when(oneRate, " at "+label.Rate.Value(r)+" arrivals a second") +
		when(r.Summary.Unserved > 0, " and "+display.Count(r.Summary.Unserved, "attempt")+" unserved")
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
	fairness := r.Summary.Fairness
	return []string{
		when(has(r.Trials, func(t results.Trial) bool { return t.GeneratorLimited }),
			"lockbench could not send requests any faster, so "+who+" may be faster than it was here."),
		when(has(s.measured, gate.WasBusy), busyMachine),
		when(r.Summary.Unserved > 0, who+" left "+display.Count(r.Summary.Unserved, "attempt")+" unserved."),
		when(fairness != nil && *fairness < 0.5,
			who+" is unfair: a few buyers made most of the purchases (fairness "+decimals(2)(orZero(fairness))+")."),
	}
}

func (s sale) noWinner() string {
	safe := s.alwaysSafe()
	swept := len(s.races) > 1
	switch {
	case has(safe, keptUp):
		return s.nobody("safe "+s.noun+" met ", "did not meet ") + s.requirements() + "."
	case len(safe) > 0:
		return s.nobody("safe "+s.noun+" kept up", "was safe, but did not keep up") + " with the arrivals."
	case s.compares():
		return "No " + s.noun + " was shown to be safe" + when(swept, " throughout") + "."
	}
	verdict := name(VerdictCell(worstOf(s.measured)).Text)
	return "The " + when(swept, "worst ") + "verdict on " + named(s.measured) + " is " + verdict + "."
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
