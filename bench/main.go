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

type bench struct {
	binary, released string
	rounds           int
	length           time.Duration
	fleet            *servers.Fleet
	// dir is a temporary folder.
	dir string
}

func main() {
	log.SetFlags(0)
	redisconn.Quiet()
	var b bench
	flag.StringVar(&b.binary, "binary", "bin/lockbench", "the lockbench to measure")
	flag.StringVar(&b.released, "released", "", "the last release's lockbench, to compare a flow's speed with")
	flag.IntVar(&b.rounds, "rounds", 7, "interleaved rounds")
	flag.DurationVar(&b.length, "length", 2*time.Second, "the measured window of each run")
	flag.Parse()

	dir, remove, err := process.TempDir()
	b.dir = must(dir, err)
	defer remove()
	b.fleet = servers.NewFleet("lockbench_bench", servers.Options{})
	defer b.fleet.Close()
	redis := b.server(strategies.Redis).Info
	if redis.Origin == results.OriginEmbedded {
		log.Fatal("the benchmarks need redis-server and redis-benchmark")
	}
	fmt.Printf("%s %s; medians of %d interleaved rounds, with the lowest and highest\n",
		redis.Product, redis.Version, b.rounds)

	for _, part := range []struct {
		name string
		run  func()
	}{
		{"generator", b.generator}, {"http", b.http}, {"flow", b.flow}, {"overhead", b.overhead},
		{"ceiling", b.ceiling}, {"rivals", b.rivals},
		{"designs", b.designs}, {"target", b.target}, {"timing", b.timing}, {"memory", b.memory},
		{"million", b.million}, {"saving", b.saving},
		{"check-service", b.checkService},
		{"shops", b.shops},
		{"check", b.check},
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

func (b bench) server(kind strategies.Server) *servers.Service {
	return must(b.fleet.Get(context.Background(), kind))
}

func (b bench) address(kind strategies.Server) string {
	return strings.Join(b.server(kind).Addresses, ",")
}

// write puts a file in the temporary folder, and returns its path.
func (b bench) write(name, text string) string {
	path := filepath.Join(b.dir, name)
	return must(path, os.WriteFile(path, []byte(text), 0o600))
}

// command takes flags that are split at spaces, and then any that are not.
func (b bench) command(flags string, more ...string) *exec.Cmd {
	more = append(more, "--format=json", "--redis", b.address(strategies.Redis),
		"--redlock", b.address(strategies.Redlock))
	return exec.Command(b.binary, append(strings.Fields(flags), more...)...)
}

func firstResult(output []byte) results.Result {
	return must(results.Read(bytes.NewReader(output))).Results[0]
}

func firstTrial(cmd *exec.Cmd) results.Trial { return firstResult(must(cmd.Output())).Trials[0] }

func (b bench) steadyCommand(flags string) *exec.Cmd {
	return b.command(flags, "--warmup=300ms", "--duration", b.length.String())
}

func (b bench) steady(format string, args ...any) results.Trial {
	return firstTrial(b.steadyCommand(fmt.Sprintf(format, args...)))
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

func (b bench) sales(format string, args ...any) func() sample {
	return func() sample {
		cmd := b.steadyCommand(fmt.Sprintf(format, args...))
		trial := firstTrial(cmd)
		if trial.Outcomes.Failed+trial.Outcomes.Unknown > 0 {
			log.Fatalf("lockbench met errors: %v", trial.Errors)
		}
		return sample{trial.SalesPerSec, float64(trial.Attempts), cpuOf(cmd)}
	}
}

// compare runs two things in turn, each going first every other round.
func (b bench) compare(name, target string, ours, theirs func() sample) {
	var rates, costs [2][]float64
	var ratios []float64
	for round := range b.rounds {
		for i := range 2 {
			side := (i + round) % 2
			s := []func() sample{ours, theirs}[side]()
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
