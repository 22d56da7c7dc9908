package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxLanes   = 6
	maxSteps   = 40
	lineHeight = 14
	rowPadding = 5
	laneHeader = 38
)

// A timeline runs downwards with a row for each step, because steps microseconds
// apart and a stall of seconds cannot share one scale.
type timeline struct {
	// events are all those of the lanes and of the fault, in order. Rows show
	// those from first up to last.
	events      []results.Event
	first, last int
	lanes       []results.Event // each buyer's first
	holds       []stretch
	overlaps    []stretch
}

// A stretch runs between two of a timeline's events. It starts at -1 or ends
// at len(events) where the events do not show that end.
type stretch struct{ lane, from, to int }

func incidental(e results.Event) bool {
	return e.Step == results.EventArrive || e.Step == results.EventWait || e.Step == results.EventAnswer
}

// newTimeline keeps the buyers and the steps nearest to the moment. Where there
// are too many, the incidental steps go first.
func newTimeline(events []results.Event, momentMs float64) *timeline {
	if len(events) > maxSteps && slices.ContainsFunc(events, func(e results.Event) bool { return !incidental(e) }) {
		events = slices.DeleteFunc(slices.Clone(events), incidental)
	}
	nearest := slices.SortedStableFunc(slices.Values(events), func(a, b results.Event) int {
		return cmp.Compare(math.Abs(a.AtMs-momentMs), math.Abs(b.AtMs-momentMs))
	})
	kept := map[string]bool{"": true}
	for _, e := range append(slices.DeleteFunc(slices.Clone(nearest), incidental), nearest...) {
		if len(kept) <= maxLanes {
			kept[e.Buyer] = true
		}
	}
	t := &timeline{events: slices.DeleteFunc(slices.Clone(events), func(e results.Event) bool { return !kept[e.Buyer] })}
	slices.SortStableFunc(t.events, func(a, b results.Event) int { return cmp.Compare(a.AtMs, b.AtMs) })
	moment, _ := slices.BinarySearchFunc(t.events, momentMs, func(e results.Event, ms float64) int { return cmp.Compare(e.AtMs, ms) })
	t.first = max(0, min(moment-maxSteps/2, len(t.events)-maxSteps))
	t.last = min(t.first+maxSteps, len(t.events))
	for _, e := range t.events {
		if e.Buyer != "" && t.laneOf(e) < 0 {
			t.lanes = append(t.lanes, e)
		}
	}
	t.findHolds()
	return t
}

func (t *timeline) laneOf(e results.Event) int {
	return slices.IndexFunc(t.lanes, func(first results.Event) bool { return first.Buyer == e.Buyer })
}

func (t *timeline) findHolds() {
	for lane := range t.lanes {
		from, holding, known := -1, false, false
		for i, e := range t.events {
			if e.Buyer != t.lanes[lane].Buyer {
				continue
			}
			switch e.Step {
			case results.EventAcquire:
				if !holding {
					from, holding = i, true
				}
			case results.EventRelease, results.EventKilled:
				// A release implies a hold from before the first step; a waiter is killed without one.
				if holding || !known && e.Step == results.EventRelease {
					t.holds = append(t.holds, stretch{lane, from, i})
				}
				holding = false
			default:
				continue
			}
			known = true
		}
		if holding {
			t.holds = append(t.holds, stretch{lane, from, len(t.events)})
		}
	}
	t.holds = slices.DeleteFunc(t.holds, func(h stretch) bool { return h.to < t.first || h.from >= t.last })
}

func (t *timeline) findOverlaps() {
	for i, a := range t.holds {
		for _, b := range t.holds[:i] {
			from, to := max(a.from, b.from), min(a.to, b.to)
			handedOver := from >= 0 && to < len(t.events) && t.events[from].AtMs == t.events[to].AtMs
			if a.lane != b.lane && from < to && !handedOver {
				t.overlaps = append(t.overlaps, stretch{from: from, to: to})
			}
		}
	}
}

