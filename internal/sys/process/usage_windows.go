package process

import (
	"time"

	"golang.org/x/sys/windows"
)

// OwnCPU is the processor time that this process has used.
func OwnCPU() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	ticks := func(t windows.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	return time.Duration(100 * (ticks(kernel) + ticks(user)))
}

// OwnPeakRSS is not measured on Windows.
func OwnPeakRSS() int64 { return 0 }

// FileLimit is beyond reach on Windows.
func FileLimit() int { return 1 << 30 }
