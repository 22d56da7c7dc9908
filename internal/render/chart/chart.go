// Package chart draws line charts as SVG.
package chart

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (

	// maxMarkers is the longest line with a marker on every point.
	maxMarkers = 32
	// penCount is the most lines that one chart has.
	penCount = 6
	// MaxLines is the most strategies that Panels should be given.
	MaxLines = 5 * penCount
)

// A Point is a place in a chart, in its axes' units, or in its picture.
type Point struct{ X, Y float64 }

// A Chart is one measure of every strategy, before it is split into panels.
type Chart struct {
	Title string
	X, Y  Scale
	// Curve takes one strategy's results.
	Curve func(rows []*results.Result) Curve
	// Limits are the requirements that are drawn in.
	Limits []gate.Bound
}

// A Curve is one strategy's part of a chart.
type Curve struct {
	// Beside is drawn pale and wide, behind Line.
	Line, Beside []Point
	// Missed are the steps that a search rejected.
	Missed []Point
	// Strikes are drawn along the top, over an axis of milliseconds.
	Strikes []results.Strike
}

// Panels draws each strategy's own results, a few strategies to a panel and all on the same axes.
// It leaves out what has no data.
func Panels(own [][]*results.Result, charts []Chart) (drawn []document.Block) {
	panels := make([]document.Panel, (len(own)+penCount-1)/penCount)
	for i, rows := range own {
		key := document.Key{Swatch: swatch(i % penCount), Name: rows[0].Strategy}
		for _, r := range rows {
			if r.Verdict != results.Safe && r.Verdict.WorseThan(key.Verdict) {
				key.Verdict = r.Verdict
			}
		}
		panel := &panels[i/penCount]
		panel.Legend = append(panel.Legend, key)
	}
	for _, c := range charts {
		f, curves := c.fit(own)
		for i, some := range slices.Collect(slices.Chunk(curves, penCount)) {
			if slices.ContainsFunc(some, func(c Curve) bool { return len(c.Line) > 0 }) {
				panels[i].Figures = append(panels[i].Figures, f.draw(some))
			}
		}
	}
	for _, panel := range panels {
		if len(panel.Figures) > 0 {
			drawn = append(drawn, panel)
		}
	}
	return drawn
}

// A fitted chart has axes that hold all of its curves.
type fitted struct {
	Chart
	xAxis, yAxis axis
}

func (c Chart) fit(own [][]*results.Result) (f fitted, curves []Curve) {
	var xs, ys []float64
	for _, rows := range own {
		made := c.Curve(rows)

		curves = append(curves, made)
		for _, p := range slices.Concat(made.Line, made.Beside) {
			xs = append(xs, display.Sane(p.X))
			ys = append(ys, display.Sane(p.Y))
		}
	}
	if xs == nil {
		return f, nil
	}
	for _, l := range c.Limits {
		ys = append(ys, display.Sane(l.Value))
	}
	return fitted{c, c.X(xs), c.Y(ys)}, curves
}
