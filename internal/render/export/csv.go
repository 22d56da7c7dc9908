package export

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

type csvField struct{ name, value string }

// CSV writes a row for each result.
func CSV(w io.Writer, run *results.Run) error {
	decisions := map[*results.Result]gate.Decision{}
	for _, c := range gate.Judge(run) {
		decisions[c.Result] = max(decisions[c.Result], c.Decision)
	}
	var header []string
	for _, f := range csvRow(entry{Result: &results.Result{}, run: run}, gate.Ungated) {
		header = append(header, f.name)
	}
	records := [][]string{header}
	for _, e := range entries(run) {
		var record []string
		for _, f := range csvRow(e, decisions[e.Result]) {
			record = append(record, f.value)
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

var decisionNames = map[gate.Decision]string{
	gate.NotApplicable: "not_applicable",
	gate.Passed:        "passed",
	gate.Missed:        "missed",
}

// csvRow gains columns only at its end, since scripts count them. The released ones keep
// their places, and every other swept setting and shown figure follows them.
func csvRow(e entry, decision gate.Decision) []csvField {
	r := e.Result
	run := e.run
	s := r.Summary
	var c results.Capacity
	if r.Capacity != nil {
		c = *r.Capacity
	}
	significant := ""
	if s.Significant != nil {
		significant = strconv.FormatBool(*s.Significant)
	}
	alone := results.Run{
		Command:  run.Command,
		Complete: run.Complete,
		Settings: run.Settings,
		Results:  []results.Result{*r},
	}
	var promises []string
	for _, p := range r.Promises {
		promises = append(promises, p.Name+"="+string(p.Status))
	}
	warnings := slices.Concat(run.Warnings,
		slices.DeleteFunc(slices.Clone(r.Warnings), func(w string) bool { return slices.Contains(run.Warnings, w) }))
	row := slices.Concat([]csvField{
		{"strategy", csvText(r.Strategy)}, {"fault", csvText(r.Fault)},
		{"clients", csvNumber(&r.Clients)}, {"hold_ms", csvNumber(&r.HoldMs)}, {"rate", csvNumber(&r.Rate)},
		{"verdict", csvText(string(r.Verdict))}, {"trials", strconv.Itoa(len(r.Trials))},
	}, csvFigures(r, "sold", "stock_left", "oversold", "lost_updates", "duplicates", "overlaps", "unserved",
		"undersold", "fence_refusals", "sales_per_sec", "answers_per_sec", "p50_ms", "p90_ms", "p99_ms", "p999_ms",
		"max_ms", "resumed_ms", "commands_per_attempt",
		"fairness"), csvInterval("sales_per_sec", s.SalesPerSecCI), csvInterval("p99_ms", s.P99MsCI), []csvField{
		{"ratio_to_best", csvNumber(s.RatioToBest)},
		{"significant", significant},
		{
			"capacity_rate",
			csvNumber(c.Rate),
		},
		{"capacity_clients", csvNumber(c.Clients)},
		{"limited_by", csvText(c.LimitedBy)},
		{"embedded", strconv.FormatBool(r.Embedded)},
		{"complete", strconv.FormatBool(run.Complete)},
		{"skipped", csvText(r.Skipped)},
		{"evidence", csvText(gate.Evidence(r))},
		{"warnings", csvText(strings.Join(warnings, " | "))},
		{"notes", csvText(strings.Join(view.Notes(&alone), " | "))},
		{"procs", csvNumber(&r.Procs)},
		{"items", csvNumber(&r.Items)},
		{"segments", csvNumber(&r.Segments)},
		{"threads", csvNumber(&r.Threads)},
		{"pool", csvNumber(&r.Pool)},
		{"add_rtt_ms", csvNumber(&r.AddRTTMs)},
		{"inapplicable", strconv.FormatBool(r.Inapplicable)},
	}, csvFigures(r, "lost_orders", "no_sales_ms", "recovered_ms", "drain_ms"), []csvField{
		{
			"promises",
			csvText(strings.Join(promises, " ")),
		},
		{"experiment", csvText(e.experiment)},
		{"gate", decisionNames[decision]},
	})
	later := csvTarget(c.Target)
	for _, swept := range label.Settings {
		later = append(later, csvField{swept.Field(), csvNumber(new(swept.Of(r)))})
	}
	for _, f := range figure.All {
		if f.Shown != described.NoColumn {
			later = append(later, csvFigures(r, strings.TrimPrefix(f.Field(), "outcomes."))...)
		}
	}
	return append(row, slices.DeleteFunc(later, func(f csvField) bool {
		return slices.ContainsFunc(row, func(placed csvField) bool { return placed.name == f.name })
	})...)
}

// csvTarget is empty without --target.
func csvTarget(t *results.Target) []csvField {
	fields := []csvField{
		{name: "target_rate"},
		{name: "target_procs"},
		{name: "target_segments"},
		{name: "target_measured"},
	}
	if t != nil {
		for i, value := range []string{csvNumber(&t.Rate), csvNumber(&t.Procs), csvNumber(&t.Segments),
			strconv.FormatBool(t.Measured)} {
			fields[i].value = value
		}
	}
	return fields
}

func csvFigures(r *results.Result, names ...string) (fields []csvField) {
	for _, name := range names {
		field := csvField{name: name}
		value := figure.Named(name).In(r)
		if value != nil && *value == figure.Never {
			field.value = "never"
		} else if len(r.Trials) > 0 {
			field.value = csvNumber(value)
		}
		fields = append(fields, field)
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
