package gate

import "github.com/lockbench/lockbench/internal/analysis/figure"

// A Limit is a requirement that a chart can draw as a line.
type Limit struct {
	Figure figure.Figure
	// Value is in the figure's unit. Floor means that the figure must lie above it.
	Value float64
	Floor bool
	// Text is the requirement, such as "p99 < 50ms".
	Text string
}

// Limits are the requirements that bound a figure from one side.
func (g *Gate) Limits() []Limit {
	var limits []Limit
	for _, b := range g.bounds {
		if b.op[0] == '<' || b.op[0] == '>' {
			limits = append(limits,
				Limit{b.figure, b.limit, b.op[0] == '>', b.figure.Name + " " + b.op + " " + b.exact(b.limit)})
		}
	}
	return limits
}
