// Package chart draws line charts as SVG.
package chart

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxPoints  = 160
	maxMarkers = 32
	// penCount is the most lines that one chart has in colour.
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
	Curve  func(rows []*results.Result) Curve
	Limits []Limit
	// Beside is the legend's name for the curves' second lines, if they have any.
	Beside string
}

// A Curve is one strategy's part of a chart.
type Curve struct {
	// Beside is drawn pale and wide, behind Line.
	Line, Beside []Point
	// Marks are where the markers go, or else a few are spread over the Line.
	// Missed are the steps that a search rejected.
	Marks, Missed []Point
	// Answer is a search's capacity.
	Answer float64
	// Strikes are drawn along the top, over an axis of milliseconds.
	Strikes []results.Strike
}

// A Limit is a requirement drawn in. One with an X applies there alone.
type Limit struct {
	Text  string
	X, Y  float64
	Floor bool
}

// Split deals strategies into panels. A panel shows a few in colour, and the rest
// in grey behind them on the same axes, which keeps twenty readable.
func Split(strategies []string) [][]string {
	panels := max(1, (len(strategies)+penCount-1)/penCount)
	return slices.Collect(slices.Chunk(strategies, max(1, (len(strategies)+panels-1)/panels)))
}

// Panels draws the charts of each strategy's own results, leaving out any without data.
func Panels(groups [][]string, own map[string][]*results.Result, charts []Chart) (drawn []document.Block) {
	panels := make([]document.Panel, len(groups))
	var shared legend
	for _, c := range charts {
		f := c.fit(slices.Concat(groups...), own)
		for i, names := range groups {
			if slices.ContainsFunc(names, func(n string) bool { return len(f.curves[n].Line) > 0 }) {
				panels[i].Figures = append(panels[i].Figures, document.Figure{Caption: c.Title, SVG: f.draw(names)})
			}
		}
		shared.explain(f)
	}
	shared.add(len(groups) > 1, "the other strategies", "other", "")
	for i, panel := range panels {
		for j, strategy := range groups[i] {
			k := document.Key{Swatch: swatch(pen(j), pen(j)+" marker", markers[j%len(markers)]), Name: strategy}
			for _, r := range own[strategy] {
				if r.Verdict != results.Safe && r.Verdict.WorseThan(k.Verdict) {
					k.Verdict = r.Verdict
				}
			}
			if len(own[strategy]) > 0 {
				panel.Legend = append(panel.Legend, k)
			}
		}
		panel.Legend = append(panel.Legend, shared...)
		if len(panel.Figures) > 0 {
			drawn = append(drawn, panel)
		}
	}
	return drawn
}

// A legend explains the marks that are not strategies.
type legend []document.Key

func (l *legend) add(isDrawn bool, name, lineClass, mark string) {
	key := document.Key{Swatch: swatch(lineClass, "cross", mark), Name: name}
	if isDrawn && !slices.Contains(*l, key) {
		*l = append(*l, key)
	}
}

func (l *legend) explain(f fitted) {
	for _, limit := range f.Limits {
		l.add(true, "required: "+limit.Text, "limit", "")
	}
	l.add(f.Beside != "", f.Beside, "pale", "")
	for _, strategy := range f.order {
		l.add(len(f.curves[strategy].Missed) > 0, "a load that did not pass", "grid", cross)
		l.add(len(f.curves[strategy].Strikes) > 0, "a strike, in its line's colour", "strike", "")
	}
}

// A fitted chart has its curves, and the axes that hold them all.
type fitted struct {
	Chart
	order        []string
	curves       map[string]Curve
	xAxis, yAxis axis
}

func (c Chart) fit(order []string, own map[string][]*results.Result) fitted {
	f := fitted{Chart: c, order: order, curves: map[string]Curve{}}
	var xs, ys []float64
	for _, strategy := range order {
		if len(own[strategy]) == 0 {
			continue
		}
		made := c.Curve(own[strategy])
		if made.Marks == nil {
			made.Marks = spaced(made.Line, 5)
		}
		made.Line = thinned(made.Line)
		made.Marks = spaced(made.Marks, maxMarkers)
		made.Missed = spaced(made.Missed, maxMarkers)
		f.curves[strategy] = made
		for _, p := range slices.Concat(made.Line, made.Beside, made.Marks) {
			xs = append(xs, display.Sane(p.X))
			ys = append(ys, display.Sane(p.Y))
		}
	}
	if xs == nil {
		return f
	}
	for _, l := range c.Limits {
		ys = append(ys, display.Sane(l.Y))
		if l.X != 0 {
			xs = append(xs, l.X)
		}
	}
	f.xAxis, f.yAxis = c.X(xs), c.Y(ys)
	return f
}

// thinned keeps the lowest and highest point of each stretch, so that no stall
// or spike is smoothed away.
func thinned(points []Point) []Point {
	if len(points) <= maxPoints {
		return points
	}
	out := []Point{points[0]}
	for stretch := range slices.Chunk(points, 2*len(points)/maxPoints+1) {
		low, high := 0, 0
		for i, p := range stretch {
			if p.Y < stretch[low].Y {
				low = i
			}
			if p.Y > stretch[high].Y {
				high = i
			}
		}
		out = append(out, stretch[min(low, high)], stretch[max(low, high)])
	}
	return append(out, points[len(points)-1])
}

// spaced picks n of the points evenly, the last among them.
func spaced(points []Point, n int) []Point {
	if len(points) <= n {
		return points
	}
	out := make([]Point, n)
	for i := range out {
		out[i] = points[(i+1)*len(points)/n-1]
	}
	return out
}
