package chart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

func TestALineKeepsAStallOfOneSecondInTenMinutes(t *testing.T) {
	line := make([]Point, 600)
	for i := range line {
		line[i] = Point{X: float64(i), Y: 100}
	}
	line[317].Y = 0
	scale := Linear("", display.Number)
	c := Chart{X: scale, Y: scale, Curve: func([]*results.Result) Curve { return Curve{Line: line} }}
	f, curves := c.fit(make([][]*results.Result, 1))
	stall := f.place(line[317])
	if svg := string(f.draw(curves).SVG); !strings.Contains(svg, fmt.Sprintf(" %.1f,%.1f ", stall.X, stall.Y)) {
		t.Errorf("the stall is not in %s", svg)
	}
}

func TestAnAxisHoldsItsValuesAndHasFewTicks(t *testing.T) {
	for _, values := range [][]float64{{0}, {100}, {1, 1.01}, {0, 3, 110}, {0.001, 9e6}, {1e-6, 1e11}, {-5, 20},
		{9.9, 390}} {
		for _, scale := range []Scale{Linear("", nil), Logarithmic("", nil)} {
			a := scale(values)
			for _, v := range append(a.ticks, values...) {
				if at := a.place(v); !(at >= 0 && at < 1.001) {
					t.Errorf("of %v, %v is placed at %v", values, v, at)
				}
			}
			if len(a.ticks) < 2 || len(a.ticks) > 9 {
				t.Errorf("%v has the ticks %v", values, a.ticks)
			}
		}
	}
}
