// Package label names a result by what sets it apart from the others of its run.
package label

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// A Setting is a number in which the results of one run can differ.
type Setting struct {
	// Flag is its flag's name, and Field its name in the saved format.
	Flag, Field string
	Of          func(*results.Result) float64
	// Spell gives a value bare, and Phrase in a sentence.
	Spell, Phrase func(float64) string
}

// Value is the result's value, spelt bare.
func (s *Setting) Value(r *results.Result) string { return s.Spell(s.Of(r)) }

// The settings that can be swept.
var (
	Clients  = counted("clients", "buyer", func(r *results.Result) int { return r.Clients })
	Hold     = timed("hold", "hold_ms", "hold ", func(r *results.Result) float64 { return r.HoldMs })
	Rate     = &Setting{"rate", "rate", func(r *results.Result) float64 { return r.Rate }, exact, func(v float64) string { return exact(v) + "/s" }}
	Procs    = counted("procs", "process", func(r *results.Result) int { return r.Procs })
	Items    = counted("items", "item", func(r *results.Result) int { return r.Items })
	Segments = counted("segments", "segment", func(r *results.Result) int { return r.Segments })
	Threads  = counted("threads", "thread", func(r *results.Result) int { return r.Threads })
	Pool     = counted("pool", "connection", func(r *results.Result) int { return r.Pool })
	AddRTT   = timed("add-rtt", "add_rtt_ms", "RTT +", func(r *results.Result) float64 { return r.AddRTTMs })

	Settings = []*Setting{Clients, Hold, Rate, Procs, Items, Segments, Threads, Pool, AddRTT}
)

func exact(v float64) string { return display.Exact(display.Sane(v)) }

func counted(flag, noun string, of func(*results.Result) int) *Setting {
	return &Setting{flag, flag, func(r *results.Result) float64 { return float64(of(r)) },
		display.Exact, func(v float64) string { return display.Count(int64(v), noun) }}
}

func timed(flag, field, prefix string, of func(*results.Result) float64) *Setting {
	return &Setting{flag, field, of, display.ExactMs, func(ms float64) string { return prefix + display.ExactMs(ms) }}
}

// A Labeller knows what varies in a run. The zero Labeller names only strategies.
type Labeller struct {
	Swept []*Setting
	// Faults tells whether any result has one.
	Faults bool
}

// For looks at the results of one run, finished or only planned. Given several
// runs, it names what varies within any one of them.
func For(runs ...[]results.Result) Labeller {
	var l Labeller
	for _, s := range Settings {
		if slices.ContainsFunc(runs, s.variesIn) {
			l.Swept = append(l.Swept, s)
		}
	}
	for _, all := range runs {
		l.Faults = l.Faults || slices.ContainsFunc(all, func(r results.Result) bool { return r.Fault != "" })
	}
	return l
}

func (s *Setting) variesIn(all []results.Result) bool {
	highest := 0.0
	for i := range all {
		highest = max(highest, s.Of(&all[i]))
	}
	for i := range all {
		r := &all[i]
		// A few buyers need fewer processes than were asked for, which is no sweep.
		if s.Of(r) != highest && (s != Procs || r.Procs != r.Clients) {
			return true
		}
	}
	return false
}

// Name is such as "lua" or "lua (10 buyers, pause)".
func (l Labeller) Name(r *results.Result) string {
	if conditions := l.Conditions(r); conditions != "" {
		return display.Line(r.Strategy) + " (" + conditions + ")"
	}
	return display.Line(r.Strategy)
}

// Conditions is such as "10 buyers, pause", and empty if nothing varies. Results
// with the same conditions can be compared.
func (l Labeller) Conditions(r *results.Result) string {
	var phrases []string
	for _, s := range l.Swept {
		phrases = append(phrases, s.Phrase(s.Of(r)))
	}
	if l.Faults {
		phrases = append(phrases, display.Line(cmp.Or(r.Fault, "no fault")))
	}
	return strings.Join(phrases, ", ")
}

// Without leaves a setting out, for a chart or table that has it along one side.
func (l Labeller) Without(s *Setting) Labeller {
	l.Swept = slices.DeleteFunc(slices.Clone(l.Swept), func(other *Setting) bool { return other == s })
	return l
}

// Loads leaves the fault out.
func (l Labeller) Loads() Labeller { return Labeller{Swept: l.Swept} }
