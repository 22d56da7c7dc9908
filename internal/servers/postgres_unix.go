//go:build unix

package servers

import (
	"os"
	"os/exec"
	"syscall"
)

// nobodyID is the user and group that own nothing.
const nobodyID = 65534

// handToOrdinaryUser, under root, gives files to the user nobody and returns
// what makes a command run as that user: PostgreSQL refuses root.
func handToOrdinaryUser(paths ...string) (func(*exec.Cmd), error) {
	var credential *syscall.Credential
	if os.Geteuid() == 0 {
		credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
		for _, path := range paths {
			if err := os.Chown(path, nobodyID, nobodyID); err != nil {
				return nil, err
			}
		}
	}
	return func(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Credential: credential} }, nil
}

// freeSegment waits for its input to close. The seventh line of PostgreSQL's
// pid file has the key and the id of its segment; a clean exit removes both.
const freeSegment = `read -r _; set -- $(sed -n 7p "$1"); [ -z "$2" ] || ipcrm -m "$2"`

// watchSharedMemory removes the System V segment that a killed PostgreSQL leaves
// in the kernel, when free is called or when this process dies.
func watchSharedMemory(pidFile string, dropRoot func(*exec.Cmd)) (free func(), err error) {
	shell := exec.Command("/bin/sh", "-c", freeSegment, "lockbench-cleanup", pidFile)
	shell.Dir, shell.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	dropRoot(shell)
	shell.SysProcAttr.Setpgid = true
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() {
		_ = input.Close()
		_ = shell.Wait()
	}, shell.Start()
}
