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

type csvField struct {
	name  string
	value any
}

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
			record = append(record, csvValue(f.value))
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
	c := cmp.Or(r.Capacity, &results.Capacity{})
	alone := *run
	alone.Results = []results.Result{*r}
	var promises []string
	for _, p := range r.Promises {
		promises = append(promises, p.Name+"="+string(p.Status))
	}
	warnings := slices.Concat(run.Warnings,
		slices.DeleteFunc(slices.Clone(r.Warnings), func(w string) bool { return slices.Contains(run.Warnings, w) }))
	row := slices.Concat(
		[]csvField{
			{"strategy", r.Strategy}, {"fault", r.Fault}, {"clients", r.Clients}, {"hold_ms", r.HoldMs},
			{"rate", r.Rate}, {"verdict", r.Verdict}, {"trials", len(r.Trials)},
		},
		csvFigures(r, "sold", "stock_left", "oversold", "lost_updates", "duplicates", "overlaps", "unserved",
			"undersold", "fence_refusals", "sales_per_sec", "answers_per_sec", "p50_ms", "p90_ms", "p99_ms", "p999_ms",
			"max_ms", "resumed_ms", "commands_per_attempt", "fairness"),
		csvInterval("sales_per_sec", s.SalesPerSecCI),
		csvInterval("p99_ms", s.P99MsCI),
		[]csvField{
			{"ratio_to_best", s.RatioToBest}, {"significant", s.Significant},
			{"capacity_rate", c.Rate}, {"capacity_clients", c.Clients}, {"limited_by", c.LimitedBy},
			{"embedded", r.Embedded}, {"complete", run.Complete}, {"skipped", r.Skipped},
			{"evidence", gate.Evidence(r)},
			{"warnings", strings.Join(warnings, " | ")},
			{"notes", strings.Join(view.Notes(&alone), " | ")},
			{"procs", r.Procs}, {"items", r.Items}, {"segments", r.Segments}, {"threads", r.Threads},
			{"pool", r.Pool}, {"add_rtt_ms", r.AddRTTMs}, {"inapplicable", r.Inapplicable},
		},
		csvFigures(r, "lost_orders", "no_sales_ms", "recovered_ms", "drain_ms"),
		[]csvField{
			{"promises", strings.Join(promises, " ")}, {"experiment", e.experiment}, {"gate", decisionNames[decision]},
		})
	var later []csvField
	for _, name := range []string{"rate", "procs", "segments", "measured"} {
		field := csvField{name: "target_" + name}
		if c.Target != nil {
			field.value = jsonfield.Find(c.Target, name).Interface()
		}
		later = append(later, field)
	}
	for _, swept := range label.Settings {
		later = append(later, csvField{swept.Field(), swept.Of(r)})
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

func csvFigures(r *results.Result, names ...string) (fields []csvField) {
	for _, name := range names {
		field := csvField{name: name}
		value := figure.Named(name).In(r)
		if value != nil && *value == figure.Never {
			field.value = "never"
		} else if len(r.Trials) > 0 {
			field.value = value
		}
		fields = append(fields, field)
	}
	return fields
}

func csvInterval(name string, ends *[2]float64) []csvField {
	var low, high any
	if ends != nil {
		low, high = ends[0], ends[1]
	}
	return []csvField{{name + "_ci_low", low}, {name + "_ci_high", high}}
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
