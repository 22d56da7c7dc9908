//go:build interop

package report_test

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results/report"
)

func TestJavasHdrHistogramFindsTheSavedPercentilesInTheLog(t *testing.T) {
	command := func(name string, args ...string) string {
		output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", name, err, output)
		}
		return string(output)
	}
	dir := t.TempDir()
	command("mvn", "--batch-mode", "--quiet", "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy",
		"-Dartifact=org.hdrhistogram:HdrHistogram:2.2.2", "-DoutputDirectory="+dir)
	run, want := loggedRun()
	output := command("java", "-cp", filepath.Join(dir, "HdrHistogram-2.2.2.jar"),
		filepath.Join("testdata", "ReadLog.java"), save(t, "run.hlog", report.HLog, run))
	for tag, h := range want {
		line := fmt.Sprint(tag, " ", h.Count)
		for _, ms := range []float64{h.P50Ms, h.P90Ms, h.P99Ms, h.P999Ms, h.MaxMs} {
			line += fmt.Sprint(" ", int64(math.Round(ms*1e6)))
		}
		if !strings.Contains(output, line+"\n") {
			t.Errorf("no %q in:\n%s", line, output)
		}
	}
}
