package report_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

// Only a command may be longer than the screen, since a broken one could not be copied.
func TestNothingButACommandIsWiderThanTheScreen(t *testing.T) {
	for name, sample := range samples {
		for _, width := range []int{80, 120} {
			var table strings.Builder
			if err := report.Write(&table, report.Table, sample(), report.Options{Width: width}); err != nil {
				t.Fatal(err)
			}
			for line := range strings.SplitSeq(table.String(), "\n") {
				if utf8.RuneCountInString(line) > width && !isCommand.MatchString(line) {
					t.Errorf("%s at %d columns: %q", name, width, line)
				}
			}
			// Fitting moves words, and must neither drop nor break any.
			kept := strings.Fields(table.String())
			for word := range strings.FieldsSeq(write(t, report.Table, sample())) {
				if !slices.Contains(kept, word) && !strings.ContainsAny(word, "-=") && word != "release" &&
					word != "reply" {
					t.Errorf("%s at %d columns lacks %q", name, width, word)
				}
			}
			if name == "faults" && width == 80 {
				expect(t, "faults-80-columns.txt", table.String())
			}
		}
	}
}

var isCommand = regexp.MustCompile(`^ *(Again: )?lockbench [a-z-]|add: --experiment|ignore: \[`)

func TestTheSummaryOfRepeatedTrialsTellsOfOneTrial(t *testing.T) {
	slowAndUnserved := runtest.Trial(40,
		func(t *results.Trial) { t.Outcomes.SoldOut, t.Outcomes.GaveUp, t.Unserved = 300, 100, 100 })
	table := write(t, report.Table,
		runtest.Run(runtest.Result("lua", append(runtest.Trials(400, 400), slowAndUnserved)...)))
	if want := "100 sold, 300 sold out, 100 gave up. They took 10s, at 50 a second."; !strings.Contains(table, want) {
		t.Errorf("no %q in:\n%s", want, table)
	}
}
