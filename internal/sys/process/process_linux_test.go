package process

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// With this variable set, the test binary stands for lockbench.
const ownerRole = "PROCESS_TEST_OWNER"

func TestMain(m *testing.M) {
	role := os.Getenv(ownerRole)
	if role == "weighed" {
		fmt.Println(OwnPeakRSS())
		os.Exit(0)
	} else if role != "" {
		own(role, os.Args[1])
	}
	m.Run()
}

// own starts the script, pauses it once it has spoken, and waits to be killed. In
// the role "hasty" it starts one after another.
func own(role, script string) {
	output, input, _ := os.Pipe()
	for {
		cmd := exec.Command("sh", "-c", script)
		cmd.Stdin = os.Stdin
		cmd.Stdout = input
		cmd.Stderr = os.Stderr
		p, err := Start(cmd)
		if err != nil {
			panic(err)
		}
		if role == "hasty" {
			fmt.Println(p.PID())
			continue
		}
		line, _ := bufio.NewReader(output).ReadString('\n')
		if role == "pausing" && p.Pause() != nil {
			panic("not paused")
		}
		fmt.Print(line)
		time.Sleep(time.Hour)
	}
}

// The leaf prints its id, and lives on.
const leaf = `sh -c 'echo $$; exec sleep 600'`

// Each script begins when it has read a line.
var wrappers = map[string]string{
	"none":                          "read _; " + leaf,
	"a group of its own":            "read _; timeout 600 " + leaf + "; true",
	"a session of its own":          "read _; setsid -w " + leaf + "; true",
	"an orphan":                     "read _; (setsid " + leaf + " &); sleep 600",
	"an orphan whose command ended": "read _; setsid " + leaf + " &",
	"an orphan with no environment": "read _; (env -i setsid " + leaf + " &); sleep 600",
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// speak starts cmd, and returns the id that it prints. gone waits until nobody has
// its standard error open.
func speak(t *testing.T, cmd *exec.Cmd, start func()) (pid int, gone func()) {
	t.Helper()
	var ends [3][2]*os.File
	for i := range ends {
		var err error
		ends[i][0], ends[i][1], err = os.Pipe()
		must(t, err)
		t.Cleanup(func() { _, _ = ends[i][0].Close(), ends[i][1].Close() })
	}
	cmd.Stdin = ends[0][0]
	cmd.Stdout = ends[1][1]
	cmd.Stderr = ends[2][1]
	start()
	must(t, ends[1][1].Close())
	must(t, ends[2][1].Close())
	_, err := fmt.Fprintln(ends[0][1])
	must(t, err)
	_, err = fmt.Fscan(ends[1][0], &pid)
	must(t, err)
	return pid, func() {
		t.Helper()
		must(t, ends[2][0].SetReadDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(ends[2][0]); err != nil {
			t.Fatalf("a process was left behind: %v", err)
		}
	}
}

func startScript(t *testing.T, script string) (p *Process, leaf int, gone func()) {
	t.Helper()
	cmd := exec.Command("sh", "-c", script)
	leaf, gone = speak(t, cmd, func() {
		var err error
		p, err = Start(cmd)
		must(t, err)
		t.Cleanup(p.Kill)
	})
	return p, leaf, gone
}

func stateOf(pid int) byte {
	p, _ := proc.Proc(pid)
	if s, err := p.Stat(); err == nil && !strings.Contains(exited, s.State) {
		return s.State[0]
	}
	return 0
}

func TestSignalsReachBehindWrappersAndNoFurther(t *testing.T) {
	t.Parallel()
	for name, script := range wrappers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, leaf, gone := startScript(t, script)
			_, bystander, _ := startScript(t, script)
			must(t, p.Pause())
			if state := stateOf(leaf); state != 'T' && state != 'D' || stateOf(bystander) == 'T' {
				t.Errorf("after Pause it is in state %c, and a bystander in %c", state, stateOf(bystander))
			}
			must(t, p.Resume())
			if state := stateOf(leaf); state == 'T' || state == 0 {
				t.Errorf("after Resume it is in state %c", state)
			}
			must(t, p.Pause())
			p.Kill()
			if stateOf(leaf) != 0 || stateOf(bystander) == 0 {
				t.Errorf("after Kill it is in state %c, and a bystander in %c", stateOf(leaf), stateOf(bystander))
			}
			gone()
		})
	}
}

