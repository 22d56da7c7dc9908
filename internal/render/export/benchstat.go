package export

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

var benchUnits = []struct{ unit, figure string }{
	{"sales/s", "sales_per_sec"},
	{"p50-sec", "p50"},
	{"p99-sec", "p99"},
	{"cmds/buyer", "commands_per_attempt"},
	{"fairness", "fairness"},
	{"oversold", "oversold"},
	{"lost-updates", "lost_updates"},
	{"unserved", "unserved"},
}

// Benchstat writes Go's benchmark format, with a line for each trial.
func Benchstat(w io.Writer, run *results.Run) error {
	out := bufio.NewWriter(w)
	for _, remark := range remarks(run) {
		fmt.Fprintf(out, "# %s\n", display.Line(remark))
	}
	fmt.Fprintf(out, "goos: %s\ngoarch: %s\npkg: lockbench\ncpu: %s\n", display.Line(run.Host.OS),
		display.Line(run.Host.Arch), display.Line(run.Host.CPU))
	for _, u := range benchUnits {
		better := "lower"
		if figure.Named(u.figure).HigherIsBetter {
			better = "higher"
		}
		fmt.Fprintf(out, "Unit %s better=%s\n", u.unit, better)
	}
	fmt.Fprintln(out, "Unit capacity better=higher")
	var note string
	for _, r := range entries(run) {
		name := "Sale/" + r.identity()
		if r.Verdict != results.Safe || len(r.Trials) == 0 {
			fmt.Fprintf(out, "# %s: %s\n", name,
				display.Line(strings.TrimSpace(view.VerdictCell(r.Result).Text+" "+r.Skipped)))
		}
		// As a setting it is printed by benchstat, which also keeps such results
		// out of the table of a real server's.
		own := ""
		if r.Embedded {
			own = " " + view.EmbeddedNote
		}
		if len(r.Trials) > 0 && own != note {
			note = own
			fmt.Fprintln(out, "note:"+note)
		}
		for _, t := range r.SummaryTrials() {
			fmt.Fprintf(out, "Benchmark%s %d%s\n", name, max(t.Attempts, 1), benchValues(t, r.Result))
		}
	}
	return out.Flush()
}

func benchValues(t results.Trial, r *results.Result) (values string) {
	c := r.Capacity
	if c != nil && (c.Rate != nil || c.Clients != nil) {
		values = " " + csvValue(c.Rate) + csvValue(c.Clients) + " capacity"
	}
	for _, u := range benchUnits {
		f := figure.Named(u.figure)
		v := f.Of(t)
		// A count that is zero throughout would only make benchstat warn about its mean.
		if v == nil || f.Unit == described.Count && slices.Max(f.Values(r.Trials)) == 0 {
			continue
		}
		if f.Unit == described.Milliseconds {
			v = new(*v / 1000)
		}
		values += fmt.Sprintf(" %.9g %s", *v, u.unit)
	}
	return values
}
