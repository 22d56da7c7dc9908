package export

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/view"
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

// Benchstat writes Go's benchmark format, with a line for each trial.
func Benchstat(w io.Writer, run *results.Run) error {
	out := bufio.NewWriter(w)
	for _, remark := range remarks(run) {
		fmt.Fprintf(out, "# %s\n", remark)
	}
	fmt.Fprintf(out, "goos: %s\ngoarch: %s\npkg: lockbench\ncpu: %s\n", display.Line(run.Host.OS),
		display.Line(run.Host.Arch), display.Line(run.Host.CPU))
	for _, u := range benchUnits {
		fmt.Fprintf(out, "Unit %s better=%s\n", u.unit,
			map[bool]string{true: "higher", false: "lower"}[u.figure.HigherIsBetter])
	}
	fmt.Fprintln(out, "Unit capacity better=higher")
	embedded := false
	for _, r := range entries(run) {
		name := "Sale/" + r.identity()
		if r.Verdict != results.Safe || len(r.Trials) == 0 {
			fmt.Fprintf(out, "# %s: %s\n", name,
				display.Line(strings.TrimSpace(view.VerdictCell(r.Result).Text+" "+r.Skipped)))
		}
		// As a setting it is printed by benchstat, which also keeps such results
		// out of the table of a real server's.
		if len(r.Trials) > 0 && r.Embedded != embedded {
			embedded = r.Embedded
			fmt.Fprintln(out, "note:"+map[bool]string{true: " " + view.EmbeddedNote}[embedded])
		}
		for _, t := range r.SummaryTrials() {
			fmt.Fprintf(out, "Benchmark%s %d%s\n", name, max(t.Attempts, 1), benchValues(t, r.Result))
		}
	}
	return out.Flush()
}

func benchValues(t results.Trial, r *results.Result) string {
	var values string
	c := r.Capacity
	if c != nil && (c.Rate != nil || c.Clients != nil) {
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
