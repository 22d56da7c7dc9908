package servers

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// isInMemory tells whether syncing a file in dir reaches no disk.
func isInMemory(dir string) bool {
	var system unix.Statfs_t
	return unix.Statfs(dir, &system) == nil && system.Type == unix.TMPFS_MAGIC
}

// procTick is the unit of times in /proc on every architecture that Go supports.
const procTick = 10 * time.Millisecond

// familyCPU is the processor time of a process and its children, living or not.
func familyCPU(pid int) (time.Duration, error) {
	all, err := procfs.AllProcs()
	var ticks int
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && (stat.PID == pid || stat.PPID == pid) {
			ticks += int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime
		}
	}
	return time.Duration(ticks) * procTick, err
}
