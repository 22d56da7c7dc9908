package cli

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/setting"
)

func TestTheHelpFitsOneScreenAndEveryFlagIsOneTopicAway(t *testing.T) {
	pages, err := lockbench(t, "--help")
	if lines := strings.Count(pages, "\n"); err != nil || lines > 60 {
		t.Errorf("--help has %d lines, %v", lines, err)
	}
	for _, topic := range setting.Topics {
		if topic.Name == "" {
			continue
		}
		page, _ := lockbench(t, "help", topic.Name)
		pages += page
		for _, s := range topic.Settings {
			if !strings.Contains(page, "\n  --"+s.Flag+" ") {
				t.Errorf("the topic %s lacks --%s", topic.Name, s.Flag)
			}
		}
	}
	for _, line := range []string{"list", "explain redlock", "explain pause", "faults -h", "check -h", "capacity -h",
		"plan -h", "report -h", "diff -h", "worker -h"} {
		page, _ := lockbench(t, strings.Fields(line)...)
		pages += page
	}
	for line := range strings.Lines(pages) {
		if len([]rune(line)) > helpWidth+1 && !strings.HasPrefix(line, "  lockbench ") { // a command is copied whole
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestAnUnknownFlagGetsTheSuggestionThatMeansTheSame(t *testing.T) {
	for typed, want := range map[string]string{"--timeout": "--wait", "--concurrency": "--clients", "--qps": "--rate",
		"--colour": "", "--clientz": "--clients", "-ttl": "--ttl"} {
		_, err := lockbench(t, typed, "5")
		_, got, _ := strings.Cut(err.Error(), "did you mean ")
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: %v", typed, err)
		}
	}
}
