package httpconn

import (
	"syscall"
	"unsafe"
)

func readOnce(fd uintptr, p []byte) (int, error)  { return transfer(syscall.SYS_READ, fd, p) }
func writeOnce(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, p) }

// transfer does not tell Go's scheduler of the call, which cannot block. A write on
// loopback lasts long enough for it to hand the work to another thread.
func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
