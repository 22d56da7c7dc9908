package chart

import (
	"html/template"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

func (f fitted) draw(coloured []string) template.HTML {
	p := plot.New()
	p.BackgroundColor = nil
	f.xAxis.configure(&p.X)
	f.yAxis.configure(&p.Y)
	p.X.Label.Padding, p.Y.Label.Padding = 4, 6
	p.Add(painter(f.shadeLimits), &plotter.Grid{Vertical: stroke(hairline, 0.7), Horizontal: stroke(hairline, 0.7)},
		painter(func(c draw.Canvas) { f.paint(c, coloured) }))
	var strikes vg.Length
	if slices.ContainsFunc(coloured, func(n string) bool { return len(f.curves[n].Strikes) > 0 }) {
		strikes = vg.Length(len(coloured)) * (strikeHeight + 1)
	}
	return picture(pictureWidth, chartHeight+strikes, f.Title, func(c draw.Canvas) { p.Draw(draw.Crop(c, 2, -8, 3, -4-strikes)) })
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

func (f fitted) place(c draw.Canvas, p Point) vg.Point {
	return vg.Point{X: c.X(f.xAxis.place(display.Sane(p.X))), Y: c.Y(f.yAxis.place(display.Sane(p.Y)))}
}

func (f fitted) shadeLimits(c draw.Canvas) {
	for _, l := range f.Limits {
		at := f.place(c, Point{X: l.X, Y: l.Y})
		left, right := c.Min.X, c.Max.X
		if l.X != 0 {
			left, right = at.X-7, at.X+7
		}
		l.shade(c, left, right, at.Y)
	}
}

// pale is a wide, translucent line of a colour.
func pale(of color.Color) draw.LineStyle {
	paler := color.NRGBAModel.Convert(of).(color.NRGBA)
	paler.A = 70
	return draw.LineStyle{Color: paler, Width: 4}
}

func (f fitted) paint(c draw.Canvas, coloured []string) {
	place := func(p Point) vg.Point { return f.place(c, p) }
	trace := func(style draw.LineStyle, points []Point) {
		line := make([]vg.Point, len(points))
		for i, point := range points {
			line[i] = place(point)
		}
		c.StrokeLines(style, line)
	}
	for _, strategy := range f.order {
		if !slices.Contains(coloured, strategy) {
			trace(stroke(faint, 0.7), f.curves[strategy].Line)
		}
	}
	for i, strategy := range coloured {
		made, p := f.curves[strategy], penFor(i)
		for _, s := range made.Strikes[:min(len(made.Strikes), maxMarkers)] {
			from, to := min(place(Point{X: s.AtMs}).X, c.Max.X), min(place(Point{X: s.AtMs + s.ForMs}).X, c.Max.X)
			y := c.Max.Y + 2 + vg.Length(len(coloured)-1-i)*(strikeHeight+1)
			c.StrokeLine2(stroke(faint, 0.8), from, c.Min.Y, from, y)
			c.StrokeLine2(draw.LineStyle{Color: p.line.Color, Width: strikeHeight}, from, y+2, max(to, from+3), y+2)
		}
		trace(pale(p.line.Color), made.Beside)
		trace(p.line, made.Line)
		for _, point := range made.Marks {
			c.DrawGlyphNoClip(p.marker, place(point))
		}
		for _, point := range made.Missed {
			cross(c, place(point))
		}
		if x := place(Point{X: made.Answer}).X; made.Answer > 0 && c.ContainsX(x) {
			p.line.Width = 0.8
			c.StrokeLine2(p.line, x, c.Min.Y, x, c.Max.Y)
		}
	}
}
