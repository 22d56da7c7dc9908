package report_test

import (
	"encoding/csv"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

var textFormats = []report.Format{
	report.Table,
	report.JSON,
	report.CSV,
	report.Markdown,
	report.Benchstat,
	report.HLog,
	report.JUnit,
}

func TestFormatsAreFoundInAnyLetterCase(t *testing.T) {
	for name, want := range map[string]report.Format{"Table": report.Table, " JSON ": report.JSON,
		"md": report.Markdown, "benchstat": report.Benchstat} {
		if got, err := report.ParseFormat(name); got != want {
			t.Errorf("%q is %q, %v", name, got, err)
		}
	}
	for path, want := range map[string]report.Format{"a.b/RUN.Json": report.JSON, "r.md": report.Markdown,
		"r.hlog": report.HLog, "r.HTML": report.HTML} {
		if got, err := report.FormatOfFile(path); got != want {
			t.Errorf("%q is %q, %v", path, got, err)
		}
	}
	_, byName := report.ParseFormat("yaml")
	_, byFile := report.FormatOfFile("a.json/run")
	for _, err := range []error{byName, byFile, report.Write(io.Discard, "yaml", singleRun(), report.Options{})} {
		if err == nil || !strings.Contains(err.Error(), "csv") {
			t.Errorf("got %v, want the choices", err)
		}
	}
}

func TestASavedRunGivesTheSameReportsAndWritingChangesNothing(t *testing.T) {
	for name, sample := range samples {
		run := sample()
		read, err := results.Read(strings.NewReader(write(t, report.JSON, run)))
		if err != nil {
			t.Fatal(name, err)
		}
		for _, format := range []report.Format{report.Table, report.JSON, report.CSV, report.Benchstat} {
			if write(t, format, read) != write(t, format, run) {
				t.Errorf("%s differs as %s", name, format)
			}
		}
		if !reflect.DeepEqual(run, sample()) {
			t.Errorf("writing changed %s", name)
		}
	}
}

func TestEveryFormatSaysThatARunIsEmbeddedOrIncomplete(t *testing.T) {
	for _, run := range []*results.Run{singleRun(), traceRun(), capacityRun()} {
		run.Complete, run.Results[0].Embedded = false, true
		for _, format := range textFormats {
			text := strings.Join(strings.Fields(write(t, format, run)), " ")
			if !strings.Contains(text, "timings are not those of a real server") ||
				!strings.Contains(text, "incomplete") {
				t.Errorf("%s as %s: %s", run.Command, format, text)
			}
		}
	}
}

// saying puts text wherever a user's or a server's words can end up.
func saying(text string, run *results.Run) *results.Run {
	run.Warnings, run.Host.CPU, run.Settings.Require = []string{text}, text, text
	run.Results = append(run.Results, runtest.Skipped(text, text))
	r := &run.Results[0]
	r.Strategy, r.Fault, r.Servers[0].Version, r.Warnings, r.LockFree = text, text, text, []string{text + "!"}, true
	r.Verdict, r.Trials[0].Verdict, r.Trials[0].Evidence = results.Unsafe, results.Unsafe, text
	r.Trials[0].Trace = []results.Event{{Buyer: text, Step: text, Result: text}}
	return run
}

func TestControlCharactersNeverReachTheOutput(t *testing.T) {
	for _, sample := range []func() *results.Run{singleRun, traceRun, capacityRun} {
		run := saying("a\x1b[2J\u009b\u202e\x07\r\nINJECTED\tb", sample())
		for _, format := range textFormats {
			text := write(t, format, run)
			if strings.Contains(text, "\nINJECTED") || strings.ContainsFunc(text, func(r rune) bool {
				return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
			}) {
				t.Errorf("%s as %s: %q", run.Command, format, text)
			}
		}
	}
}

func TestMarkupStaysTextInMarkdown(t *testing.T) {
	for text, escaped := range map[string]string{
		"<script>": "&lt;script&gt;", "a|b": `a\|b`, `a\|b`: `a\\\|b`, "![x](y)": `!\[x\](y)`,
		"# `a` *b*": "\\# \\`a\\` \\*b\\*",
	} {
		for _, sample := range []func() *results.Run{singleRun, traceRun, capacityRun} {
			page := write(t, report.Markdown, saying(text, sample()))
			if !strings.Contains(page, escaped) || strings.Contains(strings.ReplaceAll(page, escaped, ""), text) {
				t.Errorf("%q in:\n%s", text, page)
			}
		}
	}
}

func readCSV(t *testing.T, run *results.Run) []map[string]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(write(t, report.CSV, run))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var rows []map[string]string
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestFormulasStayTextInCSV(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1+1", `="a,b"`} {
		for _, row := range readCSV(t, saying(text, singleRun())) {
			for name, value := range row {
				if strings.IndexAny(value, "=+-@\t\r") == 0 {
					t.Errorf("%s is %q", name, value)
				}
			}
			if row["strategy"] != "'"+strings.TrimSpace(text) {
				t.Errorf("%q became %q", text, row["strategy"])
			}
		}
	}
}

