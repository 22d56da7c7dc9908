package campaign

import (
	"time"

	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A Sweep has the values of each flag that takes a list. An empty list leaves the sale's own.
type Sweep struct {
	Clients, Procs, Items, Segments, Threads, Pools []int
	Holds, AddRTTs                                  []time.Duration
	Rates                                           []float64
}

// Size is the number of combinations, up to one more than the limit.
func (s Sweep) Size(limit int) int {
	size := 1
	for _, n := range []int{len(s.Clients), len(s.Procs), len(s.Items), len(s.Segments), len(s.Threads), len(s.Pools), len(s.Holds), len(s.AddRTTs), len(s.Rates)} {
		size = min(size*max(1, n), limit+1)
	}
	return size
}

// Sales lists every combination.
func (c Config) Sales() []wire.Sale {
	sales := []wire.Sale{c.Sale}
	sales = vary(sales, c.Clients, func(s *wire.Sale) *int { return &s.Clients })
	sales = vary(sales, c.Holds, func(s *wire.Sale) *time.Duration { return &s.Hold })
	sales = vary(sales, c.Rates, func(s *wire.Sale) *float64 { return &s.Rate })
	sales = vary(sales, c.Procs, func(s *wire.Sale) *int { return &s.Procs })
	sales = vary(sales, c.Items, func(s *wire.Sale) *int { return &s.Items })
	sales = vary(sales, c.Segments, func(s *wire.Sale) *int { return &s.Segments })
	sales = vary(sales, c.Threads, func(s *wire.Sale) *int { return &s.Threads })
	sales = vary(sales, c.Pools, func(s *wire.Sale) *int { return &s.Pool })
	return vary(sales, c.AddRTTs, func(s *wire.Sale) *time.Duration { return &s.AddRTT })
}

func vary[T any](sales []wire.Sale, values []T, field func(*wire.Sale) *T) (varied []wire.Sale) {
	if len(values) == 0 {
		return sales
	}
	for _, sale := range sales {
		for _, value := range values {
			*field(&sale) = value
			varied = append(varied, sale)
		}
	}
	return varied
}
