package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxCourses    = 24
	courseMargin  = 10
	courseColumns = document.DrawingWidth - courseMargin - 1
	courseRows    = 3
)

// struckTrial stands for a result under strikes: of those with its verdict, the
// one that was slowest to recover.
func struckTrial(r *result) results.Trial {
	trials := r.SummaryTrials()
	if len(trials) == 0 {
		return results.Trial{}
	}
	recovered := figure.Named("recovered").Of
	return slices.MinFunc(trials, func(a, b results.Trial) int {
		return cmp.Or(worseFirst(a.Verdict, b.Verdict), cmp.Compare(orZero(recovered(b)), orZero(recovered(a))))
	})
}

func (v *view) struck() []*result {
	return where(v.measured, func(r *result) bool {
		return slices.ContainsFunc(r.Trials, func(t results.Trial) bool { return len(t.Struck)+len(t.Course) > 0 })
	})
}

// strikes has a row for each strike that landed.
func (v *view) strikes() []document.Block {
	t := document.Table{
		Title:   "Strikes" + when(v.isRepeated(), ", in the trial with the worst verdict and the slowest recovery"),
		Columns: slices.Concat(keyColumns(v.names), []document.Column{words("strike")}, numbers("at", "for", "no_sales", "recovered"), []document.Column{words("what happened")}),
		Keys:    len(keyColumns(v.names)) + 1,
	}
	for _, r := range v.struck() {
		for _, s := range struckTrial(r).Struck {
			t.Rows = append(t.Rows, append(keyCells(v.names, r), document.Cell{Text: s.Kind},
				numberCell(&s.AtMs, display.Ms), numberCell(positive(s.ForMs), display.Ms), numberCell(&s.NoSalesMs, display.Ms),
				numberCell(new(figure.Recovered(s)), figure.Named("recovered").Spell), document.Cell{Text: s.Text}))
		}
	}
	return []document.Block{t, v.whyNotRecovered()}
}

// shrunk gives the shortest schedules that showed the failures of random ones.
func (v *view) shrunk() document.List {
	list := document.List{Title: "The fewest strikes that still caused the failure", Unbroken: true}
	for _, r := range v.all {
		if s := r.Shrunk; s != nil {
			list.Items = append(list.Items, document.Item{About: v.names.Name(r), Text: fmt.Sprintf("--during %s was %s in %d of %s",
				s.During, document.VerdictCell(s.Verdict).Text, s.Showed, display.Count(s.Reruns, "rerun"))})
		}
	}
	return list
}

// courseDrawings show sales over time in a terminal.
func (v *view) courseDrawings() (blocks []document.Block) {
	struck, note := display.FirstOf(v.struck(), maxCourses, "sales over time")
	for _, r := range struck {
		bands := []band{{"Sales a second over time: " + v.names.Name(r), func(s results.Slice) int64 { return s.Sales }}}
		if v.showsGoodput() {
			bands = []band{{"Offered load, in requests a second: " + v.names.Name(r), offered}, {"Goodput, in answers a second that reached a waiting buyer", served}}
		}
		if t := struckTrial(r); len(t.Course) > 0 {
			blocks = append(blocks, drawCourse(t, bands...))
		}
	}
	return append(blocks, document.Aside{note})
}

func rateOf(some []results.Slice, count func(results.Slice) int64) float64 {
	var n, ms float64
	for _, s := range some {
		n, ms = n+float64(count(s)), ms+s.LengthMs
	}
	return max(0, display.Sane(1000*n/ms))
}

// A band is one measure in the drawing of a course.
type band struct {
	title string
	count func(results.Slice) int64
}

// drawCourse draws its bands one below the other, on the same scale.
func drawCourse(t results.Trial, bands ...band) (drawing document.Drawing) {
	allRates := mapped(bands, func(b band) (rates []float64) {
		for column := range courseColumns {
			// A column is a few slices, or a slice several columns.
			from, to := column*len(t.Course)/courseColumns, (column+1)*len(t.Course)/courseColumns
			rates = append(rates, rateOf(t.Course[from:max(to, from+1)], b.count))
		}
		return rates
	})
	peak, eighths := slices.Max(slices.Concat(allRates...)), []rune(" ▁▂▃▄▅▆▇█")
	for i, rates := range allRates {
		drawing = append(drawing, bands[i].title)
		for row := courseRows - 1; row >= 0; row-- {
			line := mapped(rates, func(rate float64) rune {
				height := int(math.Ceil(display.Sane(8 * courseRows * rate / peak))) // so that only zero is blank
				return eighths[min(max(height-8*row, 0), 8)]
			})
			scale := when(row == courseRows-1, display.Number(peak)) + when(row == 0, "0")
			drawing = append(drawing, fmt.Sprintf("%8s |%s", scale, string(line)))
		}
	}
	first, last := t.Course[0], t.Course[len(t.Course)-1]
	start, end := display.Ms(first.StartMs), display.Ms(last.StartMs+last.LengthMs)
	drawing = append(drawing, fmt.Sprintf("%*s%s%*s", courseMargin, "", start, max(0, courseColumns-len(start)), end))
	columnAt := func(ms float64) int {
		share := display.Sane((ms - first.StartMs) / (first.LengthMs * float64(len(t.Course))))
		return int(min(max(share*courseColumns, 0), courseColumns-1))
	}
	for _, s := range t.Struck {
		from := columnAt(s.AtMs)
		mark := "^" + strings.Repeat("-", max(0, columnAt(s.AtMs+s.ForMs)-from))
		line := fmt.Sprintf("%*s%s %s", courseMargin+from, "", mark, s.Kind)
		if len(line) >= document.DrawingWidth {
			line = fmt.Sprintf("%*s %s", courseMargin+from-1, s.Kind, mark)
		}
		drawing = append(drawing, line)
	}
	return drawing
}

// courseCharts show a sale under strikes on a page.
func (v *view) courseCharts([]*result) (charts []chart.Chart) {
	if v.showsGoodput() {
		charts = append(charts, goodputChart())
	}
	clock := chart.Linear("time", chart.CompactMs)
	made := func(title string, y chart.Scale, value func(results.Slice) (float64, bool)) chart.Chart {
		return chart.Chart{Title: title, X: clock, Y: y, Curve: func(rows []*result) chart.Curve {
			t := struckTrial(rows[0])
			c := chart.Curve{Strikes: t.Struck}
			for _, s := range t.Course {
				if y, known := value(s); known && s.LengthMs > 0 {
					c.Line = append(c.Line, chart.Point{X: s.StartMs + s.LengthMs/2, Y: y})
				}
			}
			c.Marks = chart.Spaced(c.Line, 5)
			return c
		}}
	}
	return append(charts,
		made("Sales", chart.Linear("sales a second", chart.Compact), func(s results.Slice) (float64, bool) { return 1000 * float64(s.Sales) / s.LengthMs, true }),
		made("p99 latency of the answers", chart.Logarithmic("latency", chart.CompactMs), func(s results.Slice) (float64, bool) { return s.P99Ms, s.P99Ms > 0 }),
		made("Errors", chart.Linear("unserved attempts a second", chart.Compact), func(s results.Slice) (float64, bool) { return 1000 * float64(s.Errors) / s.LengthMs, true }),
	)
}
