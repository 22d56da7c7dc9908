package results

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/analysis/stats"
)

// Summarize derives every result's Verdict, Summary and Warnings from its
// trials, replacing what they held. Under check, a Verdict only becomes as bad as
// the promises.
func Summarize(run *Run) {
	for _, e := range run.Experiments {
		if e.Run != nil {
			Summarize(e.Run)
		}
	}
	for i := range run.Results {
		r := &run.Results[i]
		if run.Command == CommandCheck && len(r.Trials) == 0 {
			r.Verdict = worstOf(r.Verdict, r.Promises)
			continue
		}
		summed := r.SummaryTrials()
		r.Verdict = WorstTrial(r.Trials).Verdict
		r.Summary = summarize(summed)
		r.Warnings = distinctWarnings(summed)
	}
	rank(run.Results)
}

var verdictOfStatus = map[Status]Verdict{
	StatusKept:          Safe,
	StatusBroken:        Broken,
	StatusInconclusive:  Inconclusive,
	StatusNotApplicable: "",
}

// worstOf is a verdict, unless one of the promises is worse.
func worstOf(worst Verdict, promises []Promise) Verdict {
	for _, p := range promises {
		if v := verdictOfStatus[p.Status]; v.WorseThan(worst) {
			worst = v
		}
	}
	return worst
}

// SummaryTrials are the trials that Summary describes: all of them, but under
// capacity only the step that gave the answer or, with no answer, the worst of
// those that failed.
func (r Result) SummaryTrials() []Trial {
	if !r.isSearch() {
		return r.Trials
	}
	var passed, failed []Trial
	for _, t := range r.Trials {
		switch {
		case t.Step != nil && t.Segments > 0: // a trial of what would help, not of the result's own setting
		case t.Step == nil || !t.Passed:
			failed = append(failed, t)
		case r.Capacity.isAnsweredBy(t.Step):
			passed = append(passed, t)
		}
	}
	if len(passed) > 0 {
		return []Trial{slices.MaxFunc(passed, func(a, b Trial) int {
			return cmp.Or(compareBool(a.Confirming, b.Confirming), cmp.Compare(a.load(), b.load()))
		})}
	}
	if len(failed) == 0 {
		failed = r.Trials
	}
	return []Trial{slices.MaxFunc(failed, func(a, b Trial) int {
		return cmp.Or(compareVerdicts(a.Verdict, b.Verdict), cmp.Compare(b.load(), a.load()))
	})}
}

// WorstTrial is the trial with the worst verdict and, among those, the most
// damage. It is the zero Trial if there are none.
func WorstTrial(trials []Trial) Trial {
	if len(trials) == 0 {
		return Trial{}
	}
	return slices.MaxFunc(trials, func(a, b Trial) int {
		order := cmp.Or(compareBool(b.tooLight(), a.tooLight()), compareVerdicts(a.Verdict, b.Verdict))
		for _, f := range described.Figures {
			if order == 0 && f.Harm != "" {
				order = cmp.Compare(orZero(jsonfield.Number(&a, f.Field())), orZero(jsonfield.Number(&b, f.Field())))
			}
		}
		return cmp.Or(order, cmp.Compare(a.Unserved, b.Unserved), cmp.Compare(b.Sold, a.Sold))
	})
}

// tooLight marks a step that a search went past, and that says nothing beside the others.
func (t Trial) tooLight() bool { return t.Step != nil && t.Uncontested }

