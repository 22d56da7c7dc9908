//go:build !linux

package clock

// Only Linux's poller rounds its timeout to milliseconds.
func wakeAt(int64) {}
