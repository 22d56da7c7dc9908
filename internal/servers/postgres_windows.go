package servers

import "os/exec"

func handToOrdinaryUser(...string) (func(*exec.Cmd), error) { return func(*exec.Cmd) {}, nil }

// Windows frees shared memory with its last process.
func watchSharedMemory(string, func(*exec.Cmd)) (free func(), err error) { return func() {}, nil }
