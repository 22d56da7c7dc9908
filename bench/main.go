// Command bench measures lockbench against its peers, for docs/performance.md.
// Run it from the repository's root, by `make bench`.
//
// A machine's speed drifts, so every figure is a median of ratios between runs
// that follow each other.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// These are set once, before the first benchmark.
var (
	binary, released string
	rounds           int
	length           time.Duration
	fleet            = servers.NewFleet("lockbench_bench", servers.Options{})
	// dir is a temporary folder.
	dir string
)

func main() {
	log.SetFlags(0)
	redisconn.Quiet()
	flag.StringVar(&binary, "binary", "bin/lockbench", "the lockbench to measure")
	flag.StringVar(&released, "released", "", "the last release's lockbench, to compare a flow's speed with")
	flag.IntVar(&rounds, "rounds", 7, "interleaved rounds")
	flag.DurationVar(&length, "length", 2*time.Second, "the measured window of each run")
	flag.Parse()

	made, remove, err := process.TempDir()
	dir = must(made, err)
	defer remove()
	defer fleet.Close()
	redis := server(strategies.Redis).Info
	if redis.Origin == results.OriginEmbedded {
		log.Fatal("the benchmarks need redis-server and redis-benchmark")
	}
	fmt.Printf("%s %s; medians of %d interleaved rounds, with the lowest and highest\n",
		redis.Product, redis.Version, rounds)

	for _, part := range []struct {
		name string
		run  func()
	}{
		{"generator", generator}, {"http", http}, {"flow", flow}, {"overhead", overhead},
		{"ceiling", ceiling}, {"rivals", rivals},
		{"designs", designs}, {"target", target}, {"timing", timing}, {"memory", memory},
		{"million", million}, {"saving", saving},
		{"check-service", checkServices},
		{"check", check},
	} {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
			fmt.Printf("\n%s\n", part.name)
			part.run()
		}
	}
}

// must ends the benchmarks; their servers go with this process.
func must[T any](value T, err error) T {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		log.Fatalf("%v: %s", err, exit.Stderr)
	}
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func server(kind strategies.Server) *servers.Service {
	return must(fleet.Get(context.Background(), kind))
}

func address(kind strategies.Server) string {
	return strings.Join(server(kind).Addresses, ",")
}

// write puts a file in the temporary folder, and returns its path.
func write(name, text string) string {
	path := filepath.Join(dir, name)
	return must(path, os.WriteFile(path, []byte(text), 0o600))
}

// command takes flags that are split at spaces, and then any that are not.
func command(flags string, more ...string) *exec.Cmd {
	more = append(more, "--format=json", "--redis", address(strategies.Redis), "--redlock", address(strategies.Redlock))
	return exec.Command(binary, append(strings.Fields(flags), more...)...)
}

// slowRounds is for what takes minutes.
func slowRounds() int { return min(rounds, 3) }

func firstResult(output []byte, err error) results.Result {
	return must(results.Read(bytes.NewReader(must(output, err)))).Results[0]
}

func firstTrial(cmd *exec.Cmd) results.Trial { return firstResult(cmd.Output()).Trials[0] }

func steadyCommand(flags string) *exec.Cmd {
	return command(flags, "--warmup=300ms", "--duration", length.String())
}

func steady(format string, args ...any) results.Trial {
	return firstTrial(steadyCommand(fmt.Sprintf(format, args...)))
}

// cpuOf includes the children that the command waited for.
func cpuOf(cmd *exec.Cmd) time.Duration {
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// A sample is one run of a generator. Its CPU is that of all its processes, from
// start to exit, and none of the server's.
type sample struct {
	rate, requests float64
	cpu            time.Duration
}

// A contender is one side of a comparison.
type contender = func() sample

func sales(format string, args ...any) contender {
	return func() sample { return sampleOf(steadyCommand(fmt.Sprintf(format, args...))) }
}

func sampleOf(cmd *exec.Cmd) sample {
	trial := firstTrial(cmd)
	if trial.Outcomes.Failed+trial.Outcomes.Unknown > 0 {
		log.Fatalf("lockbench met errors: %v", trial.Errors)
	}
	return sample{trial.SalesPerSec, float64(trial.Attempts), cpuOf(cmd)}
}

func compare(name, target string, sides ...contender) { compareIn(rounds, name, target, sides...) }

// compareIn runs ours and theirs in turn, each going first every other round.
func compareIn(rounds int, name, target string, sides ...contender) {
	var rates, costs [2][]float64
	var ratios []float64
	for round := range rounds {
		for i := range 2 {
			side := (i + round) % 2
			s := sides[side]()
			rates[side] = append(rates[side], s.rate)
			costs[side] = append(costs[side], s.cpu.Seconds()*1e6/s.requests)
		}
		ratios = append(ratios, rates[0][round]/rates[1][round])
	}
	report(name, ratios, "target %s; %.0f against %.0f a second; %.1f against %.1f us of CPU each",
		target, median(rates[0]), median(rates[1]), median(costs[0]), median(costs[1]))
}

func report(name string, values []float64, remark string, args ...any) {
	fmt.Printf("  %-52s %8.3f (%.3f to %.3f)  %s\n", name, median(values), slices.Min(values), slices.Max(values),
		fmt.Sprintf(remark, args...))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
