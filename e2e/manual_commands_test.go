//go:build manual && unix

package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func TestTheManualShowsWhatItsTourPrints(t *testing.T) {
	if !*updateManual {
		t.Parallel()
	}
	expectExamples(t, "../docs/choosing.md", false)
}

// Each block runs in a folder of its own, so that a command finds the files of those before it.
func TestTheManualsQuickCommandsRun(t *testing.T) {
	t.Parallel()
	needRedis(t)
	shellBlock := regexp.MustCompile("(?s)```sh\n(.*?)```")
	command := regexp.MustCompile(`(?m)^lockbench ((?:.*\\\n)*.*)`)
	// The others take long, or need a server, a service or a file of the reader's.
	notQuick := regexp.MustCompile(`^(capacity|faults|plan|diff|kube|worker|report)|` +
		`--(duration|repeat|store|require|url|redis|exec|listen)|LOCKBENCH_`)
	for _, path := range manualPages() {
		for _, block := range shellBlock.FindAllStringSubmatch(readFile(t, path), -1) {
			var lines []string
			for _, found := range command.FindAllStringSubmatch(block[1], -1) {
				lines = append(lines, found[1])
			}
			if len(lines) == 0 || slices.ContainsFunc(append(lines, block[1]), notQuick.MatchString) {
				continue
			}
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				folder := t.TempDir()
				for _, line := range lines {
					c := prepareAsTyped(t, line)
					c.Dir = folder
					c.exits(0)
				}
			})
		}
	}
}
