//go:build netns

package remote_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/remotetest"
	"github.com/lockbench/lockbench/results"
)

// A lan is a hub, with the coordinator and Redis, and four hosts on its bridge.
type lan struct {
	hub   remotetest.Network
	hosts []remotetest.Network
}

const (
	hubAddress = "10.0.0.1"
	password   = "for-tests-only"
)

func newLAN(t *testing.T) lan {
	l := lan{hub: remotetest.NewNetwork(t)}
	l.hub.IP("link", "add", "switch", "up", "type", "bridge")
	l.hub.IP("address", "add", hubAddress+"/24", "dev", "switch")
	for i := range 4 {
		host, cable := remotetest.NewNetwork(t), fmt.Sprint("cable", i)
		l.hub.IP("link", "add", cable, "type", "veth", "peer", "name", "eth0", "netns", host.Name)
		l.hub.IP("link", "set", cable, "master", "switch", "up")
		host.IP("address", "add", fmt.Sprintf("10.0.0.%d/24", i+2), "dev", "eth0")
		host.IP("link", "set", "eth0", "up")
		l.hosts = append(l.hosts, host)
	}
	l.hub.StartRedis(password)
	return l
}

// The coordinator's clock is between its workers'.
func withClock(cmd *exec.Cmd, name string, secondsAhead int) *exec.Cmd {
	return remotetest.Under(cmd, "unshare", "--uts", "--time", "--monotonic", strconv.Itoa(secondsAhead), "--fork",
		"sh", "-c", `hostname "$0" && exec "$@"`, name)
}

func (l lan) start(arguments ...string) (coordinator *remotetest.Process, workers []*remotetest.Process) {
	arguments = append(arguments, "--listen", ":7700", "--remote", "4",
		"--redis", "redis://:"+password+"@"+hubAddress+":6379", "--format", "json")
	coordinator = l.hub.Start(withClock(remotetest.Command(arguments...), "hub", 5000))
	for i, ahead := range []int{0, 4999, 5001, 90_000_000} {
		workers = append(
			workers,
			l.hosts[i].Start(
				withClock(remotetest.Command("worker", "--join", hubAddress+":7700"), fmt.Sprint("host", i), ahead)),
		)
	}
	return coordinator, workers
}

func TestFourHostsWithTheirOwnClocksGiveOneVerdict(t *testing.T) {
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("LOCKBENCH_TEST_RUNS"), "2"))
	if err != nil {
		t.Fatal(err)
	}
	l := newLAN(t)
	for i := range runs {
		// local is a mutex in each process, so its holds overlap only across hosts.
		coordinator, workers := l.start("--strategy", "lua,none,local")
		run := coordinator.Exits(0).Run()
		for _, worker := range workers {
			worker.Exits(0)
		}
		wantVerdicts(t, run, results.Safe, results.Unsafe, results.Unsafe)
		lua, none, local := run.Results[0].Trials[0], run.Results[1].Trials[0], run.Results[2].Trials[0]
		hosts, widest := map[string]bool{}, 0.0
		for _, worker := range lua.Workers {
			hosts[worker.Host], widest = true, max(widest, worker.ClockErrorMs)
		}
		t.Logf("run %d: lua sold %d with %d overlaps on %d hosts, clocks within %.3f ms; none oversold %d; local "+
			"overlapped %d times", i+1, lua.Sold, *lua.Overlaps, len(hosts), widest, *none.Oversold, *local.Overlaps)
		if lua.Sold != 100 || *lua.Overlaps != 0 || len(hosts) != 4 || *none.Oversold == 0 || *local.Overlaps == 0 {
			t.Error("want 100 with none on 4 hosts, an oversell, and overlaps")
		}
	}
}

func TestAPulledCableEndsTheRunAndItsWorker(t *testing.T) {
	l := newLAN(t)
	coordinator, workers := l.start("--strategy", "lua", "--duration", "200ms", "--repeat", "1000")
	coordinator.Says(`\[1/1000\]`)
	l.hub.IP("link", "set", "cable2", "down")
	wantVerdicts(t, coordinator.Exits(3).Run(), results.Inconclusive)
	for _, worker := range workers {
		worker.Exits(3)
	}
	workers[2].Says("the coordinator at .* is gone")
}
