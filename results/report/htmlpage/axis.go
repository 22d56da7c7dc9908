package htmlpage

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
)

// An axis places values between 0 and 1, where the plotting library takes over.
// Unlike the library's own scales it takes any value, zero on a log scale too.
type axis struct {
	label string
	place func(float64) float64
	ticks []plot.Tick
}

// A scale fits an axis to the values.
type scale func(values []float64) axis

// compact spells a tick's number in few characters.
func compact(v float64) string {
	for _, unit := range []struct {
		size   float64
		suffix string
	}{{1e9, "G"}, {1e6, "M"}, {1e3, "k"}} {
		if math.Abs(v) >= unit.size {
			return number(v/unit.size) + unit.suffix
		}
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// compactMs is compact for a time.
func compactMs(ms float64) string {
	if math.Abs(ms) >= 1000 {
		return compact(ms/1000) + "s"
	}
	return compact(ms) + when(ms != 0, "ms")
}

func span(values []float64) (low, high float64) {
	if len(values) == 0 {
		return 0, 0
	}
	return slices.Min(values), slices.Max(values)
}

// linear starts from zero, so that lengths compare.
func linear(label string, spell func(float64) string) scale {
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

// logarithmic gives zero, if there is one, a tick of its own below the rest.
func logarithmic(label string, spell func(float64) string) scale {
	return func(values []float64) axis {
		positive := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 })
		if len(positive) == 0 {
			return linear(label, spell)(values)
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

// roomy is linear until that would crush the smaller values against the axis.
func roomy(label string, spell func(float64) string, crushed func(values []float64) bool) scale {
	return func(values []float64) axis {
		if crushed(values) {
			return logarithmic(label, spell)(values)
		}
		return linear(label, spell)(values)
	}
}

// farApart tells whether the positive values span more than a linear scale shows well.
func farApart(values []float64) bool {
	low, high := span(slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 }))
	return high > 20*low
}

// nines is a percentile's place on its axis: 1 for 90, 2 for 99 and so on.
func nines(percent float64) float64 { return -math.Log10(1 - percent/100) }

const maxNines = 6

// percentiles takes values in nines.
func percentiles(values []float64) axis {
	_, high := span(values)
	top := min(max(high*1.03, 2), maxNines)
	a := axis{label: "percentile", place: func(v float64) float64 { return min(v/top, 1) }}
	if top <= 4 {
		a.ticks = []plot.Tick{{Value: 0, Label: "0"}}
	}
	a.ticks = append(a.ticks, plot.Tick{Value: a.place(nines(50)), Label: "50"})
	for n := 1; n <= int(top); n++ {
		label := strconv.Itoa(100 - 100/int(math.Pow10(min(n, 2))))
		if n > 2 {
			label += "." + strings.Repeat("9", n-2)
		}
		a.ticks = append(a.ticks, plot.Tick{Value: a.place(float64(n)), Label: label})
	}
	return a
}
