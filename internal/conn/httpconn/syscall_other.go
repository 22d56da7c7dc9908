//go:build unix && !linux

package httpconn

import "syscall"

func readOnce(fd uintptr, p []byte) (int, error)  { return syscall.Read(int(fd), p) }
func writeOnce(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }
