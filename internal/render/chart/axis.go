package chart

import (
	"math"
	"slices"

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
func Roomy(label string, spell func(float64) string) Scale {
	return func(values []float64) axis {
		above := positive(values)
		if len(above) > 0 && slices.Max(above) > 20*slices.Min(above) {
			return Logarithmic(label, spell)(values)
		}
		return Linear(label, spell)(values)
	}
}

func positive(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 })
}
