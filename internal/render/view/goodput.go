package view

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/render/chart"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// isImpatient tells whether buyers stop waiting or ask again.
func (v *view) isImpatient() bool { return v.Settings.PatienceMs > 0 || v.Settings.Retries > 0 }

// showsGoodput tells whether the load can outgrow the answers, which the sales alone would not show.
func (v *view) showsGoodput() bool { return v.isImpatient() || v.Settings.Surge > 0 }

func offered(s results.Slice) int64 { return s.Offered }

func served(s results.Slice) int64 { return s.Served }

// goodputChart has the offered load beside each strategy's goodput.
func goodputChart() chart.Chart {
	return chart.Chart{
		Title: "Goodput, and the offered load", X: chart.Linear("time", chart.CompactMs), Y: chart.Linear("requests a second", chart.Compact),
		Beside: "offered load: new buyers and retries",
		Curve: func(rows []*result) chart.Curve {
			t := struckTrial(rows[0])
			line := smoothedRate(t.Course, served)
			return chart.Curve{Line: line, Marks: chart.Spaced(line, 5), Beside: smoothedRate(t.Course, offered), Strikes: t.Struck}
		},
	}
}

// smoothedRate merges slices, in which random arrivals would drown the trend.
func smoothedRate(course []results.Slice, count func(results.Slice) int64) (line []chart.Point) {
	const points = 60
	for some := range slices.Chunk(course, len(course)/points+1) {
		last := some[len(some)-1]
		line = append(line, chart.Point{X: (some[0].StartMs + last.StartMs + last.LengthMs) / 2, Y: rateOf(some, count)})
	}
	return line
}

// whyNotRecovered explains each "never" in the table of strikes.
func (v *view) whyNotRecovered() document.List {
	list := document.List{Title: "Why the sale did not recover", Unbroken: true}
	for _, r := range v.struck() {
		for _, s := range struckTrial(r).Struck {
			if s.WhyNotRecovered != "" {
				list.Items = append(list.Items, document.Item{About: v.names.Name(r), Text: fmt.Sprintf("it never recovered from the %s, because %s.", s.Kind, s.WhyNotRecovered)})
				break // a later strike met a sale that was already down
			}
		}
	}
	return list
}
