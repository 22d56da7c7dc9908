package htmlpage

import (
	"html/template"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/results"
)

const (
	chartHeight = 230
	maxCharted  = 5 * penCount
	maxPoints   = 160
	maxMarkers  = 32
)

// A chart is one measure of every strategy, before it is split into panels.
type chart struct {
	title string
	x, y  scale
	// curve takes one strategy's results.
	curve  func(rows []*results.Result) curve
	limits []limit
}

type curve struct {
	line plotter.XYs
	// marks are where the markers go, and missed the steps that a search rejected.
	marks, missed plotter.XYs
	// answer is a search's capacity.
	answer float64
}

// A limit is a requirement drawn in. One with an x applies there alone.
type limit struct {
	text  string
	x, y  float64
	floor bool
}

// A panel shows a few strategies in colour, and the rest in grey behind them on
// the same axes. That keeps twenty strategies readable.
type panel struct {
	Legend  []key
	Figures []illustration
}

type key struct {
	Swatch template.HTML
	Name   string
	Badge  *badge
}

type illustration struct {
	Caption, Note string
	SVG           template.HTML
}

// A section is a heading with its charts.
type section struct {
	ID, Title, Lead string
	Parts           []part
	Note            string
}

type part struct {
	Title  string
	Panels []panel
}