// tell puts a step into words.
func tell(e results.Event) string {
	verb := map[string]string{
		results.EventArrive:   "arrives",
		results.EventWait:     "waits",
		results.EventAcquire:  "takes the lock",
		results.EventRead:     "reads",
		results.EventWrite:    "writes",
		results.EventRefused:  "is refused",
		results.EventReenter:  "tries to re-enter",
		results.EventRelease:  "releases",
		results.EventReleased: "has released",
		results.EventAnswer:   "is told",
		results.EventKilled:   "is killed",
		results.EventFault:    "FAULT",
	}[e.Step]
	separator := ": "
	switch {
	case e.Step == results.EventRead, e.Step == results.EventWrite:
		separator = " "
	case e.Step == results.EventAcquire:
		e.Result = strings.TrimPrefix(strings.TrimPrefix(e.Result, "granted"), ", ")
	case e.Step == results.EventReleased && e.Result == "done":
		e.Result = ""
	}
	return display.Join(separator, display.Join(" ", display.Clip(e.Buyer, 12), cmp.Or(verb, display.Clip(e.Step, display.MaxName))), display.Clip(e.Result, display.MaxText))
}

// A sheet is a timeline laid out. Its y counts down from the top.
type sheet struct {
	*timeline
	left, laneWidth, textLeft, height vg.Length
	rows                              []sheetRow
}

type sheetRow struct {
	y     vg.Length
	stamp string
	lines []string
	// pause, if set, tells of a long time before this step.
	pause string
}

func (t *timeline) layOut() sheet {
	s := sheet{timeline: t, left: widthOf("ms"), height: laneHeader}
	shown := t.events[t.first:t.last]
	for _, e := range shown {
		stamp := strconv.FormatFloat(display.Sane(e.AtMs), 'f', 2, 64)
		s.left = max(s.left, widthOf(stamp))
		s.rows = append(s.rows, sheetRow{stamp: stamp})
	}
	s.left += 10
	s.laneWidth = min(44, 150/vg.Length(max(1, len(t.lanes))))
	s.textLeft = s.left + s.laneWidth*vg.Length(len(t.lanes)) + 6
	whole := shown[len(shown)-1].AtMs - shown[0].AtMs
	for i, e := range shown {
		row := &s.rows[i]
		if gap := e.AtMs - shown[max(i-1, 0)].AtMs; gap > whole/4 && gap >= 20 {
			row.pause = display.Ms(display.Sane(gap)) + " later"
			s.height += 2 * lineHeight
		}
		row.lines = wrap(tell(e), pictureWidth-s.textLeft-4, 4)
		row.y = s.height + (lineHeight+rowPadding)/2.0
		s.height += lineHeight*vg.Length(len(row.lines)) + rowPadding
	}
	s.height += rowPadding
	return s
}

func (s sheet) x(lane int) vg.Length { return s.left + s.laneWidth*(vg.Length(lane)+0.5) }

// y is an event's height on the canvas, or the edge beyond which it lies.
func (s sheet) y(event int) vg.Length {
	switch {
	case event < s.first:
		return s.height - laneHeader + 3
	case event >= s.last:
		return 0
	}
	return s.height - s.rows[event-s.first].y
}

func write(c draw.Canvas, colour tone, align draw.XAlignment, x, y vg.Length, text string) {
	style := lettering(colour)
	style.XAlign = align
	c.FillText(style, vg.Point{X: x, Y: y + 1}, text)
}

