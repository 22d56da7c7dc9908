package process

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// CanPause tells whether Pause works on this platform.
const CanPause = false

// Pause is not available on Windows.
func (p *Process) Pause() error { return ErrCannotPause }

// Resume is not available on Windows.
func (p *Process) Resume() error { return ErrCannotPause }

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

func detach(cmd *exec.Cmd) { isolate(cmd) }

// A tether is a job object, whose processes end when its last handle closes.
type tether struct{ job windows.Handle }

func tie(child *os.Process) (tether, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return tether{}, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return tether{}, err
	}
	if handleErr := child.WithHandle(func(handle uintptr) {
		err = windows.AssignProcessToJobObject(job, windows.Handle(handle))
	}); handleErr != nil {
		return tether{}, handleErr
	}
	return tether{job}, err
}

func (t tether) pull() { _ = windows.CloseHandle(t.job) }

// After a forced kill the folder stays in the user's temporary directory.
func removeOnDeath(string) (revoke func(), err error) { return func() {}, nil }
