package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/results"
)

func (b bench) memory() {
	for _, strategy := range []string{"handoff --precheck flag", "atomic"} {
		for _, clients := range []int{5_000, 50_000} {
			var peaks, seconds []float64
			for range b.rounds {
				trial, peak := b.peak(fmt.Sprintf("--strategy %s --clients %d", strategy, clients))
				if trial.Verdict != results.Safe || trial.Unserved > 0 {
					log.Fatalf("%s: %s, %d unserved", strategy, trial.Verdict, trial.Unserved)
				}
				peaks, seconds = append(peaks, peak), append(seconds, trial.Seconds)
			}
			report(fmt.Sprintf("%s, %d buyers: MiB", strategy, clients), peaks, fmt.Sprintf("all served in %.2f s", median(seconds)))
		}
	}
	for _, flags := range []string{"", "--ttl 300ms --during pause@200ms,crash@900ms+100ms,reset@1500ms"} {
		_, short := b.peak(fmt.Sprintf("--strategy handoff --hold 0 --duration 3s %s", flags))
		_, long := b.peak(fmt.Sprintf("--strategy handoff --hold 0 --duration 30s %s", flags))
		report("ten times as long: peak memory", []float64{long / short}, fmt.Sprintf("target 1.5; %.0f against %.0f MiB %s", long, short, flags))
	}
}

func (b bench) million() {
	const flags = "--strategy atomic --pipeline --threads 200"
	var peaks, growths, rates, seconds []float64
	for range b.rounds {
		steady := b.steady(flags + " --clients 800")
		_, tenth := b.peak(flags + " --clients 100000")
		trial, peak := b.peak(flags + " --clients 1000000")
		if trial.Verdict != results.Safe || trial.Unserved > 0 {
			log.Fatalf("%s, %d unserved", trial.Verdict, trial.Unserved)
		}
		peaks, growths = append(peaks, peak), append(growths, peak/tenth)
		rates, seconds = append(rates, trial.AnswersPerSec/steady.AnswersPerSec), append(seconds, trial.Seconds)
	}
	report("a million buyers: MiB", peaks, fmt.Sprintf("target 512; all served in %.1f s", median(seconds)))
	report("their memory / that of 100,000", growths, "target 2")
	report("their rate / the steady one", rates, "target 0.7")
}

// peak runs a sale, and returns the sum over its processes of each one's highest
// proportional set size, in MiB. That counts the binary, which they share, once.
// It needs Linux.
func (b bench) peak(flags string) (results.Trial, float64) {
	must(os.Stat("/proc/self/smaps_rollup"))
	cmd := b.command(flags)
	var output bytes.Buffer
	cmd.Stdout = &output
	must(0, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()

	highest := map[string]float64{}
	for {
		for _, pid := range append(children(cmd.Process.Pid), strconv.Itoa(cmd.Process.Pid)) {
			rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // empty once it has exited
			var kib float64
			if _, line, found := strings.Cut(string(rollup), "\nPss:"); found {
				must(fmt.Sscan(line, &kib))
			}
			highest[pid] = max(highest[pid], kib/1024)
		}
		select {
		case err := <-done:
			total := 0.0
			for _, mib := range highest {
				total += mib
			}
			return firstTrial(must(output.Bytes(), err)), total
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func children(pid int) (all []string) {
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		content, _ := os.ReadFile(list)
		all = append(all, strings.Fields(string(content))...)
	}
	return all
}
