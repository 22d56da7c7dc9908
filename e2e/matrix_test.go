//go:build unix

package e2e

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// documentedMatrix reads the table of docs/faults.md: a strategy has a letter for
// each fault, Safe, Unsafe, stucK, Overlap, or - where it does not apply.
func documentedMatrix(t *testing.T) predictions {
	page, err := os.ReadFile("../docs/faults.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n| | slow ")
	table, _, _ = strings.Cut("slow "+table, "\n\n")
	rows := strings.Split(strings.NewReplacer("|", " ", "`", "", ",", "").Replace(table), "\n")
	faults, matrix := strings.Fields(rows[0]), predictions{}
	for _, row := range rows[2:] {
		cells := strings.Fields(row)
		names := len(cells) - len(faults)
		for _, name := range cells[:names] {
			matrix[name] = map[string]byte{}
			for i, fault := range faults {
				matrix[name][fault] = cells[names+i][0]
			}
		}
	}
	return matrix
}

type predictions map[string]map[string]byte

func (p predictions) check(t *testing.T, more string) {
	names := strings.Join(slices.Sorted(maps.Keys(p)), ",")
	verdicts := map[byte]results.Verdict{
		'S': results.Safe, 'U': results.Unsafe, 'K': results.Stuck, 'O': results.Overlap,
	}
	for _, r := range sell(t, "faults --strategy "+names+" --repeat "+runs()+" "+more).Results {
		// A stall of the machine voids a trial, which then says nothing of the lock.
		for tries := 0; r.Verdict == results.Inconclusive && r.Skipped == "" && tries < 3; tries++ {
			t.Logf("%s %s is tried again: %s", r.Strategy, r.Fault, results.WorstTrial(r.Trials).Evidence)
			r = sell(t, "faults --strategy "+r.Strategy+" --fault "+r.Fault+" --repeat "+runs()+" "+more).Results[0]
		}
		switch letter := p[r.Strategy][r.Fault]; {
		case letter == '-':
			if r.Skipped == "" || !r.Inapplicable && more == "" {
				t.Errorf("%s %s: %s, want it skipped", r.Strategy, r.Fault, r.Verdict)
			}
		case r.Strategy == "rueidis" && r.Verdict == results.Stuck && letter == 'S':
			t.Logf("rueidis %s: a waiter was left asleep; see docs/strategies.md", r.Fault)
		default:
			expectVerdict(t, r, verdicts[letter])
		}
	}
}

func TestTheLadderTracesWhatWentWrong(t *testing.T) {
	t.Parallel()
	c := prepare(t, "faults --strategy setnx --fault late-release --trace").exits(0)
	expectText(t, c.stdout.String(), "A's late release deleted ", "both read a stock of 9", "acquire", "held up")
}

func TestAFaultWorksOnASteadyRun(t *testing.T) {
	t.Parallel()
	r := sell(t, "--strategy fenced --fault pause --ttl 1s --clients 8 --duration 300ms").Results[0]
	expectVerdict(t, r, results.Overlap)
	trial := r.Trials[0]
	if trial.Seconds != 0.3 || trial.SalesPerSec == 0 || *trial.ResumedMs < 500 {
		t.Errorf("%v sales a second over %v s, resumed after %v ms", trial.SalesPerSec, trial.Seconds, *trial.ResumedMs)
	}
}
