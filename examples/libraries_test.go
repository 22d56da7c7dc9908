//go:build interop || long

package examples

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// The flags make a JVM start sooner, which is most of what these tests wait for.
const java = "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar redisson/target/adapter.jar "

var adapters = map[string]string{
	"redisson":            java + "watchdog",
	"redisson-lease":      java + "lease",
	"redisson-fair":       java + "fair",
	"redisson-fenced":     java + "fenced",
	"redisson-redlock":    java + "redlock",
	"redisson-semaphore":  java + "semaphore",
	"redisson-read-write": java + "read-write",
	"kazoo":               "kazoo/.venv/bin/python kazoo/adapter.py",
	"node-redlock":        "node node-redlock/dist/adapter.js",
	"redis-py":            "redis-py/.venv/bin/python redis-py/adapter.py",
}

// lockServers has the adapters whose lock is not on one Redis.
var lockServers = map[string]string{"redisson-redlock": ":redlock", "kazoo": ":zookeeper"}

func wantVerdicts(t *testing.T, want map[string]string, args ...string) results.Run {
	t.Helper()
	names := slices.Sorted(maps.Keys(want))
	for _, name := range names {
		if command, ok := adapters[name]; ok {
			args = append(args, "--exec", name+lockServers[name]+"="+command)
		}
	}
	run, _ := lockbench(t, append(args, "--strategy", strings.Join(names, ","))...)
	got := map[string]string{}
	for _, result := range run.Results {
		got[result.Strategy] = string(result.Verdict)
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
	return run
}
