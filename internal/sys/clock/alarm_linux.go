package clock

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// An idle Go process waits in epoll, whose timeout is in whole milliseconds, so
// its timers fire late. The alarm is a timerfd in that same epoll: it wakes the
// scheduler on time, which then finds the ordinary timer due.
type alarm struct {
	fd int

	mu      sync.Mutex
	pending []int64 // ascending
	ringing bool    // a goroutine reads the timerfd
	file    *os.File
}

// alarmLag puts the alarm just after the timer that it is meant to reveal.
const alarmLag = 2000

var processAlarm = sync.OnceValue(func() *alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil // sleeps stay coarse, and the measured work shows it
	}
	return &alarm{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}
})

func wakeAt(reading int64) {
	a := processAlarm()
	if a == nil {
		return
	}
	reading += alarmLag
	a.mu.Lock()
	defer a.mu.Unlock()
	at, _ := slices.BinarySearch(a.pending, reading)
	a.pending = slices.Insert(a.pending, at, reading)
	if at == 0 {
		a.set(reading)
	}
	if !a.ringing {
		a.ringing = true
		go a.ring()
	}
}

func (a *alarm) set(reading int64) {
	_ = unix.TimerfdSettime(a.fd, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(reading)}, nil)
}

// ring ends with the last pending alarm, so that no goroutine is left behind.
func (a *alarm) ring() {
	var expirations [8]byte
	for more := true; more; {
		_, err := a.file.Read(expirations[:])
		a.mu.Lock()
		due, _ := slices.BinarySearch(a.pending, Now())
		a.pending = a.pending[due:]
		more = err == nil && len(a.pending) > 0
		if more {
			a.set(a.pending[0])
		}
		a.ringing = more
		a.mu.Unlock()
	}
}