func TestCSVHasARowForEachResultAndLeavesTheUnmeasuredEmpty(t *testing.T) {
	rows := slices.Concat(readCSV(t, comparisonRun()), readCSV(t, repeatedRun()), readCSV(t, capacityRun()),
		readCSV(t, runtest.StruckRun()), readCSV(t, runtest.PlanRun()))
	for row, fields := range map[int]map[string]string{
		0:  {"strategy": "none", "verdict": "unsafe", "oversold": "400", "overlaps": "", "sales_per_sec": "41000"},
		5:  {"strategy": "zookeeper", "verdict": "", "sold": "", "skipped": "its server is not installed"},
		7:  {"trials": "6", "sales_per_sec": "425", "sales_per_sec_ci_high": "450", "significant": "false"},
		10: {"capacity_rate": "80", "limited_by": "p99", "sales_per_sec": "1900"},
		12: {"procs": "4", "no_sales_ms": "1010", "recovered_ms": "never", "drain_ms": "", "lost_orders": "0",
			"gate": ""},
		21: {"experiment": "what breaks the lock", "inapplicable": "true", "gate": "not_applicable"},
		23: {"promises": "exclusion=kept release=broken renewal=not_applicable", "verdict": "broken", "gate": "missed"},
	} {
		for name, want := range fields {
			if got, ok := rows[row][name]; !ok || got != want {
				t.Errorf("row %d: %s is %q, want %q", row, name, got, want)
			}
		}
	}
}

func save(t *testing.T, name string, format report.Format, run *results.Run) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(write(t, format, run)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheRealBenchstatFindsTheMediansOfTheTable(t *testing.T) {
	run := repeatedRun()
	run.Results[2].Strategy, run.Results[2].Embedded = "my lock/2", true
	benchstat := exec.CommandContext(t.Context(), "go", "run", "golang.org/x/perf/cmd/benchstat", "-format=csv",
		save(t, "run.txt", report.Benchstat, run))
	output, err := benchstat.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, want := range []string{
		`,sales/s,CI\nSale/strategy=lua/clients=500/hold=1ms,425,6%`,
		`,p99-sec,CI\nSale/strategy=lua/clients=500/hold=1ms,0\.932\d*,`,
		`note: .*timings are not those of a real server"\n.*\n.*\nSale/strategy=my_lock_2/clients=500/hold=1ms,102.5,`,
	} {
		if !regexp.MustCompile(want).Match(output) {
			t.Errorf("no %s in:\n%s", want, output)
		}
	}
}

func FuzzWhateverCanBeReadCanBeWritten(f *testing.F) {
	for _, sample := range []func() *results.Run{singleRun, traceRun, capacityRun, runtest.CheckRun, runtest.PlanRun,
		func() *results.Run { return runtest.Run() }} {
		f.Add(strings.Join(strings.Fields(write(f, report.JSON, sample())), ""))
	}
	f.Add(
		`{"format":1,"command":"capacity","results":[{"strategy":"a","verdict":"safe",` +
			`"summary":{"trials":9,"p99_ms":1},"trials":[{"verdict":"safe"}]}]}`,
	)
	f.Fuzz(func(t *testing.T, text string) {
		if run, err := results.Read(strings.NewReader(text)); err == nil {
			for _, run.Command = range []string{results.CommandRun, results.CommandFaults, results.CommandCapacity,
				results.CommandCheck, results.CommandPlan} {
				for _, format := range textFormats {
					write(t, format, run)
				}
			}
		}
	})
}
