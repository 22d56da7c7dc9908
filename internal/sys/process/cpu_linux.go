package process

import (
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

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
	proc, _ := procfs.NewDefaultFS()
	strangers := map[string]bool{}
	ours := map[int]bool{os.Getpid(): true}
	return func() (t ticks) {
		names, _ := namesIn("/proc")
		for _, name := range names {
			if name[0] > '9' || strangers[name] {
				continue
			}
			s, _ := readStat("/proc/" + name)
			if ours[s.pid] || ours[s.parent] || hasMark(s.pid, familyMark) {
				ours[s.pid] = true
				t.own += float64(s.ticks) + 1 // what its two times lose, on average, by being rounded down
			} else {
				strangers[name] = true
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
