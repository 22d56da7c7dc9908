package export

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

type csvField struct{ name, value string }

// CSV writes a row for each result.
func CSV(w io.Writer, run *results.Run) error {
	outcomes := map[*results.Result]gate.Outcome{}
	for _, c := range gate.Judge(run) {
		outcomes[c.Result] = max(outcomes[c.Result], c.Outcome)
	}
	var header []string
	for _, f := range csvRow(entry{Result: &results.Result{}, run: run}, gate.Ungated) {
		header = append(header, f.name)
	}
	records := [][]string{header}
	for _, e := range entries(run) {
		var record []string
		for _, f := range csvRow(e, outcomes[e.Result]) {
			record = append(record, f.value)
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

var outcomeNames = map[gate.Outcome]string{gate.NotApplicable: "not_applicable", gate.Passed: "passed", gate.Missed: "missed"}

// csvRow gains columns only at its end, since scripts count them.
func csvRow(e entry, outcome gate.Outcome) []csvField {
	r, run := e.Result, e.run
	s, trials := r.Summary, r.SummaryTrials()
	figures := []csvField{
		{"sold", csvNumber(&s.Sold)}, {"stock_left", csvNumber(s.StockLeft)}, {"oversold", csvNumber(s.Oversold)},
		{"lost_updates", csvNumber(s.LostUpdates)}, {"duplicates", csvNumber(s.Duplicates)}, {"overlaps", csvNumber(s.Overlaps)},
		{"unserved", csvNumber(&s.Unserved)}, {"undersold", csvNumber(s.Undersold)}, {"fence_refusals", csvNumber(&s.FenceRefusals)},
		{"sales_per_sec", csvNumber(&s.SalesPerSec)}, {"answers_per_sec", csvNumber(&s.AnswersPerSec)},
	}
	figures = append(figures, csvMedians(trials, "p50_ms", "p90_ms", "p99_ms", "p999_ms", "max_ms", "resumed_ms", "commands_per_attempt", "fairness")...)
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
	alone := results.Run{Command: run.Command, Complete: run.Complete, Settings: run.Settings, Results: []results.Result{*r}}
	var promises []string
	for _, p := range r.Promises {
		promises = append(promises, p.Name+"="+string(p.Status))
	}
	warnings := slices.Concat(run.Warnings, slices.DeleteFunc(slices.Clone(r.Warnings), func(w string) bool { return slices.Contains(run.Warnings, w) }))
	return slices.Concat([]csvField{
		{"strategy", csvText(r.Strategy)}, {"fault", csvText(r.Fault)},
		{"clients", csvNumber(&r.Clients)}, {"hold_ms", csvNumber(&r.HoldMs)}, {"rate", csvNumber(&r.Rate)},
		{"verdict", csvText(string(r.Verdict))}, {"trials", strconv.Itoa(len(r.Trials))},
	}, figures, csvInterval("sales_per_sec", s.SalesPerSecCI), csvInterval("p99_ms", s.P99MsCI), []csvField{
		{"ratio_to_best", csvNumber(s.RatioToBest)}, {"significant", significant},
		{"capacity_rate", csvNumber(c.Rate)}, {"capacity_clients", csvNumber(c.Clients)}, {"limited_by", csvText(c.LimitedBy)},
		{"embedded", strconv.FormatBool(r.Embedded)}, {"complete", strconv.FormatBool(run.Complete)},
		{"skipped", csvText(r.Skipped)}, {"evidence", csvText(gate.Evidence(r))},
		{"warnings", csvText(strings.Join(warnings, " | "))},
		{"notes", csvText(strings.Join(view.Notes(&alone), " | "))},
		{"procs", csvNumber(&r.Procs)}, {"items", csvNumber(&r.Items)}, {"segments", csvNumber(&r.Segments)},
		{"threads", csvNumber(&r.Threads)}, {"pool", csvNumber(&r.Pool)}, {"add_rtt_ms", csvNumber(&r.AddRTTMs)},
		{"inapplicable", strconv.FormatBool(r.Inapplicable)}, {"lost_orders", csvNumber(s.LostOrders)},
	}, csvMedians(trials, "no_sales_ms", "recovered_ms", "drain_ms"), []csvField{
		{"promises", csvText(strings.Join(promises, " "))}, {"experiment", csvText(e.experiment)}, {"gate", outcomeNames[outcome]},
	})
}

func csvMedians(trials []results.Trial, names ...string) (fields []csvField) {
	for _, name := range names {
		median := figure.Named(name).Typical(trials)
		if fields = append(fields, csvField{name, csvNumber(median)}); median != nil && *median == figure.Never {
			fields[len(fields)-1].value = "never"
		}
	}
	return fields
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
