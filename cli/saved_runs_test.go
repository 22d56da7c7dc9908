package cli

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results/report"
)

// lockbench runs a command that starts no workers, and gives what it printed.
func lockbench(t *testing.T, arguments ...string) (printed string, _ error) {
	t.Helper()
	file, err := os.CreateTemp(t.TempDir(), "stdout")
	if err != nil {
		t.Fatal(err)
	}
	defer func(stdout *os.File) { os.Stdout, secrets = stdout, secret.Set{} }(os.Stdout)
	os.Stdout = file
	if err = execute(t.Context(), arguments, nil); err != nil {
		err = exitError{errors.New(oneLine(err.Error())), statusOf(t.Context(), err)}
	}
	_ = file.Close()
	content, _ := os.ReadFile(file.Name())
	return string(content), err
}

func TestReportAndDiffExitAsTheirGatesAndFilesDeserve(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, speeds := range map[string][]float64{
		"old.json": {390, 400, 405, 410}, "same.json": {395, 399, 402, 412}, "slow.json": {260, 263, 270, 273},
		"once.json": {400},
	} {
		run := runtest.Run(runtest.Result("lua", runtest.Trials(speeds...)...))
		if err := save([]outFile{{path: path, format: report.JSON}}, run); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		line   string
		status int
		says   string
	}{
		{"report old.json --out old.csv", exitRan, "sales/s"},
		{"report old.json --format Benchstat", exitRan, "BenchmarkSale/strategy=lua"},
		{"report old.csv", exitUsage, "old.csv: not a saved run"},
		{"report missing.json", exitUsage, "cannot read missing.json"},
		{"report .", exitUsage, "cannot read ."},
		{"report", exitUsage, "takes one saved run"},
		{"report old.json --format yaml", exitUsage, `unknown format "yaml"`},
		{"diff old.json slow.json", exitRan, "-33.8%"},
		{"diff old.json slow.json --format md", exitRan, "| lua "},
		{"diff old.json same.json --max-regress p99=20%, sales_per_sec=10%", exitRan, "Passed"},
		{"diff old.json slow.json --max-regress p99=20% --max-regress fairness=1%", exitMissed,
			"was missed: lua: p99 went from"},
		{"diff old.json once.json --max-regress p99=20%", exitUsage, "cannot be judged: too few trials"},
		{"diff old.json same.json --max-regress=", exitUsage, "no bound is given"},
		{"diff old.json same.json --format csv", exitUsage, "use table or markdown"},
		{"diff old.json slow.json --max-regress p99=20% --out diff.xml", exitMissed, "was missed"},
		{"diff old.json same.json --max-regress p99=20% --format junit", exitRan, `tests="1" failures="0"`},
		{"diff old.json same.json --out old.json", exitUsage, "end the name in .md or .xml"},
		{"diff old.json", exitUsage, "takes two saved runs"},
	} {
		said, err := lockbench(t, strings.Fields(c.line)...)
		if err != nil {
			said = err.Error()
		}
		if status := statusOf(t.Context(), err); status != c.status || !strings.Contains(said, c.says) {
			t.Errorf("%s: exit %d with %q, want %d with %q", c.line, status, said, c.status, c.says)
		}
	}
	if saved, err := os.ReadFile("diff.xml"); !strings.Contains(string(saved), `<failure message="lua: p99 went from`) {
		t.Errorf("diff.xml is %s, %v", saved, err)
	}
}
