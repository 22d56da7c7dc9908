package report

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

var benchUnits = []struct {
	unit   string
	figure figure.Figure
}{
	{"sales/s", figure.Named("sales_per_sec")},
	{"p50-sec", figure.Named("p50")},
	{"p99-sec", figure.Named("p99")},
	{"cmds/buyer", figure.Named("commands_per_attempt")},
	{"fairness", figure.Named("fairness")},
	{"oversold", figure.Named("oversold")},
	{"lost-updates", figure.Named("lost_updates")},
	{"unserved", figure.Named("unserved")},
}

// writeBenchstat writes Go's benchmark format, with a line for each trial.
func writeBenchstat(w io.Writer, run *results.Run) error {
	out := bufio.NewWriter(w)
	for _, remark := range slices.Concat(notes(run), run.Warnings) {
		fmt.Fprintf(out, "# %s\n", display.Line(remark))
	}
	fmt.Fprintf(out, "goos: %s\ngoarch: %s\npkg: lockbench\ncpu: %s\n", display.Line(run.Host.OS), display.Line(run.Host.Arch), display.Line(run.Host.CPU))
	for _, u := range benchUnits {
		fmt.Fprintf(out, "Unit %s better=%s\n", u.unit, map[bool]string{true: "higher", false: "lower"}[u.figure.HigherIsBetter])
	}
	fmt.Fprintln(out, "Unit capacity better=higher")
	embedded := false
	for _, r := range run.Results {
		name := "Sale/" + strings.Join(identity(r), "/")
		if r.Verdict != results.Safe {
			fmt.Fprintf(out, "# %s: %s\n", name, display.Line(strings.TrimSpace(document.ResultCell(r).Text+" "+r.Skipped)))
		}
		// As a setting it is printed by benchstat, which also keeps such results
		// out of the table of a real server's.
		if len(r.Trials) > 0 && r.Embedded != embedded {
			embedded = r.Embedded
			fmt.Fprintln(out, "note:"+map[bool]string{true: " " + embeddedNote}[embedded])
		}
		for _, t := range r.SummaryTrials() {
			fmt.Fprintf(out, "Benchmark%s %d%s\n", name, max(t.Attempts, 1), benchValues(t, r))
		}
	}
	return out.Flush()
}

func benchValues(t results.Trial, r results.Result) string {
	var values string
	if c := r.Capacity; c != nil && (c.Rate != nil || c.Clients != nil) {
		values = " " + csvNumber(c.Rate) + csvNumber(c.Clients) + " capacity"
	}
	for _, u := range benchUnits {
		v := u.figure.Of(t)
		// A count that is zero throughout would only make benchstat warn about its mean.
		if v == nil || u.figure.Unit == figure.Count && slices.Max(u.figure.Values(r.Trials)) == 0 {
			continue
		}
		if u.figure.Unit == figure.Milliseconds {
			v = new(*v / 1000)
		}
		values += fmt.Sprintf(" %.9g %s", *v, u.unit)
	}
	return values
}

var notInName = regexp.MustCompile(`[^\pL\pN._-]`)

// identity names a result by key=value pairs with no spaces, commas or slashes.
// It does not depend on what else the run holds, so runs can be compared.
func identity(r results.Result) []string {
	pairs := []string{"strategy=" + notInName.ReplaceAllString(r.Strategy, "_")}
	if r.Fault != "" {
		pairs = append(pairs, "fault="+notInName.ReplaceAllString(r.Fault, "_"))
	}
	pairs = append(pairs, "clients="+display.Clients.Value(r), "hold="+display.Hold.Value(r))
	if r.Rate > 0 {
		pairs = append(pairs, "rate="+display.Rate.Value(r))
	}
	return pairs
}
