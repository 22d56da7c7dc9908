// Package label names a result by what sets it apart from the others of its run.
package label

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/results"
)

// A Setting is a number in which the results of one run can differ.
type Setting struct{ *setting.Setting }

// Of is the result's value.
func (s *Setting) Of(r *results.Result) float64 { return *jsonfield.Number(r, s.Field()) }

// Settings are all that can be swept.
var Settings = func() (all []*Setting) {
	for _, s := range setting.Swept {
		all = append(all, &Setting{s})
	}
	return all
}()

// The settings that reports treat specially.
var (
	Clients  = Named("clients")
	Hold     = Named("hold")
	Rate     = Named("rate")
	Procs    = Named("procs")
	Items    = Named("items")
	Segments = Named("segments")
	Threads  = Named("threads")
	AddRTT   = Named("add-rtt")
)

// Named returns the swept setting of a flag.
func Named(flag string) *Setting { return Settings[slices.Index(setting.Swept, setting.Named(flag))] }

// A Labeller knows what varies in a run. The zero Labeller names only strategies.
type Labeller struct {
	Swept []*Setting
	// Faults tells whether any result has one.
	Faults bool
}

// For looks at the results of one run, finished or only planned. Given several
// runs, it names what varies within any one of them.
func For(runs ...[]results.Result) Labeller {
	faulted := func(r results.Result) bool { return r.Fault != "" }
	l := Labeller{Faults: slices.ContainsFunc(slices.Concat(runs...), faulted)}
	for _, s := range Settings {
		if slices.ContainsFunc(runs, s.variesIn) {
			l.Swept = append(l.Swept, s)
		}
	}
	return l
}

func (s *Setting) variesIn(all []results.Result) bool {
	var values []float64
	for i := range all {
		values = append(values, s.Of(&all[i]))
	}
	if s == Procs && len(all) > 0 { // a few buyers need fewer processes than were asked for, which is no sweep
		highest := slices.Max(values)
		return slices.ContainsFunc(all, func(r results.Result) bool {
			return float64(r.Procs) != highest && r.Procs != r.Clients
		})
	}
	return s.Varies(values)
}

// Name is such as "lua" or "lua (10 buyers, pause)".
func (l Labeller) Name(r *results.Result) string {
	return Qualified(display.Line(r.Strategy), l.Conditions(r))
}

// Qualified follows a name with a remark in brackets, if there is one.
func Qualified(name, remark string) string {
	if remark == "" {
		return name
	}
	return name + " (" + display.Line(remark) + ")"
}

// Conditions is such as "10 buyers, pause", and empty if nothing varies. Results
// with the same conditions can be compared.
func (l Labeller) Conditions(r *results.Result) string {
	var phrases []string
	for _, s := range l.Swept {
		if s.Applies(s.Of(r)) {
			phrases = append(phrases, s.Phrase(s.Of(r)))
		}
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
