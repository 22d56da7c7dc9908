package process

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// proc is the system's table of processes. If it is missing, so are they.
var proc, _ = procfs.NewDefaultFS()

// killMarked goes round again for those that were started meanwhile.
const killMarked = `for round in 1 2 3 4 5; do
	marked=$(grep -lsF "$1" /proc/[0-9]*/environ /proc/[0-9]*/limits | cut -d/ -f3)
	[ "$marked" ] && kill -s KILL $marked
done`

// dieWithParent covers the moment in which the will does not know the child yet.
func dieWithParent(cmd *exec.Cmd) { attributes(cmd).Pdeathsig = syscall.SIGKILL }

// brand puts the mark in a second place, since `env -i` drops the environment, and
// a daemon that sets its title overwrites it. The limit on file locks is inherited
// too, and Linux does not enforce it. A mark that is there already stays.
func (t *tether) brand() {
	var limit unix.Rlimit
	if unix.Prlimit(t.child, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == unix.RLIM_INFINITY {
		limit.Cur = t.mark
		_ = unix.Prlimit(t.child, unix.RLIMIT_LOCKS, &limit, nil) // the environment remains
	}
	child, _ := proc.Proc(t.child)
	stat, _ := child.Stat()
	t.born = stat.Starttime
}

func hasMark(pid int, mark uint64) bool {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == mark {
		return true
	}
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // a stranger's may be closed to us
	return bytes.Contains(environment, strconv.AppendUint([]byte("_LOCKBENCH_"), mark, 10))
}

// candidates lists the living processes that are no older than the child. It reads
// /proc again, for one whose parent forked and exited while it was being read.
func (t *tether) candidates() ([]member, error) {
	var found []member
	seen := map[int]bool{}
	for round, more := 0, true; more && round < 10; round++ {
		all, err := proc.AllProcs()
		if err != nil {
			return nil, err
		}
		more = false
		for _, p := range all {
			if seen[p.PID] {
				continue
			}
			seen[p.PID] = true
			more = true
			s, err := p.Stat()
			if err == nil && s.Starttime >= t.born && (!strings.Contains(exited, s.State) || s.NumThreads > 1) {
				found = append(found, member{pid: s.PID, parent: s.PPID, group: s.PGRP, name: s.Comm,
					marked: hasMark(s.PID, t.mark), ticks: ticksOf(s)})
			}
		}
	}
	return found, nil
}

// The letters of a thread's state. One that waits in the kernel (D), as for its stopped
// child to exec, stops on its way out.
const (
	exited = "ZX"
	halted = "TtD"
)

// stopped looks at every thread of a process that has been sent SIGSTOP.
func (m member) stopped() bool {
	threads, err := proc.AllThreads(m.pid)
	for _, thread := range threads {
		if s, err := thread.Stat(); err == nil && !strings.Contains(exited+halted, s.State) {
			return false
		}
	}
	return err == nil
}

func ticksOf(s procfs.ProcStat) int { return int(s.UTime+s.STime) + s.CUTime + s.CSTime }

const ticksPerSecond = 100

// CPU is the processor time that the child and its descendants have used.
func (p *Process) CPU() (used time.Duration) {
	family, _ := p.family() // those that cannot be read add nothing
	for _, m := range family {
		used += time.Duration(m.ticks) * time.Second / ticksPerSecond
	}
	return used
}

// tickReader reads the times of the processors on which this process may run. What cannot be read
// is zero. The time in interrupts is left out, because most of it is our own network traffic.
func tickReader() func() ticks {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed)
	strangers := map[int]bool{}
	ours := map[int]bool{os.Getpid(): true}
	return func() (t ticks) {
		all, _ := proc.AllProcs()
		for _, p := range all {
			if strangers[p.PID] {
				continue
			}
			s, _ := p.Stat()
			if ours[s.PID] || ours[s.PPID] || hasMark(s.PID, familyMark) {
				ours[s.PID] = true
				t.own += float64(ticksOf(s)) + 1 // what its two times lose, on average, by being rounded down
			} else {
				strangers[p.PID] = true
			}
		}
		machine, _ := proc.Stat()
		for number, cpu := range machine.CPU {
			if allowed.IsSet(int(number)) {
				t.idle += ticksPerSecond * (cpu.Idle + cpu.Iowait)
				t.used += ticksPerSecond * (cpu.User + cpu.Nice + cpu.System)
				t.stolen += ticksPerSecond * cpu.Steal
			}
		}
		return t
	}
}
