package servers

import "os/exec"

func handToOrdinaryUser(...string) error { return nil }

func dropRoot(*exec.Cmd) {}

// Windows frees shared memory with its last process.
func watchSharedMemory(string) (free func(), err error) { return func() {}, nil }
