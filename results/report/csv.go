package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

type csvField struct{ name, value string }

func writeCSV(w io.Writer, run *results.Run) error {
	records := [][]string{mapped(csvRow(run, results.Result{}), func(f csvField) string { return f.name })}
	for _, r := range run.Results {
		records = append(records, mapped(csvRow(run, r), func(f csvField) string { return f.value }))
	}
	return csv.NewWriter(w).WriteAll(records)
}

func csvRow(run *results.Run, r results.Result) []csvField {
	s, trials := r.Summary, r.SummaryTrials()
	figures := []csvField{
		{"sold", csvNumber(&s.Sold)}, {"stock_left", csvNumber(s.StockLeft)}, {"oversold", csvNumber(s.Oversold)},
		{"lost_updates", csvNumber(s.LostUpdates)}, {"duplicates", csvNumber(s.Duplicates)}, {"overlaps", csvNumber(s.Overlaps)},
		{"unserved", csvNumber(&s.Unserved)}, {"undersold", csvNumber(s.Undersold)}, {"fence_refusals", csvNumber(&s.FenceRefusals)},
		{"sales_per_sec", csvNumber(&s.SalesPerSec)}, {"answers_per_sec", csvNumber(&s.AnswersPerSec)},
	}
	for _, name := range []string{"p50_ms", "p90_ms", "p99_ms", "p999_ms", "max_ms", "resumed_ms", "commands_per_attempt", "fairness"} {
		figures = append(figures, csvField{name, csvNumber(medianOf(trials, name))})
	}
	if len(trials) == 0 {
		for i := range figures {
			figures[i].value = ""
		}
	}
	var c results.Capacity
	if r.Capacity != nil {
		c = *r.Capacity
	}
	significant := ""
	if s.Significant != nil {
		significant = strconv.FormatBool(*s.Significant)
	}
	alone := results.Run{Command: run.Command, Complete: run.Complete, Results: []results.Result{r}}
	return slices.Concat([]csvField{
		{"strategy", csvText(r.Strategy)}, {"fault", csvText(r.Fault)},
		{"clients", csvNumber(&r.Clients)}, {"hold_ms", csvNumber(&r.HoldMs)}, {"rate", csvNumber(&r.Rate)},
		{"verdict", csvText(string(r.Verdict))}, {"trials", strconv.Itoa(len(r.Trials))},
	}, figures, csvInterval("sales_per_sec", s.SalesPerSecCI), csvInterval("p99_ms", s.P99MsCI), []csvField{
		{"ratio_to_best", csvNumber(s.RatioToBest)}, {"significant", significant},
		{"capacity_rate", csvNumber(c.Rate)}, {"capacity_clients", csvNumber(c.Clients)}, {"limited_by", csvText(c.LimitedBy)},
		{"embedded", strconv.FormatBool(r.Embedded)}, {"complete", strconv.FormatBool(run.Complete)},
		{"skipped", csvText(r.Skipped)}, {"evidence", csvText(results.WorstTrial(r.Trials).Evidence)},
		{"warnings", csvText(strings.Join(distinct(slices.Concat(run.Warnings, r.Warnings)), " | "))},
		{"notes", csvText(strings.Join(notes(&alone), " | "))},
	})
}

func csvInterval(name string, ends *[2]float64) []csvField {
	fields := []csvField{{name: name + "_ci_low"}, {name: name + "_ci_high"}}
	if ends != nil {
		fields[0].value, fields[1].value = csvNumber(&ends[0]), csvNumber(&ends[1])
	}
	return fields
}

func csvNumber[N int | int64 | float64](n *N) string {
	if n == nil {
		return ""
	}
	return display.Exact(float64(*n))
}

// csvText puts an apostrophe before what a spreadsheet would run as a formula.
func csvText(text string) string {
	text = strings.TrimSpace(display.Line(text))
	if strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
