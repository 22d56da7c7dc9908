//go:build unix

package servers

import (
	"os"
	"os/exec"
	"syscall"
)

// nobodyID is the user and group that own nothing.
const nobodyID = 65534

// handToOrdinaryUser, under root, gives files to the user nobody: PostgreSQL refuses root.
func handToOrdinaryUser(paths ...string) (err error) {
	for _, path := range paths {
		if os.Geteuid() == 0 && err == nil {
			err = os.Chown(path, nobodyID, nobodyID)
		}
	}
	return err
}

// dropRoot, under root, makes a command run as that user.
func dropRoot(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	}
}

// freeSegment waits for its input to close. The seventh line of PostgreSQL's
// pid file has the key and the id of its segment; a clean exit removes both.
const freeSegment = `read -r _; set -- $(sed -n 7p "$1"); [ -z "$2" ] || ipcrm -m "$2"`

// watchSharedMemory removes the System V segment that a killed PostgreSQL leaves
// in the kernel, when free is called or when this process dies.
func watchSharedMemory(pidFile string) (free func(), err error) {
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
