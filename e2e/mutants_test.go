package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/lockbench/lockbench/results"
)

type mutation struct{ file, sound, flawed string }

// spoilScripts copies this program, and changes the Lua scripts that are embedded in it. That needs no compiler,
// but each must keep its length, so its comments make room.
func spoilScripts(t *testing.T, mutations ...mutation) string {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS does not run a program that was changed after it was signed")
	}
	program := readFile(t, prepare(t, "").Path)
	comment := regexp.MustCompile(`(?m)^--.*`)
	for _, m := range mutations {
		sound := readFile(t, filepath.Join("..", m.file))
		flawed := strings.Replace(comment.ReplaceAllString(sound, ""), m.sound, m.flawed, 1)
		if !strings.Contains(program, sound) || !strings.Contains(sound, m.sound) || len(flawed) > len(sound) {
			t.Fatalf("%q cannot be replaced in %s", m.sound, m.file)
		}
		program = strings.ReplaceAll(program, sound, flawed+strings.Repeat(" ", len(sound)-len(flawed)))
	}
	// A process that is forked while the file is open would keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	mutant := filepath.Join(t.TempDir(), "mutant.exe")
	if err := os.WriteFile(mutant, []byte(program), 0o700); err != nil {
		t.Fatal(err)
	}
	return mutant
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEachSafeguardIsMissedWhenItIsTakenOut(t *testing.T) {
	t.Parallel()
	mutant := spoilScripts(t,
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
