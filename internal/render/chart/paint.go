package chart

import (
	"fmt"
	"html"
	"html/template"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
)

// Every picture has one size, at which its text is legible both across a phone and in half a
// desktop's page. The four edges are those of the curves' area. The page's style sheet has the pens.
const (
	width, height            = 400, 270
	left, right, top, bottom = 62, 372, 44, 226
)

// markers are a circle, a square and a triangle around the point where their path starts.
var markers = []string{"m-3,0a3,3 0 1 0 6,0a3,3 0 1 0 -6,0", "m-2.7,-2.7h5.4v5.4h-5.4z", "m0,-3.5l3.3,6h-6.6z"}

const cross = "m-5,-5l10,10m0,-10l-10,10"

func pen(index int) string { return fmt.Sprint("pen", index) }

// shape draws a path of relative moves from a point of the picture.
func shape(class string, at Point, moves string) string {
	return fmt.Sprintf(`<path class="%s" d="M%.1f,%.1f%s"/>`, class, at.X, at.Y, moves)
}

func text(x, y float64, anchor, words string) string {
	return fmt.Sprintf(`<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`, x, y, anchor, html.EscapeString(words))
}

// swatch is a sample of a pen, for a legend.
func swatch(index int) template.HTML {
	sample := shape(pen(index), Point{2, 7}, "h36") + marker(index, Point{20, 7})
	return template.HTML(`<svg aria-hidden="true" viewBox="0 0 40 14">` + sample + "</svg>")
}

func marker(index int, at Point) string {
	return shape(pen(index)+" marker", at, markers[index%len(markers)])
}

func (f fitted) place(p Point) Point {
	x, y := f.xAxis.place(display.Sane(p.X)), f.yAxis.place(display.Sane(p.Y))
	return Point{left + min(x, 1)*(right-left), bottom - y*(bottom-top)}
}

func (f fitted) line(class string, points []Point) string {
	places := ""
	for _, p := range points {
		at := f.place(p)
		places += fmt.Sprintf("%.1f,%.1f ", at.X, at.Y)
	}
	return fmt.Sprintf(`<polyline class="%s" points="%s"/>`, class, places)
}

func upright(class string, x float64) string {
	return shape(class, Point{x, top}, fmt.Sprint("V", bottom))
}

func (f fitted) draw(curves []Curve) document.Figure {
	caption := f.Title
	svg := fmt.Sprintf(`<svg role="img" aria-label="%s" viewBox="0 0 %d %d">`,
		html.EscapeString(caption), width, height)
	for _, l := range f.Limits {
		caption += "; required: " + l.String()
		svg += f.limit(l)
	}
	svg += f.frame()
	for i, c := range curves {
		svg += f.curve(i, c)
	}
	return document.Figure{Caption: caption, SVG: template.HTML(svg + "</svg>")}
}

// limit draws a requirement's line, and tints the side of it that misses.
func (f fitted) limit(l gate.Bound) string {
	at := Point{left, f.place(Point{Y: l.Value}).Y}
	far := top
	if l.Floor() {
		far = bottom
	}
	across := fmt.Sprint("H", right)
	return shape("missed", at, fmt.Sprint(across, "V", far, "H", left)) + shape("limit", at, across)
}

func (f fitted) frame() string {
	svg := text(2, 10, "start", f.yAxis.label) + text((left+right)/2, height-10, "middle", f.xAxis.label)
	for _, tick := range f.xAxis.ticks {
		x := f.place(Point{X: tick}).X
		svg += upright("grid", x) + text(x, bottom+15, "middle", f.xAxis.spell(tick))
	}
	for _, tick := range f.yAxis.ticks {
		y := f.place(Point{Y: tick}).Y
		svg += shape("grid", Point{left, y}, fmt.Sprint("H", right)) + text(left-7, y, "end", f.yAxis.spell(tick))
	}
	return svg + shape("thin", Point{left, top}, fmt.Sprint("V", bottom, "H", right))
}

func (f fitted) curve(index int, c Curve) (svg string) {
	class := pen(index)
	for _, s := range c.Strikes {
		from, to := f.place(Point{X: s.AtMs}).X, f.place(Point{X: s.AtMs + s.ForMs}).X
		bar := shape(class+" strike", Point{from, float64(top - 3 - 4*index)}, fmt.Sprintf("H%.1f", to))
		svg += upright("other", from) + bar
	}
	svg += f.line(class+" pale", c.Beside) + f.line(class, c.Line)
	for i, p := range c.Line {
		if len(c.Line) <= maxMarkers || i%(len(c.Line)/5) == 0 {
			svg += marker(index, f.place(p))
		}
	}
	for _, p := range c.Missed {
		svg += shape("cross", f.place(p), cross)
	}
	return svg
}
