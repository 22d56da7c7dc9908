package process

import (
	"os"
	"time"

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
