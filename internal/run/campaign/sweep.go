package campaign

import (
	"reflect"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A Sweep has, by flag, the values of each setting that sweeps. One that it lacks keeps the sale's own.
type Sweep map[string][]any

// Combinations counts them, up to one more than the limit.
func (s Sweep) Combinations(limit int) int {
	size := 1
	for _, values := range s {
		size = min(size*max(1, len(values)), limit+1)
	}
	return size
}

// Max is a flag's highest value, or zero if it has none.
func (s Sweep) Max(flag string) float64 { return slices.Max(append(s.numbers(flag), 0)) }

// Min is a flag's lowest value, or zero if it has none.
func (s Sweep) Min(flag string) float64 { return slices.Min(append(s.numbers(flag), s.Max(flag))) }

func (s Sweep) numbers(flag string) (numbers []float64) {
	for _, value := range s[flag] {
		numbers = append(numbers, reflect.ValueOf(value).Convert(reflect.TypeFor[float64]()).Float())
	}
	return numbers
}

// sales lists every combination.
func (c Config) sales() []wire.Sale {
	sales := []wire.Sale{c.Sale}
	for _, s := range setting.Swept {
		var varied []wire.Sale
		for _, c.Sale = range sales {
			for _, value := range c.Sweep[s.Flag] {
				s.Store(&c, value)
				varied = append(varied, c.Sale)
			}
		}
		if varied != nil {
			sales = varied
		}
	}
	return sales
}

// saleFor clears the settings that mean nothing to a strategy, so that it runs once for all their values.
func saleFor(entry catalog.Entry, sale wire.Sale) wire.Sale {
	if !entry.Splits() {
		sale.Segments = 1
	}
	if entry.Permits == nil {
		sale.Permits = 0
	}
	return sale
}
