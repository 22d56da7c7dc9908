package export

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

// CSV writes a row for each result.
func CSV(w io.Writer, run *results.Run) error {
	decisions := map[*results.Result]gate.Decision{}
	for _, c := range gate.Judge(run) {
		decisions[c.Result] = max(decisions[c.Result], c.Decision)
	}
	records := [][]string{newCSVRow(entry{Result: &results.Result{}, run: run}, gate.Ungated).names}
	for _, e := range entries(run) {
		records = append(records, newCSVRow(e, decisions[e.Result]).values)
	}
	return csv.NewWriter(w).WriteAll(records)
}

var decisionNames = map[gate.Decision]string{
	gate.NotApplicable: "not_applicable",
	gate.Passed:        "passed",
	gate.Missed:        "missed",
}

// A csvRow is one result's values, with the names of their columns.
type csvRow struct {
	result        *results.Result
	names, values []string
}

// newCSVRow gains columns only at its end, since scripts count them. The released ones keep
// their places, and every other swept setting and shown figure follows them.
func newCSVRow(e entry, decision gate.Decision) *csvRow {
	r := e.Result
	c := cmp.Or(r.Capacity, &results.Capacity{})
	alone := *e.run
	alone.Results = []results.Result{*r}
	var promises []string
	for _, p := range r.Promises {
		promises = append(promises, p.Name+"="+string(p.Status))
	}
	saidOfTheRun := func(warning string) bool { return slices.Contains(alone.Warnings, warning) }
	own := slices.DeleteFunc(slices.Clone(r.Warnings), saidOfTheRun)

	row := &csvRow{result: r}
	row.fields("", r, "strategy", "fault", "clients", "hold_ms", "rate", "verdict")
	row.add("trials", len(r.Trials))
	row.figures("sold", "stock_left", "oversold", "lost_updates", "duplicates", "overlaps", "unserved",
		"undersold", "fence_refusals", "sales_per_sec", "answers_per_sec", "p50_ms", "p90_ms", "p99_ms", "p999_ms",
		"max_ms", "resumed_ms", "commands_per_attempt", "fairness")
	row.interval("sales_per_sec", r.Summary.SalesPerSecCI)
	row.interval("p99_ms", r.Summary.P99MsCI)
	row.fields("", r.Summary, "ratio_to_best", "significant")
	row.fields("capacity_", c, "rate", "clients")
	row.add("limited_by", c.LimitedBy)
	row.add("embedded", r.Embedded)
	row.add("complete", alone.Complete)
	row.add("skipped", r.Skipped)
	row.add("evidence", gate.Evidence(r))
	row.add("warnings", strings.Join(slices.Concat(alone.Warnings, own), " | "))
	row.add("notes", strings.Join(view.Notes(&alone), " | "))
	row.fields("", r, "procs", "items", "segments", "threads", "pool", "add_rtt_ms", "inapplicable")
	row.figures("lost_orders", "no_sales_ms", "recovered_ms", "drain_ms")
	row.add("promises", strings.Join(promises, " "))
	row.add("experiment", e.experiment)
	row.add("gate", decisionNames[decision])
	row.fields("target_", c.Target, "rate", "procs", "segments", "measured")
	for _, swept := range label.Settings {
		row.add(swept.Field(), swept.Of(r))
	}
	for _, f := range figure.All {
		if f.Shown != described.NoColumn {
			row.figures(strings.TrimPrefix(f.Field(), "outcomes."))
		}
	}
	return row
}

// add leaves a column where it is, if the row has it already.
func (row *csvRow) add(name string, value any) {
	if !slices.Contains(row.names, name) {
		row.names = append(row.names, name)
		row.values = append(row.values, csvValue(value))
	}
}

// fields adds those of a saved record, which may be a nil pointer.
func (row *csvRow) fields(prefix string, record any, names ...string) {
	for _, name := range names {
		var value any
		if field := jsonfield.Find(record, name); field.IsValid() {
			value = field.Interface()
		}
		row.add(prefix+name, value)
	}
}

func (row *csvRow) figures(names ...string) {
	for _, name := range names {
		value := figure.Named(name).In(row.result)
		switch {
		case value == nil || len(row.result.Trials) == 0:
			row.add(name, nil)
		case *value == figure.Never:
			row.add(name, "never")
		default:
			row.add(name, value)
		}
	}
}

func (row *csvRow) interval(name string, ends *[2]float64) {
	var low, high any
	if ends != nil {
		low, high = ends[0], ends[1]
	}
	row.add(name+"_ci_low", low)
	row.add(name+"_ci_high", high)
}

// csvValue is empty for nil, and for a nil pointer.
func csvValue(value any) string {
	v := reflect.Indirect(reflect.ValueOf(value))
	switch v.Kind() {
	case reflect.Invalid:
		return ""
	case reflect.String:
		return csvText(v.String())
	case reflect.Float64:
		return display.Exact(v.Float())
	default:
		return fmt.Sprint(v)
	}
}

// csvText puts an apostrophe before what a spreadsheet would run as a formula.
func csvText(text string) string {
	text = strings.TrimSpace(display.Line(text))
	if strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
