package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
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
	return slices.MinFunc(trials, func(a, b results.Trial) int {
		return cmp.Or(worseFirst(a.Verdict, b.Verdict), cmp.Compare(orZero(recovered.Of(b)), orZero(recovered.Of(a))))
	})
}

func hasCourse(r *result) bool {
	return has(r.Trials, func(t results.Trial) bool { return len(t.Struck)+len(t.Course) > 0 })
}

// strikes has a row for each strike that landed, and explains each "never".
func (v *view) strikes() document.Block {
	t := document.Table{
		Title:   "Strikes" + when(v.isRepeated(), ", in the trial with the worst verdict and the slowest recovery"),
		Columns: append(v.keyColumns(), words("strike")),
	}
	t.Keys = len(t.Columns)
	t.Columns = slices.Concat(t.Columns, numbers("at", "for", "no_sales", "recovered"), wordColumns("what happened"))
	for _, r := range where(v.measured, hasCourse) {
		for _, s := range struckTrial(r).Struck {
			t.Rows = append(t.Rows, append(v.keyCells(r), textCell(s.Kind),
				numberCell(&s.AtMs, display.Ms),
				numberCell(positive(s.ForMs), display.Ms),
				numberCell(&s.NoSalesMs, display.Ms),
				numberCell(new(figure.Recovered(s)), recovered.Spell),
				document.Cell{Text: s.Text}))
		}
	}
	return group(t, unbroken(v.eachResult("Why the sale did not recover", func(r *result) []string {
		for _, s := range struckTrial(r).Struck {
			if s.WhyNotRecovered != "" { // a later strike met a sale that was already down
				return []string{"it never recovered from the " + s.Kind + ", because " + s.WhyNotRecovered + "."}
			}
		}
		return nil
	})))
}

// shrunk gives the shortest schedules that showed the failures of random ones.
func (v *view) shrunk() document.List {
	return unbroken(v.eachResult("The fewest strikes that still caused the failure", func(r *result) []string {
		s := orZero(r.Shrunk)
		return []string{when(r.Shrunk != nil, fmt.Sprintf("--during %s was %s in %d of %s",
			s.During, document.VerdictCell(s.Verdict).Text, s.Showed, display.Count(s.Reruns, "rerun")))}
	}))
}

// showsGoodput tells whether the load can outgrow the answers, which the sales alone would not show.
func (v *view) showsGoodput() bool { return v.isImpatient() || v.Settings.Surge > 0 }

// courseDrawings show sales over time in a terminal.
func (v *view) courseDrawings() document.Block {
	struck, note := display.FirstOf(where(v.measured, hasCourse), maxCourses, "sales over time")
	var blocks []document.Block
	for _, r := range struck {
		bands := []band{{"Sales a second over time: " + v.names.Name(r), sales}}
		if v.showsGoodput() {
			bands = []band{
				{"Offered load, in requests a second: " + v.names.Name(r), offered},
				{"Goodput, in answers a second that reached a waiting buyer", served},
			}
		}
		t := struckTrial(r)
		if len(t.Course) > 0 {
			blocks = append(blocks, drawCourse(t, bands))
		}
	}
	return group(append(blocks, document.Aside{note})...)
}

// A count is one of the things that a slice counts.
type count func(results.Slice) int64

func sales(s results.Slice) int64   { return s.Sales }
func offered(s results.Slice) int64 { return s.Offered }
func served(s results.Slice) int64  { return s.Served }

func rateOf(some []results.Slice, counted count) float64 {
	var n, ms float64
	for _, s := range some {
		n += float64(counted(s))
		ms += s.LengthMs
	}
	return max(0, display.Sane(1000*n/ms))
}

// A band is one measure in the drawing of a course.
type band struct {
	title string
	count count
}

// drawCourse draws its bands one below the other, on the same scale.
func drawCourse(t results.Trial, bands []band) (drawing document.Drawing) {
	allRates := mapped(bands, func(b band) (rates []float64) {
		for column := range courseColumns {
			// A column is a few slices, or a slice several columns.
			from, to := column*len(t.Course)/courseColumns, (column+1)*len(t.Course)/courseColumns
			rates = append(rates, rateOf(t.Course[from:max(to, from+1)], b.count))
		}
		return rates
	})
	peak := slices.Max(slices.Concat(allRates...))
	eighths := []rune(" ▁▂▃▄▅▆▇█")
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
