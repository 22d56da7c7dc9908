package chart

import (
	"fmt"
	"html"
	"html/template"
	"image/color"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Every picture has one width, at which its text is legible both across a phone
// and in half a desktop's page.
const (
	pictureWidth = 400
	fontSize     = 12
)

// A tone is a colour, written 0xRRGGBB.
type tone uint32

func (t tone) RGBA() (r, g, b, a uint32) {
	return color.RGBA{R: uint8(t >> 16), G: uint8(t >> 8), B: uint8(t), A: 0xff}.RGBA()
}

// The hues are Okabe and Ito's, which the colour-blind can tell apart.
const (
	blue      tone = 0x0072b2
	vermilion tone = 0xd55e00
	green     tone = 0x009e73
	pink      tone = 0xcc79a7
	orange    tone = 0xe69f00

	ink      tone = 0x1b1f24
	soft     tone = 0x57606a
	faint    tone = 0xc9ced5
	hairline tone = 0xe9ecef
	white    tone = 0xffffff
	rust     tone = 0xb34700 // vermilion, dark enough for text
	blush    tone = 0xfbe5d6
	tint     tone = 0xfcede2
)

// A measuringCanvas notes the width with which each text was laid out.
type measuringCanvas struct {
	*vgsvg.Canvas
	widths []vg.Length
}

func (c *measuringCanvas) FillString(face font.Face, at vg.Point, s string) {
	c.widths = append(c.widths, face.Width(s))
	c.Canvas.FillString(face, at, s)
}

// svg holds each text to its measured width, so that the reader's font, which may be
// wider, is neither clipped nor runs into a neighbour.
func (c *measuringCanvas) svg() string {
	var drawn, held strings.Builder
	_, _ = c.WriteTo(&drawn) // writes to memory only
	rest := drawn.String()
	for _, width := range c.widths {
		before, after, _ := strings.Cut(rest, "<text ")
		fmt.Fprintf(&held, `%s<text textLength="%.1f" lengthAdjust="spacingAndGlyphs" `, before, width.Points())
		rest = after
	}
	return held.String() + rest
}

// picture gives what paint draws as inline SVG. The library escapes all text.
func picture(width, height vg.Length, label string, paint func(draw.Canvas)) template.HTML {
	canvas := &measuringCanvas{Canvas: vgsvg.New(width, height)}
	paint(draw.New(canvas))
	_, svg, _ := strings.Cut(canvas.svg(), "<svg ")
	role := `aria-hidden="true" `
	if label != "" {
		role = `role="img" aria-label="` + html.EscapeString(label) + `" `
	}
	return template.HTML("<svg " + role + svg)
}

func lettering(colour tone) text.Style {
	return text.Style{
		Color:   colour,
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize},
		YAlign:  draw.YCenter,
		Handler: plot.DefaultTextHandler,
	}
}

func widthOf(s string) vg.Length { return lettering(ink).Width(s) }

// fitting counts the leading characters that fit in the room.
func fitting(letters []rune, room vg.Length) int {
	for i, r := range letters {
		if room -= widthOf(string(r)); room < 0 {
			return i
		}
	}
	return len(letters)
}

// wrap breaks s into lines that fit the room, cutting the last one short if need be.
func wrap(s string, room vg.Length, maxLines int) []string {
	var lines []string
	for rest := []rune(s); ; {
		n := fitting(rest, room)
		if n == len(rest) {
			return append(lines, string(rest))
		}
		if len(lines) == maxLines-1 {
			return append(lines, string(rest[:fitting(rest, room-widthOf("…"))])+"…")
		}
		line := string(rest[:n])
		if space := strings.LastIndexByte(line, ' '); space > len(line)/2 {
			line = line[:space+1]
		}
		lines = append(lines, strings.TrimSpace(line))
		rest = rest[len([]rune(line)):]
	}
}

func stroke(colour tone, width vg.Length, dashes ...vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: colour, Width: width, Dashes: dashes}
}

func fillBox(c draw.Canvas, colour tone, x0, y0, x1, y1 vg.Length) {
	c.FillPolygon(colour, []vg.Point{{X: x0, Y: y0}, {X: x1, Y: y0}, {X: x1, Y: y1}, {X: x0, Y: y1}})
}

// A pen tells a line from its neighbours by colour, dash and marker at once.
type pen struct {
	line   draw.LineStyle
	marker draw.GlyphStyle
}

// penCount is the most lines that one chart has in colour.
const penCount = 6

func penFor(index int) pen {
	index %= penCount
	colour := [penCount]tone{blue, vermilion, green, pink, orange, ink}[index]
	dashes := [penCount][]vg.Length{nil, {7, 3}, {2, 2}, {9, 2, 2, 2}, {4, 4}, {12, 3}}[index]
	shape := [penCount]draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}, draw.RingGlyph{}}[index]
	return pen{stroke(colour, 1.6, dashes...), draw.GlyphStyle{Color: colour, Radius: 3.2, Shape: shape}}
}

// swatch is a sample for a legend.
func swatch(paint func(draw.Canvas)) template.HTML { return picture(40, 14, "", paint) }

func (p pen) swatch() template.HTML {
	return swatch(func(c draw.Canvas) {
		c.StrokeLine2(p.line, 0, 7, 40, 7)
		c.DrawGlyph(p.marker, c.Center())
	})
}

// A painter draws in a plot's data area.
type painter func(draw.Canvas)

func (paint painter) Plot(c draw.Canvas, _ *plot.Plot) { paint(c) }