// shade draws a limit's line, and tints the side of it that misses.
func (l limit) shade(c draw.Canvas, left, right, y vg.Length) {
	far := c.Max.Y
	if l.floor {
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

// charted names the strategies that get lines, in the panels that they keep
// throughout the page.
func (s *study) charted() (panels [][]string, note string) {
	var names []string
	for _, g := range groupBy(s.measured, strategyOf) {
		names = append(names, g.key)
	}
	if names, note = firstOf(names, maxCharted, "strategies"); len(names) == 0 {
		return nil, ""
	}
	panelCount := (len(names) + penCount - 1) / penCount
	return slices.Collect(slices.Chunk(names, (len(names)+panelCount-1)/panelCount)), note
}

// panels draws the charts of the given results, leaving out any without data.
func (s *study) panels(rows []*results.Result, charts []chart) []panel {
	groups, _ := s.charted()
	own := map[string][]*results.Result{}
	for _, g := range groupBy(rows, strategyOf) {
		own[g.key] = g.rows
	}
	panels := make([]panel, len(groups))
	var extra []key
	for _, c := range charts {
		f := c.fit(slices.Concat(groups...), own)
		for i, names := range groups {
			if slices.ContainsFunc(names, func(n string) bool { return len(f.curves[n].line) > 0 }) {
				panels[i].Figures = append(panels[i].Figures, illustration{Caption: c.title, SVG: f.draw(names)})
			}
		}
		for _, k := range f.keys() {
			if !slices.Contains(extra, k) {
				extra = append(extra, k)
			}
		}
	}
	if len(groups) > 1 {
		extra = append(extra, key{Swatch: pen{line: stroke(faint, 1)}.swatch(), Name: "the other strategies"})
	}
	for i, names := range groups {
		for j, strategy := range names {
			if len(own[strategy]) == 0 {
				continue
			}
			k := key{Swatch: penFor(j).swatch(), Name: name(strategy)}
			if worst := worstFirst(own[strategy])[0]; worst.Verdict != results.Safe {
				k.Badge = new(badgeOf(worst))
			}
			panels[i].Legend = append(panels[i].Legend, k)
		}
		panels[i].Legend = append(panels[i].Legend, extra...)
	}
	return slices.DeleteFunc(panels, func(p panel) bool { return len(p.Figures) == 0 })
}

// A fitted chart has its curves, and the axes that hold them all.
type fitted struct {
	chart
	order        []string
	curves       map[string]curve
	xAxis, yAxis axis
}

func (c chart) fit(order []string, own map[string][]*results.Result) fitted {
	f := fitted{chart: c, order: order, curves: map[string]curve{}}
	var xs, ys []float64
	for _, strategy := range order {
		if len(own[strategy]) == 0 {
			continue
		}
		made := c.curve(own[strategy])
		made.line, made.marks, made.missed = thinned(made.line), spaced(made.marks, maxMarkers), spaced(made.missed, maxMarkers)
		f.curves[strategy] = made
		for _, p := range slices.Concat(made.line, made.marks, made.missed) {
			xs, ys = append(xs, sane(p.X)), append(ys, sane(p.Y))
		}
	}
	for _, l := range c.limits {
		ys = append(ys, sane(l.y))
		if l.x != 0 {
			xs = append(xs, l.x)
		}
	}
	f.xAxis, f.yAxis = c.x(xs), c.y(ys)
	return f
}

// keys explains the marks that are not strategies.
func (f fitted) keys() []key {
	var keys []key
	for _, l := range f.limits {
		sample := swatch(func(c draw.Canvas) { l.shade(c, 0, c.Max.X, c.Center().Y) })
		keys = append(keys, key{Swatch: sample, Name: "required: " + name(l.text)})
	}
	if slices.ContainsFunc(f.order, func(n string) bool { return len(f.curves[n].missed) > 0 }) {
		keys = append(keys, key{Swatch: swatch(func(c draw.Canvas) { cross(c, c.Center()) }), Name: "a load that did not pass"})
	}
	return keys
}

// thinned keeps the lowest and highest point of each stretch, so that no stall
// or spike is smoothed away.
func thinned(points plotter.XYs) plotter.XYs {
	if len(points) <= maxPoints {
		return points
	}
	out := plotter.XYs{points[0]}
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
func spaced(points plotter.XYs, n int) plotter.XYs {
	if len(points) <= n {
		return points
	}
	out := make(plotter.XYs, n)
	for i := range out {
		out[i] = points[(i+1)*len(points)/n-1]
	}
	return out
}

func (f fitted) draw(coloured []string) template.HTML {
	p := plot.New()
	p.BackgroundColor = nil
	f.xAxis.configure(&p.X)
	f.yAxis.configure(&p.Y)
	p.X.Label.Padding, p.Y.Label.Padding = 4, 6
	p.Add(painter(f.shadeLimits), &plotter.Grid{Vertical: stroke(hairline, 0.7), Horizontal: stroke(hairline, 0.7)},
		painter(func(c draw.Canvas) { f.paint(c, coloured) }))
	return picture(pictureWidth, chartHeight, f.title, func(c draw.Canvas) { p.Draw(draw.Crop(c, 2, -8, 3, -4)) })
}

func (a axis) configure(target *plot.Axis) {
	target.Min, target.Max, target.Padding = 0, 1, 5
	target.LineStyle, target.Tick.LineStyle, target.Tick.Length = stroke(soft, 0.7), stroke(soft, 0.7), 4
	target.Tick.Marker = plot.ConstantTicks(a.ticks)
	target.Label.Text = a.label
	style := lettering(soft)
	target.Label.TextStyle.Font, target.Label.TextStyle.Color = style.Font, style.Color
	target.Tick.Label.Font, target.Tick.Label.Color = style.Font, style.Color
}

func (f fitted) place(c draw.Canvas, p plotter.XY) vg.Point {
	return vg.Point{X: c.X(f.xAxis.place(sane(p.X))), Y: c.Y(f.yAxis.place(sane(p.Y)))}
}

func (f fitted) shadeLimits(c draw.Canvas) {
	for _, l := range f.limits {
		at := f.place(c, plotter.XY{X: l.x, Y: l.y})
		left, right := c.Min.X, c.Max.X
		if l.x != 0 {
			left, right = at.X-7, at.X+7
		}
		l.shade(c, left, right, at.Y)
	}
}

func (f fitted) paint(c draw.Canvas, coloured []string) {
	place := func(p plotter.XY) vg.Point { return f.place(c, p) }
	trace := func(style draw.LineStyle, points plotter.XYs) {
		line := make([]vg.Point, len(points))
		for i, point := range points {
			line[i] = place(point)
		}
		c.StrokeLines(style, line)
	}
	for _, strategy := range f.order {
		if !slices.Contains(coloured, strategy) {
			trace(stroke(faint, 0.7), f.curves[strategy].line)
		}
	}
	for i, strategy := range coloured {
		made, p := f.curves[strategy], penFor(i)
		trace(p.line, made.line)
		for _, point := range made.marks {
			c.DrawGlyphNoClip(p.marker, place(point))
		}
		for _, point := range made.missed {
			cross(c, place(point))
		}
		if x := place(plotter.XY{X: made.answer}).X; made.answer > 0 && c.ContainsX(x) {
			p.line.Width = 0.8
			c.StrokeLine2(p.line, x, c.Min.Y, x, c.Max.Y)
		}
	}
}
