package htmlpage

import (
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/results"
)

const maxRows = 1000

type table struct {
	Columns    []column
	Rows       []row
	Lead, Note string
}

type column struct {
	Name, Meaning string
	cell          func(*results.Result) cell
}

type row struct {
	Strategy string
	// Scene has the swept settings. A skipped result has a Reason and no Figures.
	Scene   []cell
	Badge   badge
	Reason  string
	Span    int
	Figures []cell
}

type cell struct {
	Text string
	// Sort is the number behind Text, and Small a line beneath it.
	Sort, Small string
	Bad         bool
}

func sortable(v float64, text string) cell {
	return cell{Text: text, Sort: strconv.FormatFloat(sane(v), 'g', 8, 64)}
}

func tally(n *int64, harmful bool) cell {
	if n == nil {
		return cell{Text: absent}
	}
	c := sortable(float64(*n), count(*n))
	c.Bad = harmful && *n != 0
	return c
}

func fraction(v *float64, decimals int) cell {
	if v == nil {
		return cell{Text: absent}
	}
	return sortable(*v, strconv.FormatFloat(sane(*v), 'f', decimals, 64))
}

func estimate(v float64, interval *[2]float64, spell func(float64) string) cell {
	c := sortable(v, spell(v))
	if interval != nil {
		c.Small = spell(interval[0]) + "–" + spell(interval[1])
	}
	return c
}

func (s *study) sceneColumns() []column {
	var columns []column
	if len(s.faults) > 0 {
		columns = append(columns, column{"fault", "", func(r *results.Result) cell { return cell{Text: name(r.Fault)} }})
	}
	if s.manyRates {
		columns = append(columns, column{"arrivals/s", "", func(r *results.Result) cell { return sortable(r.Rate, exact(r.Rate)) }})
	}
	if s.manyClients {
		columns = append(columns, column{"buyers", "", func(r *results.Result) cell { return sortable(float64(r.Clients), count(r.Clients)) }})
	}
	if s.manyHolds {
		columns = append(columns, column{"hold", "", func(r *results.Result) cell { return sortable(r.HoldMs, setting(r.HoldMs)) }})
	}
	return columns
}

// figureColumns leaves out those that no result measured.
func (s *study) figureColumns() []column {
	type result = *results.Result
	all := []column{
		{"capacity", "the highest load that stayed safe and met the requirement, and what limited it", capacityCell},
		{"sold", "orders in the store afterwards", func(r result) cell { return tally(&r.Summary.Sold, false) }},
		{"left", "stock in the store afterwards", func(r result) cell { return tally(r.Summary.StockLeft, false) }},
		{"oversold", "orders beyond the stock", func(r result) cell { return tally(r.Summary.Oversold, true) }},
		{"lost", "lost updates: orders minus the fall in stock", func(r result) cell { return tally(r.Summary.LostUpdates, true) }},
		{"duplicates", "orders beyond one for each person", func(r result) cell { return tally(r.Summary.Duplicates, true) }},
		{"overlaps", "holds that began while another owner held the lock", func(r result) cell { return tally(r.Summary.Overlaps, true) }},
		{"unserved", "attempts that gave up, failed or got no answer", func(r result) cell { return tally(&r.Summary.Unserved, r.Fault == "") }},
		{"refused", "reads and writes that the store turned away for a stale fence", func(r result) cell { return tally(&r.Summary.FenceRefusals, false) }},
		{"resumed", "the longest time from the fault to the next sale", resumed},
		{"sales/s", "", func(r result) cell { return estimate(r.Summary.SalesPerSec, r.Summary.SalesPerSecCI, number) }},
		{"vs best", "sales/s against the best safe result under the same load; ~ where the difference is not significant", ratioCell},
		{"p50", "", func(r result) cell { return estimate(r.Summary.P50Ms, nil, duration) }},
		{"p99", "latency that 99% of all attempts kept within, served or not", func(r result) cell { return estimate(r.Summary.P99Ms, r.Summary.P99MsCI, duration) }},
		{"cmds/buyer", "requests sent to lock and store for each attempt", func(r result) cell { return fraction(r.Summary.CommandsPerAttempt, 1) }},
		{"fairness", "Jain's index of sales per buyer: 1 is even, near 0 means that most starve", func(r result) cell { return fraction(r.Summary.Fairness, 2) }},
	}
	return slices.DeleteFunc(all, func(c column) bool {
		// A fault trial mostly waits, so its speeds would mislead.
		speed := slices.Contains([]string{"sales/s", "vs best", "p50", "p99", "cmds/buyer"}, c.Name)
		if speed && s.Command == results.CommandFaults || c.Name == "vs best" && len(s.strategies) < 2 {
			return true
		}
		rare := c.Name == "refused" || c.Name == "duplicates" && s.Settings.Clicks <= 1
		return !slices.ContainsFunc(s.measured, func(r result) bool {
			value := c.cell(r).Sort
			return value != "" && (!rare || value != "0")
		})
	})
}

// resumed is the longest that selling stood still in any trial.
func resumed(r *results.Result) cell {
	times := figure.Named("resumed").Values(r.Trials)
	if len(times) == 0 {
		return cell{Text: absent}
	}
	return estimate(slices.Max(times), nil, duration)
}

func ratioCell(r *results.Result) cell {
	c := fraction(r.Summary.RatioToBest, 2)
	if c.Sort != "" {
		if *r.Summary.RatioToBest < 0.1 {
			c = fraction(r.Summary.RatioToBest, 3)
		}
		c.Text = when(r.Summary.Significant != nil && !*r.Summary.Significant, "~") + c.Text + "×"
	}
	return c
}

// capacityOf is the answer of a search, in arrivals a second or in buyers.
func capacityOf(r *results.Result) float64 {
	found := orZero(r.Capacity)
	return max(orZero(found.Rate), float64(orZero(found.Clients)))
}

func capacityCell(r *results.Result) cell {
	if r.Capacity == nil {
		return cell{Text: absent}
	}
	c := sortable(capacityOf(r), number(capacityOf(r))+when(r.Capacity.Rate != nil, "/s"))
	if capacityOf(r) == 0 {
		c.Text = "none"
	}
	c.Small = name(r.Capacity.LimitedBy)
	return c
}

func (s *study) table() table {
	scene, figures := s.sceneColumns(), s.figureColumns()
	t := table{Columns: slices.Concat([]column{{Name: "strategy"}}, scene, []column{{Name: "verdict"}}, figures)}
	t.Lead = "Each row is one trial."
	if s.Command == results.CommandCapacity {
		t.Lead = "Each row describes the trial that gave the answer or, with no answer, the worst that failed."
	} else if slices.ContainsFunc(s.measured, func(r *results.Result) bool { return len(r.Trials) > 1 }) {
		t.Lead = "Counts are from the worst trial. Speeds are medians, with their 95% interval beneath where there were enough trials."
	}
	shown := s.rows
	if len(shown) > maxRows {
		shown, t.Note = firstOf(worstFirst(shown), maxRows, "results, worst verdicts first")
	}
	for _, r := range shown {
		line := row{Strategy: name(r.Strategy), Scene: cells(scene, r), Badge: badgeOf(r), Reason: clip(r.Skipped, maxText/2), Span: len(figures)}
		if ran(r) {
			line.Figures = cells(figures, r)
		}
		t.Rows = append(t.Rows, line)
	}
	return t
}

func cells(columns []column, r *results.Result) []cell {
	out := make([]cell, len(columns))
	for i, c := range columns {
		out[i] = c.cell(r)
	}
	return out
}
