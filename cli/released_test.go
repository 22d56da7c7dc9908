package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/results"
)

// These tests guard two promises: what was written against the release keeps working,
// and what it saved opens whole. released_api_test.go has the Go names.

func TestTheReleasedCommandsKeepTheirFlagsAndDefaults(t *testing.T) {
	listing, err := os.ReadFile("testdata/released_flags.txt")
	known, err2 := newCatalog(nil)
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	var cmd *cobra.Command
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		if name, isFlag := strings.CutPrefix(words[0], "--"); isFlag {
			released := strings.Join(words[1:], " ")
			flag := cmd.Flag(name)
			if flag == nil {
				if lost := cmd.CommandPath() + " --" + name; !changelogNames(t, lost) {
					t.Errorf("`%s` is gone, and CHANGELOG.md does not say so", lost)
				}
			} else if now := strings.TrimSuffix(strings.TrimSuffix(flag.DefValue, "[]"), "false"); now != released {
				t.Errorf("%s --%s was %q by default, and is %q", cmd.CommandPath(), name, released, now)
			}
		} else if words[0] != "#" {
			cmd, _, _ = newRootCommand(known).Find(words[1:])
			if cmd == nil || cmd.CommandPath() != strings.TrimSpace(line) {
				t.Fatalf("%s is gone", line)
			}
		}
	}
}

// changelogNames tells whether the changes since the release name something, in backquotes.
func changelogNames(t *testing.T, name string) bool {
	changelog, err := os.ReadFile("../CHANGELOG.md")
	if err != nil {
		t.Fatal(err)
	}
	_, unreleased, _ := strings.Cut(string(changelog), "\n## Unreleased")
	unreleased, _, _ = strings.Cut(unreleased, "\n## ")
	return strings.Contains(unreleased, "`"+name+"`")
}

func TestTheDefaultStrategiesAndFaultsAreTheReleasedOnes(t *testing.T) {
	known, err := newCatalog(nil)
	if err != nil {
		t.Fatal(err)
	}
	f := defineFlags(new(cobra.Command), known, results.CommandFaults)
	err = f.read()
	const want = "[none setnx lua reentrant pubsub watchdog redlock handoff atomic] " +
		"[slow pause partition crash nested early-release late-release split-release lost-reply failover restart]"
	if got := fmt.Sprint(f.saved.Strategies, f.saved.Faults); got != want || err != nil {
		t.Errorf("%s, %v", got, err)
	}
}

// The files in results/testdata/format1 are real runs, and are never rewritten.
func TestTheReleasesSavedRunsOpenWhole(t *testing.T) {
	paths, _ := filepath.Glob("../results/testdata/format1/*.json")
	if len(paths) < 11 {
		t.Fatal("saved runs are missing:", paths)
	}
	for _, path := range paths {
		for _, format := range []string{"table", "markdown", "csv", "benchstat", "hlog", "html", "junit"} {
			if printed, err := lockbench(t, "report", path, "--format", format); err != nil {
				t.Errorf("%s as %s: %v, %.200s", path, format, err, printed)
			}
		}
		if _, err := lockbench(t, "diff", path, path); err != nil {
			t.Errorf("diff of %s: %v", path, err)
		}
		saved, _ := os.ReadFile(path)
		printed, err := lockbench(t, "report", path, "--format", "json")
		var before, after map[string]any
		if json.Unmarshal(saved, &before) != nil || json.Unmarshal([]byte(printed), &after) != nil {
			t.Fatalf("%s: %v", path, err)
		}
		delete(before, "notes") // drawn afresh, like a table
		if lost := lostValues(path, before, after); len(lost) > 0 {
			t.Errorf("lost or changed: %q", lost[:min(len(lost), 5)])
		}
	}
}

func lostValues(path string, before, after any) (lost []string) {
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			if _, kept := fields[name]; !kept {
				lost = append(lost, path+"."+name)
			}
			lost = append(lost, lostValues(path+"."+name, value, fields[name])...)
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			return []string{path}
		}
		for i := range before {
			lost = slices.Concat(lost, lostValues(fmt.Sprintf("%s[%d]", path, i), before[i], items[i]))
		}
	default:
		if before != after {
			return []string{path}
		}
	}
	return lost
}
