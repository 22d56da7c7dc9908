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
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/stats"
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

	part("generator", generator)
	part("http", http)
	part("flow", flow)
	part("overhead", overhead)
	part("ceiling", ceiling)
	part("rivals", rivals)
	part("designs", designs)
	part("target", target)
	part("timing", timing)
	part("memory", memory)
	part("million", million)
	part("saving", saving)
	part("check-service", checkServices)
	part("check", check)
}

// part runs one, unless the command line names only others.
func part(name string, run func()) {
	if flag.NArg() == 0 || slices.Contains(flag.Args(), name) {
		fmt.Printf("\n%s\n", name)
		run()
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

// program splits a command line at spaces.
func program(line ...any) *exec.Cmd {
	words := strings.Fields(fmt.Sprintln(line...))
	return exec.Command(words[0], words[1:]...)
}

func command(flags ...any) *exec.Cmd {
	return program(binary, fmt.Sprintln(flags...),
		"--format=json --redis", address(strategies.Redis), "--redlock", address(strategies.Redlock))
}

func number(text string) float64 { return must(strconv.ParseFloat(text, 64)) }

func steadyCommand(flags ...any) *exec.Cmd {
	return command(append(flags, "--warmup=300ms --duration", length)...)
}

func steady(flags ...any) results.Trial { return firstTrial(steadyCommand(flags...)) }

// slowRounds is for what takes minutes.
func slowRounds() int { return min(rounds, 3) }

func firstResult(output []byte, err error) results.Result {
	return must(results.Read(bytes.NewReader(must(output, err)))).Results[0]
}

func firstTrial(cmd *exec.Cmd) results.Trial { return firstResult(cmd.Output()).Trials[0] }

// cpuOf is in seconds, and includes the children that the command waited for.
func cpuOf(cmd *exec.Cmd) float64 {
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// A sample is one run of a generator.
type sample struct {
	rate float64
	// cost is the CPU time for each request in seconds: that of all its processes, from start to exit, and none of
	// the server's.
	cost float64
}

// A contender is one side of a comparison.
type contender = func() sample

func sales(flags ...any) contender {
	return func() sample { return sampleOf(steadyCommand(flags...)) }
}

func sampleOf(cmd *exec.Cmd) sample {
	trial := firstTrial(cmd)
	if trial.Outcomes.Failed+trial.Outcomes.Unknown > 0 {
		log.Fatalf("lockbench met errors: %v", trial.Errors)
	}
	return sample{trial.SalesPerSec, cpuOf(cmd) / float64(trial.Attempts)}
}

// compare runs ours and theirs in turn, each going first every other round.
func compare(rounds int, name, target string, ourSide, theirSide contender) {
	remark := "target " + target + "; %.0f against %.0f a second; %.1f against %.1f us of CPU each"
	oursFirst := false
	repeat(rounds, name, remark, func() figures {
		var ours, theirs sample
		oursFirst = !oursFirst
		if oursFirst {
			ours, theirs = ourSide(), theirSide()
		} else {
			theirs, ours = theirSide(), ourSide()
		}
		return figures{ours.rate / theirs.rate, ours.rate, theirs.rate, 1e6 * ours.cost, 1e6 * theirs.cost}
	})
}

// figures are what one round measured. The first is the main one.
type figures []float64

// repeat reports the main figure of some rounds. The medians of the others fill in the remark.
func repeat(rounds int, name, remark string, round func() figures) {
	all := map[int]figures{}
	for range rounds {
		for i, figure := range round() {
			all[i] = append(all[i], figure)
		}
	}
	var medians []any
	for i := 1; i < len(all); i++ {
		medians = append(medians, stats.Median(all[i]))
	}
	report(name, all[0], remark, medians...)
}

func report(name string, values figures, remark string, args ...any) {
	fmt.Printf("  %-52s %8.3f (%.3f to %.3f)  ", name, stats.Median(values), slices.Min(values), slices.Max(values))
	fmt.Printf(remark+"\n", args...)
}
