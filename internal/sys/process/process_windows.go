package process

import (
	"cmp"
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

func newTether(*exec.Cmd) (*tether, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return &tether{job}, err
}

func (t *tether) tie(child *os.Process) (err error) {
	handleErr := child.WithHandle(func(handle uintptr) {
		err = windows.AssignProcessToJobObject(t.job, windows.Handle(handle))
	})
	return cmp.Or(handleErr, err)
}

func (t *tether) release() { _ = windows.CloseHandle(t.job) }

func (p *Process) killAll() { _ = windows.TerminateJobObject(p.tether.job, 1) }

// After a forced kill the folder stays in the user's temporary directory.
func removeOnDeath(string) (revoke func(), err error) { return func() {}, nil }
