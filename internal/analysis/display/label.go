package display

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/results"
)

// A Dimension is a setting in which the results of one run can differ.
type Dimension struct {
	Name string
	// Value is the bare value, and Phrase the same in a sentence.
	Value, Phrase func(results.Result) string
}

// The dimensions besides the strategy.
var (
	Clients = Dimension{"clients",
		func(r results.Result) string { return Exact(float64(r.Clients)) },
		func(r results.Result) string { return Count(r.Clients, "buyer") }}
	Hold = Dimension{"hold",
		func(r results.Result) string { return ExactMs(r.HoldMs) },
		func(r results.Result) string { return "hold " + ExactMs(r.HoldMs) }}
	Rate = Dimension{"rate",
		func(r results.Result) string { return Exact(r.Rate) },
		func(r results.Result) string { return Exact(r.Rate) + "/s" }}
	Fault = Dimension{"fault", faultName, faultName}
)

func faultName(r results.Result) string {
	if r.Fault == "" {
		return "no fault"
	}
	return r.Fault
}

// SweptLoads are the load settings that differ among the results.
func SweptLoads(all []results.Result) []Dimension {
	return slices.DeleteFunc([]Dimension{Clients, Hold, Rate}, func(d Dimension) bool {
		return !slices.ContainsFunc(all, func(r results.Result) bool { return d.Value(r) != d.Value(all[0]) })
	})
}

// Dimensions are SweptLoads, and Fault if there is any.
func Dimensions(all []results.Result) []Dimension {
	if slices.ContainsFunc(all, func(r results.Result) bool { return r.Fault != "" }) {
		return append(SweptLoads(all), Fault)
	}
	return SweptLoads(all)
}

// Label names a result among those of its run, such as "lua (10 buyers, pause)".
func Label(r results.Result, dimensions []Dimension) string {
	if len(dimensions) == 0 {
		return Line(r.Strategy)
	}
	phrases := make([]string, len(dimensions))
	for i, d := range dimensions {
		phrases[i] = d.Phrase(r)
	}
	return Line(r.Strategy + " (" + strings.Join(phrases, ", ") + ")")
}