func (s sheet) paint(c draw.Canvas) {
	for _, o := range s.overlaps {
		fillBox(c, blush, s.left, s.y(o.from), s.textLeft-6, s.y(o.to))
	}
	write(c, soft, draw.XRight, s.left-8, s.height-25, "ms")
	for lane, first := range s.lanes {
		write(c, ink, draw.XCenter, s.x(lane), s.height-10, wrap(display.Clip(first.Buyer, display.MaxName), s.laneWidth-2, 1)[0])
		write(c, soft, draw.XCenter, s.x(lane), s.height-25, wrap("p"+strconv.Itoa(first.Process), s.laneWidth-2, 1)[0])
		c.StrokeLine2(stroke(faint, 1), s.x(lane), s.y(-1), s.x(lane), 0)
	}
	s.joinReadsToWrites(c)
	for _, h := range s.holds {
		fillBox(c, blue, s.x(h.lane)-4, s.y(h.from), s.x(h.lane)+4, s.y(h.to))
	}
	for i, row := range s.rows {
		e, y := s.events[s.first+i], s.y(s.first+i)
		if row.pause != "" {
			write(c, soft, draw.XLeft, s.textLeft, y+1.7*lineHeight, "… "+row.pause)
		}
		write(c, soft, draw.XRight, s.left-8, y, row.stamp)
		colour := s.mark(c, e, y)
		for j, line := range row.lines {
			write(c, colour, draw.XLeft, s.textLeft, y-vg.Length(j)*lineHeight, line)
		}
	}
}

// joinReadsToWrites shows the race where there is no hold to draw.
func (s sheet) joinReadsToWrites(c draw.Canvas) {
	readAt := map[string]int{}
	for i, e := range s.events[:s.last] {
		if read, ok := readAt[e.Buyer]; ok && e.Buyer != "" && e.Step == results.EventWrite && i >= s.first {
			c.StrokeLine2(stroke(ink, 2), s.x(s.laneOf(e)), s.y(read), s.x(s.laneOf(e)), s.y(i))
		} else if e.Step == results.EventRead {
			readAt[e.Buyer] = i
		}
	}
}

// mark draws a step in its lane, and gives the colour for its words.
func (s sheet) mark(c draw.Canvas, e results.Event, y vg.Length) tone {
	lane := s.laneOf(e)
	if lane < 0 || e.Step == results.EventFault {
		c.StrokeLine2(stroke(vermilion, 1.6, 4, 2), s.left, y, s.textLeft-4, y)
		return rust
	}
	at := vg.Point{X: s.x(lane), Y: y}
	disc := func(rim, fill, letters tone, letter string) {
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: rim, Radius: 8.5, Shape: draw.CircleGlyph{}}, at)
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: fill, Radius: 7.5, Shape: draw.CircleGlyph{}}, at)
		write(c, letters, draw.XCenter, at.X, y, letter)
	}
	switch e.Step {
	case results.EventRead:
		disc(ink, white, ink, "R")
	case results.EventWrite:
		disc(ink, ink, white, "W")
	case results.EventRefused, results.EventKilled:
		disc(rust, white, rust, "×")
		return rust
	case results.EventAcquire, results.EventRelease, results.EventReenter:
		c.StrokeLine2(stroke(blue, 2.5), at.X-8, y, at.X+8, y)
	default:
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: soft, Radius: 2.2, Shape: draw.CircleGlyph{}}, at)
		return soft
	}
	return ink
}

// DrawnWhole tells whether a timeline has room for all the steps that matter.
func DrawnWhole(events []results.Event) bool {
	buyers, steps := map[string]bool{"": true}, 0
	for _, e := range events {
		if !incidental(e) {
			buyers[e.Buyer] = true
			steps++
		}
	}
	return steps <= maxSteps && len(buyers) <= maxLanes+1
}

// Timeline shades overlaps only if asked to: the audit finds them, and a
// picture of some of the steps must not add any.
func Timeline(v results.Violation, shade bool) document.Figure {
	out := document.Figure{Caption: display.Clip(v.Text, display.MaxText)}
	if len(v.Events) == 0 {
		return out
	}
	t := newTimeline(v.Events, v.AtMs)
	if shade {
		t.findOverlaps()
	}
	s := t.layOut()
	out.SVG = picture(pictureWidth, s.height, display.Join(": ", "Timeline", out.Caption), s.paint)
	if len(s.rows) < len(v.Events) {
		_, out.Note = display.FirstOf(v.Events, len(s.rows), "steps")
	}
	return out
}
