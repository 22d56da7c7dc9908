package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

// An axis places values between 0 and 1, where the plotting library takes over.
// Unlike the library's own scales it takes any value, zero on a log scale too.
type axis struct {
	label string
	place func(float64) float64
	ticks []plot.Tick
}

// A Scale fits an axis to the values.
type Scale func(values []float64) axis

// Compact spells a tick's number in few characters.
func Compact(v float64) string {
	for _, unit := range []struct {
		size   float64
		suffix string
	}{{1e9, "G"}, {1e6, "M"}, {1e3, "k"}} {
		if math.Abs(v) >= unit.size {
			return display.Number(v/unit.size) + unit.suffix
		}
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// CompactMs is Compact for a time.
func CompactMs(ms float64) string {
	if math.Abs(ms) >= 1000 {
		return Compact(ms/1000) + "s"
	}
	if ms == 0 {
		return "0"
	}
	return Compact(ms) + "ms"
}

func span(values []float64) (low, high float64) {
	if len(values) == 0 {
		return 0, 0
	}
	return slices.Min(values), slices.Max(values)
}

// Linear starts from zero, so that lengths compare.
func Linear(label string, spell func(float64) string) Scale {
	return func(values []float64) axis {
		low, high := span(values)
		if low, high = min(low, 0), max(high, 0); low == high {
			high = 1
		}
		step := math.Pow(10, math.Floor(math.Log10((high-low)/5)))
		for _, times := range []float64{1, 2, 5, 10} {
			if (high-low)/(step*times) <= 5.5 {
				step *= times
				break
			}
		}
		first, last := math.Floor(low/step), math.Ceil(high/step)
		a := axis{label: label, place: func(v float64) float64 { return (v/step - first) / (last - first) }}
		for i := first; i <= last; i++ {
			a.ticks = append(a.ticks, plot.Tick{Value: a.place(i * step), Label: spell(i * step)})
		}
		return a
	}
}

// Logarithmic gives zero, if there is one, a tick of its own below the rest.
func Logarithmic(label string, spell func(float64) string) Scale {
	return func(values []float64) axis {
		positive := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 })
		if len(positive) == 0 {
			return Linear(label, spell)(values)
		}
		low, high := span(positive)
		marks := roundMarks(low, high)
		// An outer mark that is far from the values would only waste room.
		margin := math.Pow(high/low, 0.05)
		low, high = max(low/margin, marks[0]), min(high*margin, marks[len(marks)-1])
		if inner := slices.DeleteFunc(slices.Clone(marks), func(v float64) bool { return v < low || v > high }); len(inner) >= 3 {
			marks = inner
		}
		bottom, top := math.Log10(min(low, marks[0])), math.Log10(max(high, marks[len(marks)-1]))
		if len(positive) < len(values) {
			bottom -= (top - bottom) / 6
			marks = append(marks, 0)
		}
		a := axis{label: label + " (log scale)", place: func(v float64) float64 {
			return max(0, (math.Log10(max(v, 0))-bottom)/(top-bottom))
		}}
		for _, v := range marks {
			a.ticks = append(a.ticks, plot.Tick{Value: a.place(v), Label: spell(v)})
		}
		return a
	}
}

// roundMarks gives a few round values, the first below low and the last above high.
func roundMarks(low, high float64) []float64 {
	const most = 7
	low, high = low/1.02, high*1.02
	for _, grain := range []struct {
		decades  int
		mantissa []float64
	}{{1, []float64{1, 2, 5}}, {1, []float64{1, 3}}, {1, []float64{1}}, {2, []float64{1}}, {4, []float64{1}}} {
		var marks []float64
		for power := -8; power <= 12; power += grain.decades {
			for _, m := range grain.mantissa {
				if v := m * math.Pow10(power); v <= low {
					marks = []float64{v}
				} else if marks[len(marks)-1] < high {
					marks = append(marks, v)
				}
			}
		}
		if len(marks) <= most {
			return marks
		}
	}
	return []float64{low, high}
}

// Roomy is linear until that would crush the smaller values against the axis.
func Roomy(label string, spell func(float64) string, crushed func(values []float64) bool) Scale {
	return func(values []float64) axis {
		if crushed(values) {
			return Logarithmic(label, spell)(values)
		}
		return Linear(label, spell)(values)
	}
}

// FarApart tells whether the positive values span more than a linear scale shows well.
func FarApart(values []float64) bool {
	low, high := span(slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 }))
	return high > 20*low
}

// Nines is a percentile's place on its axis: 1 for 90, 2 for 99 and so on.
func Nines(percent float64) float64 { return -math.Log10(1 - percent/100) }

// MaxNines is the right end of the axis.
const MaxNines = 6

// Percentiles takes values in nines.
var Percentiles Scale = func(values []float64) axis {
	_, high := span(values)
	top := min(max(high*1.03, 2), MaxNines)
	a := axis{label: "percentile", place: func(v float64) float64 { return min(v/top, 1) }}
	if top <= 4 {
		a.ticks = []plot.Tick{{Value: 0, Label: "0"}}
	}
	a.ticks = append(a.ticks, plot.Tick{Value: a.place(Nines(50)), Label: "50"})
	for n := 1; n <= int(top); n++ {
		label := strconv.Itoa(100 - 100/int(math.Pow10(min(n, 2))))
		if n > 2 {
			label += "." + strings.Repeat("9", n-2)
		}
		a.ticks = append(a.ticks, plot.Tick{Value: a.place(float64(n)), Label: label})
	}
	return a
}