func summarize(trials []Trial) Summary {
	if len(trials) == 0 {
		return Summary{}
	}
	var p50, p99 []float64
	for _, t := range trials {
		if h := t.Latency[LatencyAll]; h.Count > 0 { // the zeros of a trial without an answer would flatter
			p50 = append(p50, h.P50Ms)
			p99 = append(p99, h.P99Ms)
		}
	}
	s := Summary{
		Trials: len(trials), P50Ms: stats.Median(p50), P99Ms: stats.Median(p99),
		SalesPerSecCI: stats.Interval(salesPerSec(trials)), P99MsCI: stats.Interval(p99),
	}
	for _, f := range described.Figures {
		values := measured(trials, f.Field())
		switch {
		case values == nil:
		case f.Unit == described.Count:
			jsonfield.SetNumber(&s, f.Field(), slices.Max(values))
		default:
			jsonfield.SetNumber(&s, f.Field(), stats.Median(values))
		}
	}
	worst := WorstTrial(trials)
	s.Sold = worst.Sold
	s.StockLeft = worst.StockLeft // from one trial, so that they add up
	return s
}

// rank compares each result with the fastest safe one under the same conditions.
func rank(all []Result) {
	conditions := make([]string, len(all))
	for _, s := range setting.Swept {
		values := make([]float64, len(all))
		for i := range all {
			values[i] = *jsonfield.Number(&all[i], s.Field())
		}
		if s.Varies(values) {
			for i, value := range values {
				conditions[i] += s.Spell(value) + " "
			}
		}
	}
	groups := map[string][]*Result{}
	for i := range all {
		r := &all[i]
		if len(r.Trials) > 0 && !r.isSearch() {
			// The embedded Redis's speeds say nothing about a real server's.
			key := fmt.Sprint(conditions[i], r.Fault, r.Embedded)
			groups[key] = append(groups[key], r)
		}
	}
	for _, group := range groups {
		best := slices.MaxFunc(group, func(a, b *Result) int {
			return cmp.Or(compareBool(a.Verdict == Safe, b.Verdict == Safe),
				cmp.Compare(a.Summary.SalesPerSec, b.Summary.SalesPerSec))
		})
		if best.Verdict != Safe || best.Summary.SalesPerSec <= 0 {
			continue
		}
		for _, r := range group {
			r.Summary.RatioToBest = new(r.Summary.SalesPerSec / best.Summary.SalesPerSec)
			if r != best {
				r.Summary.Significant = stats.DiffersFromBest(salesPerSec(r.Trials), salesPerSec(best.Trials))
			}
		}
	}
}

var measurement = regexp.MustCompile(`\b[0-9][0-9.,]*(ns|µs|ms|s)?`)

// distinctWarnings keeps one of the warnings that differ only in their figures,
// the worst trial's if it has one.
func distinctWarnings(trials []Trial) []string {
	warnings := []string{}
	seen := map[string]bool{}
	for _, t := range append([]Trial{WorstTrial(trials)}, trials...) {
		earlier := len(warnings)
		for _, w := range t.Warnings {
			if !seen[measurement.ReplaceAllString(w, "")] && !slices.Contains(warnings, w) {
				warnings = append(warnings, w)
			}
		}
		for _, w := range warnings[earlier:] {
			seen[measurement.ReplaceAllString(w, "")] = true
		}
	}
	return warnings
}

func (r Result) isSearch() bool {
	return slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Step != nil })
}

// load is what a search varies: the rate, or else the clients.
func (s *Step) load() float64 {
	if s == nil {
		return 0
	}
	return cmp.Or(s.Rate, float64(s.Clients))
}

// isAnsweredBy tells whether a step that passed can be the one that gave the answer.
func (c *Capacity) isAnsweredBy(s *Step) bool {
	switch {
	case c == nil:
		return true
	case c.Target != nil:
		return s.Confirming
	}
	return s.load() == cmp.Or(orZero(c.Rate), float64(orZero(c.Clients)))
}

func salesPerSec(trials []Trial) []float64 { return measured(trials, "sales_per_sec") }

// measured has a field's value for each trial that measured it.
func measured(trials []Trial, field string) (values []float64) {
	for i := range trials {
		if v := jsonfield.Number(&trials[i], field); v != nil {
			values = append(values, *v)
		}
	}
	return values
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func compareVerdicts(a, b Verdict) int { return a.Severity() - b.Severity() }

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
