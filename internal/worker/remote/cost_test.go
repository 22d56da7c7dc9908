//go:build linux

package remote_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/remotetest"
)

// usage is what a coordinator spent on a whole run.
type usage struct {
	cpu            time.Duration
	peakKiB, holds float64
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// measure runs a steady sale under a mutex in each worker, so that a hold costs the
// workers as little as it can, and the coordinator what any hold does.
func measure(b *testing.B, workers, clients int, hold, duration string) (u usage) {
	coordinator := coordinate(b, workers, "--strategy", "local", "--clients", strconv.Itoa(clients), "--items", "1000",
		"--hold", hold, "--duration", duration, "--pipeline")
	var hosts []*remotetest.Process
	for range workers {
		hosts = append(hosts, join(b, coordinator.Listening()))
	}
	// The peak in a child's rusage is never below its parent's, so it is read live.
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for running := true; running; {
		select {
		case <-coordinator.Done():
			running = false
		case <-ticker.C:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", coordinator.PID()))
			if match := highWater.FindSubmatch(status); match != nil {
				u.peakKiB, _ = strconv.ParseFloat(string(match[1]), 64)
			}
		}
	}
	trial := coordinator.Exits(0).Run().Results[0].Trials[0]
	for _, host := range hosts {
		host.Exits(0)
	}
	if len(trial.Workers) != workers {
		b.Fatalf("%d workers took part, want %d", len(trial.Workers), workers)
	}
	u.cpu, u.holds = coordinator.Cmd.ProcessState.UserTime()+coordinator.Cmd.ProcessState.SystemTime(), float64(
		trial.Attempts)
	b.Logf("%d workers, %s: %.0f holds, %v of CPU, %.1f MiB", workers, duration, u.holds, u.cpu, u.peakKiB/1024)
	return u
}

// BenchmarkCoordinator takes each cost as the difference between two runs.
func BenchmarkCoordinator(b *testing.B) {
	const many, idleSeconds = 64, 20
	for b.Loop() {
		one, brief := measure(b, 1, many, "1s", "1s"), measure(b, many, many, "1s", "1s")
		idle := measure(b, many, many, "1s", fmt.Sprint(1+idleSeconds, "s"))
		busy := measure(b, many, 64*many, "0", fmt.Sprint(1+idleSeconds, "s"))

		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64((brief.cpu-one.cpu).Microseconds())/(many-1), "cpu-µs/join")
		b.ReportMetric(float64((idle.cpu-brief.cpu).Microseconds())/many/idleSeconds, "cpu-µs/worker-second")
		b.ReportMetric((idle.peakKiB-one.peakKiB)/(many-1), "KiB/worker")
		// The idle cost is not taken off: it is mostly wake-ups, of which a busy run has fewer.
		b.ReportMetric(float64((busy.cpu-brief.cpu).Microseconds())/(busy.holds-brief.holds), "cpu-µs/hold")
	}
}
