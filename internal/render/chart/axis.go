package chart

import (
	"math"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

// An axis places any value between 0 and 1, zero on a log scale too.
type axis struct {
	label string
	place func(float64) float64
	ticks []float64
	spell func(float64) string
}

// A Scale fits an axis to the values, of which there is at least one.
type Scale func(values []float64) axis

// Compact spells a tick's number in few characters.
func Compact(v float64) string {
	size := math.Abs(v)
	switch {
	case size >= 1e6:
		return display.Number(v/1e6) + "M"
	case size >= 1e3:
		return display.Number(v/1e3) + "k"
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// CompactMs is Compact for a time.
func CompactMs(ms float64) string {
	switch {
	case math.Abs(ms) >= 1000:
		return Compact(ms/1000) + "s"
	case ms == 0:
		return "0"
	}
	return Compact(ms) + "ms"
}

// Linear starts from zero, so that lengths compare.
func Linear(label string, spell func(float64) string) Scale {
	return func(values []float64) axis {
		low, high := min(slices.Min(values), 0), max(slices.Max(values), 0)
		if low == high {
			high = 1
		}
		step := display.RoundUp((high - low) / 5.5)
		first, last := math.Floor(low/step), math.Ceil(high/step)
		a := axis{label: label, spell: spell}
		a.place = func(v float64) float64 { return (v/step - first) / (last - first) }
		for i := first; i <= last; i++ {
			a.ticks = append(a.ticks, i*step)
		}
		return a
	}
}

// Logarithmic gives zero, if there is one, a tick of its own below the rest.
func Logarithmic(label string, spell func(float64) string) Scale {
	return func(values []float64) axis {
		above := positive(values)
		if len(above) == 0 {
			return Linear(label, spell)(values)
		}
		ticks := roundTicks(slices.Min(above), slices.Max(above))
		bottom, top := math.Log10(ticks[0]), math.Log10(slices.Max(ticks))
		if len(above) < len(values) {
			bottom -= (top - bottom) / 6
			ticks = append(ticks, 0)
		}
		place := func(v float64) float64 { return max(0, (math.Log10(max(v, 0))-bottom)/(top-bottom)) }
		return axis{label + " (log scale)", place, ticks, spell}
	}
}

// roundTicks gives a few round values, the first no higher than low and the last above high.
func roundTicks(low, high float64) (ticks []float64) {
	first := math.Floor(math.Log10(low))
	factor := math.Pow(10, math.Ceil((math.Log10(high)-first)/6))
	for tick := math.Pow(10, first); ; {
		if tick <= low {
			ticks = nil
		}
		ticks = append(ticks, tick)
		switch {
		case tick > high:
			return ticks
		case high < 40*low:
			tick = display.RoundUp(1.5 * tick)
		default:
			tick *= factor
		}
	}
}

// Roomy is linear until that would crush the smaller values against the axis.
// It goes by the samples, or without any by the values themselves.
func Roomy(label string, spell func(float64) string, samples ...float64) Scale {
	return func(values []float64) axis {
		above := positive(samples)
		if len(samples) == 0 {
			above = positive(values)
		}
		if len(above) > 0 && slices.Max(above) > 20*slices.Min(above) {
			return Logarithmic(label, spell)(values)
		}
		return Linear(label, spell)(values)
	}
}

func positive(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 })
}

// Nines is a percentile's place on its axis: 1 for 90, 2 for 99 and so on.
func Nines(percent float64) float64 { return -math.Log10(1 - percent/100) }

// MaxNines is the right end of the axis.
const MaxNines = 6

// Percentiles takes values in nines.
var Percentiles Scale = func(values []float64) axis {
	top := min(max(slices.Max(values)*1.03, 2), MaxNines)
	return axis{
		label: "percentile",
		place: func(v float64) float64 { return min(v/top, 1) },
		ticks: []float64{Nines(50), 1, 2, 3, 4, 5, 6}[:1+int(top)],
		spell: func(nines float64) string { return strconv.FormatFloat(100-100/math.Pow(10, nines), 'g', 6, 64) },
	}
}
