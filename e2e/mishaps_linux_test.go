package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/results"
)

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		content, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(content)) {
			child, _ := strconv.Atoi(field)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

// state is a process's letter in ps, and Z if it is gone.
func state(pid int) byte {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 'Z'
	}
	return stat[strings.LastIndexByte(string(stat), ')')+2]
}

func (c *command) aWorker() int {
	for _, pid := range descendants(c.Process.Pid) {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "--stdio") {
			return pid
		}
	}
	c.t.Fatal("no worker")
	return 0
}

func (c *command) leavesNothing(started []int) {
	c.t.Helper()
	eventually(c.t, "every process and folder is gone", func() bool {
		left, _ := os.ReadDir(c.temp)
		return len(left) == 0 && !slices.ContainsFunc(started, func(pid int) bool { return state(pid) != 'Z' })
	})
}

func awaitASale(t *testing.T, admin *redis.Client, pattern string) {
	eventually(t, "something is sold", func() bool {
		return slices.ContainsFunc(admin.Keys(t.Context(), pattern).Val(), func(orders string) bool {
			sold, _ := admin.HGet(t.Context(), orders, "all").Int()
			return sold > 0
		})
	})
}

func serverPID(t *testing.T, admin *redis.Client) int {
	pid, err := strconv.Atoi(admin.InfoMap(t.Context(), "server").Item("Server", "process_id"))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestCtrlCKeepsWhatWasFinishedAndCleansUp(t *testing.T) {
	t.Parallel()
	admin, hostPort := usersRedis(t)
	c := prepare(t, "--strategy atomic,lua --hold 500ms --clients 100 --wait 1h --out run.json --redis "+
		hostPort).start()
	awaitASale(t, admin, "lockbench_*_2:*orders")
	if early := c.saved("run.json"); early.Complete || len(early.Results) != 1 {
		t.Errorf("after the first trial the file has %d results", len(early.Results))
	}
	started := descendants(c.Process.Pid)
	_ = c.Process.Signal(os.Interrupt)
	run := c.exits(130).saved("run.json")
	expectText(t, c.stdout.String(), "atomic", "incomplete")
	if run.Complete || len(run.Results) != 1 || admin.DBSize(t.Context()).Val() != 0 {
		t.Errorf("complete=%v, %d results, keys %v", run.Complete, len(run.Results), admin.Keys(t.Context(), "*").Val())
	}
	c.leavesNothing(started)
}

func TestNothingOutlivesARunThatEndsInTheMiddleOfAPause(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		c := prepare(t, "faults --strategy redlock --fault pause --ttl 1m").start()
		c.endsWhileAWorkerIsStopped(signal, status)
	}
}

func (c *command) endsWhileAWorkerIsStopped(signal syscall.Signal, status int) {
	c.t.Helper()
	var started []int
	eventually(c.t, "a worker is stopped", func() bool {
		started = descendants(c.Process.Pid)
		return slices.ContainsFunc(started, func(pid int) bool { return state(pid) == 'T' })
	})
	_ = c.Process.Signal(signal)
	c.exits(status).leavesNothing(started)
}

func TestALostWorkerOrServerIsInconclusive(t *testing.T) {
	t.Parallel()
	// Started together and then awaited, since a frozen process takes a while to count as lost.
	mishaps := map[string]*command{}
	for _, victim := range []string{"worker", "Redis"} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			admin, hostPort := usersRedis(t)
			c := prepare(t, "--strategy lua --clients 8 --hold 20ms --ttl 1s --duration 1h --format json --redis "+
				hostPort).start()
			awaitASale(t, admin, "*orders")
			pid := c.aWorker()
			if victim == "Redis" {
				pid = serverPID(t, admin)
			}
			_ = syscall.Kill(pid, signal)
			mishaps[victim+" "+signal.String()] = c
		}
	}
	for mishap, c := range mishaps {
		run := c.exits(3).json()
		expectVerdict(t, run.Results[0], results.Inconclusive)
		expectText(t, run.Results[0].Trials[0].Evidence, strings.Fields(mishap)[0], "was lost")
		if run.Complete {
			t.Errorf("%s: the run is complete", mishap)
		}
	}
}

func TestAFrozenServerShowsInAnOpenLoopsPercentiles(t *testing.T) {
	t.Parallel()
	admin, hostPort := usersRedis(t)
	pid := serverPID(t, admin)
	c := prepare(t, "--strategy atomic --rate 200 --arrivals even --duration 4s --clients 8 --format json --redis "+
		hostPort).start()
	awaitASale(t, admin, "*orders")
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	time.Sleep(time.Second) // the outage itself
	_ = syscall.Kill(pid, syscall.SIGCONT)
	trial := c.exits(0).json().Results[0].Trials[0]
	// A quarter of the arrivals wait for 0 to 1 s, so a tenth wait for 0.6 s or more.
	// Timed from their real start, only eight would have waited at all.
	if all := trial.Latency["all"]; all.Count != 800 || trial.Attempts != 800 || all.P90Ms < 570 {
		t.Errorf("%d attempts, %+v", trial.Attempts, all)
	}
}

func TestAStoreThatIsFlushedIsNotBlamedOnTheLock(t *testing.T) {
	t.Parallel()
	admin, hostPort := usersRedis(t)
	c := prepare(t, "--strategy lua --clients 8 --duration 3s --format json --redis "+hostPort).start()
	awaitASale(t, admin, "*orders")
	admin.FlushAll(t.Context())
	r := c.exits(0).json().Results[0]
	expectVerdict(t, r, results.Inconclusive)
	expectText(t, r.Trials[0].Evidence, "not the lock's doing")
}

func TestARunNeitherCausesEvictionsNorHidesThem(t *testing.T) {
	t.Parallel()
	admin, hostPort := usersRedis(t)
	admin.Do(t.Context(), "CONFIG", "SET", "maxmemory", "8mb", "maxmemory-policy", "allkeys-lru")
	expectRefusal(t, prepare(t, "--strategy lua --items 100000 --redis "+hostPort), 3, "maxmemory")

	c := prepare(t, "--strategy lua --clients 4 --duration 1h --format json --redis "+hostPort).start()
	awaitASale(t, admin, "*orders")
	admin.Eval(t.Context(), "for i = 1, 200 do redis.call('set', 'users-own-' .. i, string.rep('x', 100000)) end", nil)
	admin.Set(t.Context(), "one more", "", 0)
	r := c.exits(3).json().Results[0]
	expectVerdict(t, r, results.Inconclusive)
	expectText(t, r.Trials[0].Evidence, "evicted")
	if strings.Contains(strings.Join(r.Warnings, ""), "--ttl") {
		t.Errorf("%q", r.Warnings)
	}
}
