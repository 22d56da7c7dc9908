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

	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

func memory() {
	for _, strategy := range []string{"handoff --precheck flag", "atomic"} {
		for _, clients := range []int{5_000, 50_000} {
			name := fmt.Sprintf("%s, %d buyers: MiB", strategy, clients)
			repeat(rounds, name, "all served in %.2f s", func() figures {
				trial, peak := rush("--strategy", strategy, "--clients", clients)
				return figures{peak, trial.Seconds}
			})
		}
	}
	const sale = "--strategy handoff --hold 0"
	growth("ten times as long: peak memory", sale)
	growth("the same, under faults", sale+" --ttl 300ms --during pause@200ms,crash@900ms+100ms,reset@1500ms")
}

// growth compares the peak memory of a long sale with that of a short one.
func growth(name, flags string) {
	_, short := withPeak(flags, "--duration 3s")
	_, long := withPeak(flags, "--duration 30s")
	report(name, figures{long / short}, "target 1.5; %.0f against %.0f MiB", long, short)
}

func million() {
	const flags = "--strategy atomic --pipeline --threads 200"
	var peaks, growths, rates, seconds figures

	for range rounds {
		usual := steady(flags, "--clients 800")
		_, tenth := withPeak(flags, "--clients 100000")
		trial, peak := rush(flags, "--clients 1000000")
		peaks = append(peaks, peak)
		growths = append(growths, peak/tenth)
		rates = append(rates, trial.AnswersPerSec/usual.AnswersPerSec)
		seconds = append(seconds, trial.Seconds)
	}
	report("a million buyers: MiB", peaks, "target 512; all served in %.1f s", stats.Median(seconds))
	report("their memory / that of 100,000", growths, "target 2")
	report("their rate / the steady one", rates, "target 0.7")
}

// rush is withPeak for a sale that must serve everybody.
func rush(flags ...any) (results.Trial, float64) {
	trial, peak := withPeak(flags...)
	if trial.Verdict != results.Safe || trial.Unserved > 0 {
		log.Fatalf("%s: %s, %d unserved", flags, trial.Verdict, trial.Unserved)
	}
	return trial, peak
}

// withPeak runs a sale, and returns the sum over its processes of each one's highest
// proportional set size, in MiB. That counts the binary, which they share, once.
// It needs Linux.
func withPeak(flags ...any) (results.Trial, float64) {
	must(os.Stat("/proc/self/smaps_rollup"))
	cmd := command(flags...)
	var output bytes.Buffer
	cmd.Stdout = &output
	must(0, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()

	highest := map[string]float64{}
	total := 0.0
	for {
		for _, pid := range family(strconv.Itoa(cmd.Process.Pid)) {
			rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // empty once it has exited
			_, line, _ := strings.Cut(string(rollup), "\nPss:")
			var kib float64
			_, _ = fmt.Sscan(line, &kib)
			rise := max(0, kib/1024-highest[pid])
			highest[pid] += rise
			total += rise
		}
		select {
		case err := <-done:
			return firstResult(output.Bytes(), err).Trials[0], total
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// family is a process and its children.
func family(pid string) []string {
	for _, list := range must(filepath.Glob("/proc/" + pid + "/task/*/children")) {
		children, _ := os.ReadFile(list)
		pid += " " + string(children)
	}
	return strings.Fields(pid)
}
