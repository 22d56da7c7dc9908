//go:build unix

package process

import (
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

func ownUsage() (usage syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return usage
}

// OwnCPU is the processor time that this process has used.
func OwnCPU() time.Duration {
	usage := ownUsage()
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// OwnPeakRSS is the most memory that this process has had resident, in bytes.
func OwnPeakRSS() int64 {
	// Linux's rusage starts from the parent's peak.
	self, _ := procfs.Self()
	if status, err := self.NewStatus(); err == nil {
		return int64(status.VmHWM)
	}
	peak := int64(ownUsage().Maxrss) //nolint:unconvert // 32 bits on some platforms
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}

// FileLimit is the most descriptors that this process, or a worker, can have open.
func FileLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only on bad arguments
	return int(min(limit.Cur, 1<<30))
}