func TestKillKeepsUpWithAFamilyThatGrows(t *testing.T) {
	p, _, gone := startScript(t,
		`setsid sh -c 'for i in $(seq 200); do (setsid sleep 600 &); [ $i = 5 ] && echo $$; done'`)
	p.Kill()
	gone()
}

func TestPausingWhatHasEndedIsAnError(t *testing.T) {
	p, _, _ := startScript(t, "echo $$")
	<-p.Done()
	err := p.Pause()
	if err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("got %v", err)
	}
}

func killOwner(t *testing.T, role, script string, signal syscall.Signal) {
	t.Helper()
	cmd := exec.Command(os.Args[0], script)
	cmd.Env = append(os.Environ(), ownerRole+"="+role)
	_, gone := speak(t, cmd, func() { must(t, cmd.Start()) })
	must(t, cmd.Process.Signal(signal))
	_ = cmd.Wait()
	gone()
}

func TestNothingOutlivesItsOwner(t *testing.T) {
	t.Parallel()
	for name, script := range wrappers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The script is let go before it is branded here, so it gives that a moment.
			script := `until ! grep -q 'locks *unlimited' /proc/self/limits; do sleep 0.01; done; ` + script
			killOwner(t, "waiting", script, syscall.SIGKILL)
			killOwner(t, "pausing", script, syscall.SIGKILL)
			killOwner(t, "pausing", script, syscall.SIGTERM)
		})
	}
}

func TestAnOwnerKilledWhileStartingLeavesNothing(t *testing.T) {
	t.Parallel()
	for range 20 {
		killOwner(t, "hasty", "exec env -i sleep 600", syscall.SIGKILL)
	}
}

func TestPeakMemoryIsNotTheParents(t *testing.T) {
	ballast := bytes.Repeat([]byte{1}, 128<<20)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), ownerRole+"=weighed")
	peak, _ := speak(t, cmd, func() { must(t, cmd.Run()) })
	if peak < 1<<20 || peak >= len(ballast) || OwnPeakRSS() < int64(len(ballast)) {
		t.Errorf("the child had %d bytes, and its parent %d", peak, OwnPeakRSS())
	}
}

func TestAMissingTemporaryFolderIsNamed(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	_, _, err := TempDir()
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") || !strings.Contains(err.Error(), missing) {
		t.Errorf("got %v", err)
	}
}

func TestAFullTemporaryFolderIsNamed(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink("/dev/full", filepath.Join(dir, ".room")))
	err := CheckRoom(dir)
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
}

func TestAProcessMayHaveAnyName(t *testing.T) {
	const name = "a) S 1 (b\n"
	shell := filepath.Join(t.TempDir(), name)
	must(t, os.Symlink("/bin/sh", shell))
	cmd := exec.Command(shell)
	_, err := cmd.StdinPipe()
	must(t, err)
	p, err := Start(cmd)
	must(t, err)
	defer p.Kill()
	must(t, p.Pause())
	family, err := p.family()
	must(t, err)
	if len(family) != 1 || family[0].name != name || family[0].parent != os.Getpid() || family[0].group != p.PID() {
		t.Errorf("got %#v", family)
	}
}

func BenchmarkStartAndKill(b *testing.B) {
	for b.Loop() {
		p, err := Start(exec.Command("sleep", "600"))
		if err != nil {
			b.Fatal(err)
		}
		p.Kill()
	}
}
