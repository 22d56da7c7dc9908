package htmlpage

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/results"
)

// A study is a run with its results sorted out for the page's sections.
type study struct {
	*results.Run
	// rows are all results, and measured those that were not skipped.
	rows, measured []*results.Result
	strategies     []group[string]
	// scenes hold the measured results: those without a fault first, and among
	// them the heaviest load first.
	scenes []group[scene]
	// The settings that differ between results.
	manyClients, manyHolds, manyRates bool
	faults                            []string
	// gate is nil without a requirement that this build understands.
	gate *gate.Gate
}

// A scene is the conditions under which strategies can be compared.
type scene struct {
	fault        string
	clients      int
	holdMs, rate float64
}

func sceneOf(r *results.Result) scene { return scene{r.Fault, r.Clients, r.HoldMs, r.Rate} }

func strategyOf(r *results.Result) string { return r.Strategy }

func faultOf(r *results.Result) string { return r.Fault }

type group[K comparable] struct {
	key  K
	rows []*results.Result
}

// groupBy keeps the order in which keys first appear.
func groupBy[K comparable](rows []*results.Result, keyOf func(*results.Result) K) []group[K] {
	var groups []group[K]
	index := map[K]int{}
	for _, r := range rows {
		key := keyOf(r)
		at, seen := index[key]
		if !seen {
			at, index[key] = len(groups), len(groups)
			groups = append(groups, group[K]{key: key})
		}
		groups[at].rows = append(groups[at].rows, r)
	}
	return groups
}

func filter(rows []*results.Result, keep func(*results.Result) bool) []*results.Result {
	return slices.DeleteFunc(slices.Clone(rows), func(r *results.Result) bool { return !keep(r) })
}

// namesOf lists the distinct, non-empty names that the rows have.
func namesOf(rows []*results.Result, nameOf func(*results.Result) string) []string {
	var names []string
	for _, g := range groupBy(rows, nameOf) {
		if g.key != "" {
			names = append(names, name(g.key))
		}
	}
	return names
}

func ran(r *results.Result) bool { return r.Skipped == "" && len(r.Trials) > 0 }

func newStudy(run *results.Run) *study {
	s := &study{Run: run}
	for i := range run.Results {
		s.rows = append(s.rows, &run.Results[i])
	}
	if len(run.Settings.Require) <= maxText {
		s.gate, _ = gate.Parse(run.Settings.Require) // the settings still show its text
	}
	s.measured = filter(s.rows, ran)
	s.strategies = groupBy(s.rows, strategyOf)
	// An interrupted run may have no result for a fault that was asked for.
	asked := slices.Clone(s.rows)
	for _, fault := range run.Settings.Faults {
		asked = append(asked, &results.Result{Fault: fault})
	}
	s.faults = namesOf(asked, faultOf)
	s.scenes = groupBy(s.measured, sceneOf)
	slices.SortStableFunc(s.scenes, func(x, y group[scene]) int {
		a, b := x.key, y.key
		return cmp.Or(cmp.Compare(min(len(a.fault), 1), min(len(b.fault), 1)),
			cmp.Compare(b.rate, a.rate), cmp.Compare(b.clients, a.clients), cmp.Compare(b.holdMs, a.holdMs))
	})
	for _, r := range s.rows {
		first := s.rows[0]
		s.manyClients = s.manyClients || r.Clients != first.Clients
		s.manyHolds = s.manyHolds || r.HoldMs != first.HoldMs
		s.manyRates = s.manyRates || r.Rate != first.Rate
	}
	return s
}

// describe names what sets a scene apart from the run's others.
func (s *study) describe(c scene) string {
	return joined(", ", when(c.fault != "", "fault "+name(c.fault)), s.describeLoad(c))
}

func (s *study) describeLoad(c scene) string {
	return joined(", ",
		when(s.manyRates && c.rate > 0, exact(c.rate)+" arrivals a second"),
		when(s.manyClients && c.clients > 0, display.Count(c.clients, "buyer")),
		when(s.manyHolds && c.holdMs >= 0, "hold "+setting(c.holdMs)))
}

// title tells a result from the run's others.
func (s *study) title(r *results.Result) string {
	return joined(", ", name(r.Strategy), s.describe(sceneOf(r)))
}

// worstFirst keeps the run's order among equal verdicts.
func worstFirst(rows []*results.Result) []*results.Result {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b *results.Result) int {
		return cmp.Compare(badgeOf(b).Rank, badgeOf(a).Rank)
	})
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// A badge shows a verdict by word, sign and colour, so that any one is enough.
type badge struct {
	Word, Sign, Class string
	// Rank rises with the harm.
	Rank int
}

func badgeOf(r *results.Result) badge {
	switch {
	case r.Skipped != "":
		return badge{"skipped", "", "skipped", 0}
	case !ran(r):
		return badge{"not run", "", "skipped", 0}
	}
	switch r.Verdict {
	case results.Safe:
		return badge{"safe", "✓", "safe", 1}
	case results.Overlap:
		return badge{"overlap", "≈", "overlap", 2}
	case results.Stuck:
		return badge{"stuck", "■", "stuck", 4}
	case results.Unsafe:
		return badge{"UNSAFE", "✕", "unsafe", 5}
	}
	return badge{"inconclusive", "?", "inconclusive", 3}
}
