package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

type mutation struct{ file, sound, flawed string }

// buildMutant builds a copy of lockbench with some of its scripts spoiled. It leaves a core to the other tests.
func buildMutant(t *testing.T, mutations ...mutation) string {
	dir := t.TempDir()
	replace := map[string]string{}
	for _, m := range mutations {
		path, _ := filepath.Abs(filepath.Join("..", m.file))
		source, err := os.ReadFile(cmp.Or(replace[path], path))
		if err != nil || !strings.Contains(string(source), m.sound) {
			t.Fatalf("%s has no %q: %v", m.file, m.sound, err)
		}
		replace[path] = filepath.Join(dir, filepath.Base(path))
		write(t, replace[path], []byte(strings.Replace(string(source), m.sound, m.flawed, 1)))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	write(t, filepath.Join(dir, "overlay.json"), overlay)

	binary := filepath.Join(dir, "mutant.exe")
	arguments := []string{"build", "-p=1", "-buildvcs=false", "-ldflags=-s -w", "-overlay",
		filepath.Join(dir, "overlay.json"), "-o", binary}
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		arguments = append(arguments, "-race") // the libraries are in the cache that way
	}
	if output, err := exec.Command("go", append(arguments, "../cmd/lockbench")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEachSafeguardIsMissedWhenItIsTakenOut(t *testing.T) {
	t.Parallel()
	mutant := buildMutant(t,
		mutation{"strategies/redislock/lua_release.lua", "redis.call('get', KEYS[1]) == ARGV[1]", "true"},
		mutation{"strategies/redislock/watchdog_renew.lua", "redis.call('pexpire', KEYS[1], ARGV[2])", "1"},
		// The usual recipe for fencing: only the write checks and records the token.
		mutation{"workload/redisstore/read.lua", "if ARGV[2] ~= '' then", "if false then"},
		mutation{"workload/redisstore/write.lua", "redis.call('GET', KEYS[3]) ~= ARGV[2] then\n  return 0\nend",
			"tonumber(ARGV[2]) < tonumber(redis.call('GET', KEYS[3]) or 0) then\n  return 0\nend\n" +
				"redis.call('SET', KEYS[3], ARGV[2] .. (ARGV[2] == '' and '0' or ''))"},
	)
	for safeguard, words := range map[string]string{
		"the owner check": "faults --strategy lua --fault late-release",
		"the renewal":     "faults --strategy watchdog --fault slow",
		// Each holder reads while the one before it works, and writes after it.
		"the fence's read check": "--strategy fenced --clients 4 --ttl 100ms --hold 300ms --retry 5ms",
	} {
		t.Run(safeguard, func(t *testing.T) {
			t.Parallel()
			sound, spoiled := prepare(t, words+" --format json").start(), prepare(t, words+" --format json")
			spoiled.Path = mutant
			expectVerdict(t, spoiled.exits(0).json().Results[0], results.Unsafe)
			if r := sound.exits(0).json().Results[0]; r.Verdict != results.Safe && r.Verdict != results.Overlap {
				t.Errorf("with it: %s: %s", r.Verdict, r.Trials[0].Evidence)
			}
		})
	}
}
