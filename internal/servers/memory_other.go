//go:build !linux

package servers

func isInMemory(string) bool { return false }
