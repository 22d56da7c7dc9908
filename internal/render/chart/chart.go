// Package chart draws line charts and timelines as SVG.
package chart

import (
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	chartHeight  = 230
	strikeHeight = 3
	maxPoints    = 160
	maxMarkers   = 32
	// MaxLines is the most strategies that Panels should be given.
	MaxLines = 5 * penCount
)

// A Point is a place in a chart, in its axes' units.
type Point = plotter.XY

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
	// Marks are where the markers go, and Missed the steps that a search rejected.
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

// shade draws a limit's line, and tints the side of it that misses.
func (l Limit) shade(c draw.Canvas, left, right, y vg.Length) {
	far := c.Max.Y
	if l.Floor {
		far = c.Min.Y
	}
	fillBox(c, tint, left, y, right, far)
	c.StrokeLine2(stroke(rust, 1.2), left, y, right, y)
}

func cross(c draw.Canvas, at vg.Point) {
	const r = 5
	c.StrokeLine2(stroke(ink, 1.1), at.X-r, at.Y-r, at.X+r, at.Y+r)
	c.StrokeLine2(stroke(ink, 1.1), at.X-r, at.Y+r, at.X+r, at.Y-r)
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
	var extra []document.Key
	for _, c := range charts {
		f := c.fit(slices.Concat(groups...), own)
		for i, names := range groups {
			if slices.ContainsFunc(names, func(n string) bool { return len(f.curves[n].Line) > 0 }) {
				panels[i].Figures = append(panels[i].Figures, document.Figure{Caption: c.Title, SVG: f.draw(names)})
			}
		}
		for _, k := range f.keys() {
			if !slices.Contains(extra, k) {
				extra = append(extra, k)
			}
		}
	}
	if len(groups) > 1 {
		extra = append(extra, document.Key{Swatch: pen{line: stroke(faint, 1)}.swatch(), Name: "the other strategies"})
	}
	for i, panel := range panels {
		for j, strategy := range groups[i] {
			k := document.Key{Swatch: penFor(j).swatch(), Name: strategy}
			for _, r := range own[strategy] {
				if r.Verdict != results.Safe && r.Verdict.WorseThan(k.Verdict) {
					k.Verdict = r.Verdict
				}
			}
			if len(own[strategy]) > 0 {
				panel.Legend = append(panel.Legend, k)
			}
		}
		if panel.Legend = append(panel.Legend, extra...); len(panel.Figures) > 0 {
			drawn = append(drawn, panel)
		}
	}
	return drawn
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
		made.Line, made.Marks, made.Missed = thinned(made.Line), Spaced(made.Marks, maxMarkers), Spaced(made.Missed, maxMarkers)
		f.curves[strategy] = made
		for _, p := range slices.Concat(made.Line, made.Beside, made.Marks, made.Missed) {
			xs, ys = append(xs, display.Sane(p.X)), append(ys, display.Sane(p.Y))
		}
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

// keys explains the marks that are not strategies.
func (f fitted) keys() []document.Key {
	var keys []document.Key
	for _, l := range f.Limits {
		sample := swatch(func(c draw.Canvas) { l.shade(c, 0, c.Max.X, c.Center().Y) })
		keys = append(keys, document.Key{Swatch: sample, Name: "required: " + display.Clip(l.Text, display.MaxName)})
	}
	if f.Beside != "" {
		keys = append(keys, document.Key{Swatch: pen{line: pale(soft)}.swatch(), Name: f.Beside})
	}
	if slices.ContainsFunc(f.order, func(n string) bool { return len(f.curves[n].Missed) > 0 }) {
		keys = append(keys, document.Key{Swatch: swatch(func(c draw.Canvas) { cross(c, c.Center()) }), Name: "a load that did not pass"})
	}
	if slices.ContainsFunc(f.order, func(n string) bool { return len(f.curves[n].Strikes) > 0 }) {
		bar := swatch(func(c draw.Canvas) { fillBox(c, soft, 8, 5, 32, 5+strikeHeight) })
		keys = append(keys, document.Key{Swatch: bar, Name: "a strike, in its strategy's colour"})
	}
	return keys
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

// Spaced picks n of the points evenly, the last among them.
func Spaced(points []Point, n int) []Point {
	if len(points) <= n {
		return points
	}
	out := make([]Point, n)
	for i := range out {
		out[i] = points[(i+1)*len(points)/n-1]
	}
	return out
}
